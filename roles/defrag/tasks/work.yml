---
- name: Plan, take a snapshot, and defragment
  module_defaults:
    remedy.etcd.defrag: "{{ _remedy_defrag_options }}"
  block:
    - name: Forget an earlier run
      ansible.builtin.set_fact:
        _remedy_defrag: {}

    - name: Plan the defrag
      remedy.etcd.defrag:
      check_mode: true
      when: (_remedy_place.turn is not none) if _remedy_defrag_rolls else _remedy_coordinates
      register: _remedy_defrag_plan

    - name: Snapshot the cluster if it has work
      ansible.builtin.include_role:
        name: remedy.etcd.cluster
        tasks_from: snapshot
      when: remedy_snapshot | bool and _remedy_coordinates and _remedy_defrag_due

    - name: Defragment online
      ansible.builtin.include_tasks: member.yml
      when: not ansible_check_mode and not _remedy_defrag_rolls and _remedy_coordinates and _remedy_defrag_due

    - name: Drain and defragment each member
      ansible.builtin.include_role:
        name: remedy.etcd.cluster
        tasks_from: roll
      when: not ansible_check_mode and _remedy_defrag_rolls and _remedy_unharmed and _remedy_defrag_due
