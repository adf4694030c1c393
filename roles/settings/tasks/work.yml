---
- name: Plan, take a snapshot, and roll
  module_defaults:
    remedy.etcd.settings:
      settings: "{{ _remedy_vars.settings | default({}) }}"
      # The pause is part of the proof, so the last member has one too.
      settle: "{{ _remedy_vars.settle }}"
      wait_timeout: "{{ _remedy_vars.wait_timeout }}"
      allow_downtime: "{{ _remedy_vars.allow_downtime }}"
  block:
    - name: Read the settings, and plan the change
      remedy.etcd.settings:
      check_mode: true
      when: _remedy_has_turn
      register: _remedy_plan
      failed_when: false

    - name: Apply the plan
      ansible.builtin.import_role:
        name: remedy.etcd.cluster
        tasks_from: apply
        rolespec_validate: false
