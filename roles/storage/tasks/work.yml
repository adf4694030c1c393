---
- name: Plan, take a snapshot, and move
  module_defaults:
    remedy.etcd.data_dir: "{{ _remedy_storage_options }}"
  block:
    - name: Forget an earlier run
      ansible.builtin.set_fact:
        _remedy_storage: {}

    - name: Require the members' hosts
      ansible.builtin.fail:
        msg: Storage is on the members' hosts, and this play has none of them. Use an inventory, with become.
      when: _remedy_coordinates and not _remedy_place.order

    - name: Require this host's member to answer
      ansible.builtin.fail:
        msg: "{{ _remedy_located.error }}"
      when: _remedy_storage_moves and _remedy_located.error is defined

    # Every host's device is checked before the first member moves.
    - name: Plan the move
      remedy.etcd.data_dir:
      check_mode: true
      when: _remedy_storage_moves and _remedy_place.turn is not none
      register: _remedy_storage_plan

    - name: Snapshot the cluster if it has work
      ansible.builtin.include_role:
        name: remedy.etcd.cluster
        tasks_from: snapshot
      when: remedy_snapshot | bool and _remedy_coordinates and _remedy_storage_due

    - name: Go through the members
      ansible.builtin.include_role:
        name: remedy.etcd.cluster
        tasks_from: roll
      when: _remedy_unharmed and (not _remedy_storage_moves or (_remedy_storage_due and not ansible_check_mode))
