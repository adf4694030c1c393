---
- name: Lay out what was done
  ansible.builtin.set_fact:
    _remedy_summary: >-
      {{ (_remedy_place | remedy.etcd._results(hostvars, '_remedy_defrag') if _acted else _remedy_defrag_plans)
         | remedy.etcd._defrag_table(planned=not _acted) }}
  vars:
    _acted: "{{ _remedy_place | remedy.etcd._results(hostvars, '_remedy_defrag') | length > 0 }}"
