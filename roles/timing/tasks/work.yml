---
- name: Plan, take a snapshot, and roll
  module_defaults:
    remedy.etcd.timing: "{{ _remedy_timing_options }}"
  block:
    - name: Forget an earlier run
      ansible.builtin.set_fact:
        _remedy_timing: {}

    - name: Read the timing, and plan the change
      remedy.etcd.timing:
      check_mode: true
      when: (_remedy_place.turn is not none) if _remedy_timing_rolls else _remedy_coordinates
      register: _remedy_timing_plan

    - name: Snapshot the cluster if it has work
      ansible.builtin.include_role:
        name: remedy.etcd.cluster
        tasks_from: snapshot
      when: remedy_snapshot | bool and _remedy_coordinates and _remedy_timing_due

    # Also with nothing due, to wait for a rollout that an earlier run began.
    - name: Set the timing through the operator
      ansible.builtin.include_tasks: member.yml
      when: not ansible_check_mode and not _remedy_timing_rolls and _remedy_coordinates

    - name: Restart each member with the new timing
      ansible.builtin.include_role:
        name: remedy.etcd.cluster
        tasks_from: roll
      when: not ansible_check_mode and _remedy_timing_rolls and _remedy_unharmed and _remedy_timing_due
