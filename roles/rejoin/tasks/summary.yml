---
- name: Lay out what was done
  ansible.builtin.set_fact:
    _remedy_summary: >-
      {{ _remedy_place | remedy.etcd._results(hostvars, '_remedy_rejoin') | remedy.etcd._rejoin_lines(ansible_check_mode)
         + (_latest | remedy.etcd._status_table if _latest.members is defined else []) }}
  vars:
    _latest: >-
      {{ hostvars[_remedy_rejoin_target.host]._remedy_located
         if _remedy_rejoin_target.host | default(none) in _remedy_place.hosts else _remedy_located }}
