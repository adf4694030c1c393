---
- name: Find the host that is meant
  ansible.builtin.set_fact:
    _remedy_rejoin_target: "{{ ansible_play_batch | remedy.etcd._rejoin_target(hostvars, remedy_replace_member) }}"
    _remedy_rejoin: {}

- name: Require consent for one member
  ansible.builtin.fail:
    msg: "{{ _remedy_rejoin_target.problem }}"
  when: _remedy_coordinates and _remedy_rejoin_target.problem | length > 0

- name: Replace this host's member
  ansible.builtin.include_tasks: member.yml
  when: inventory_hostname == _remedy_rejoin_target.host
