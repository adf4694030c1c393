---
- name: Plan, take a snapshot, and defragment
  module_defaults:
    remedy.etcd.defrag: >-
      {{ _remedy_defrag_options | combine(_remedy_defrag_criteria | default({})) | remedy.etcd._given }}
  vars:
    _remedy_per_member: "{{ _remedy_defrag_takes_turns }}"
  block:
    - name: Plan the defrag
      remedy.etcd.defrag:
        members: "{{ _remedy_defrag_members }}"
      check_mode: true
      vars:
        _remedy_per_member: "{{ _remedy_vars.defrag_strategy != 'online' }}"
      when: _remedy_has_turn
      register: _remedy_plan
      failed_when: false

    - name: Apply the plan
      ansible.builtin.import_role:
        name: remedy.etcd.cluster
        tasks_from: apply
        rolespec_validate: false
