---
- name: Go on after a defrag that only left too little room
  ansible.builtin.set_fact:
    _remedy_done: "{{ _remedy_done | combine({'failed': false}) }}"
    _remedy_failure: ""
  when: _remedy_done.still_full | default(false)

- name: Set the defrag's results aside, for those of the quota
  ansible.builtin.set_fact:
    _remedy_after:
      defrag: {_remedy_plan: "{{ _remedy_plan }}", _remedy_done: "{{ _remedy_done }}"}
    _remedy_plan: {}
    _remedy_done: {}
    _remedy_quota: {}
  when: _remedy_proceeds

- name: See how full the database is now
  remedy.etcd.member_info:
  when: _remedy_coordinates
  register: _remedy_fullness

- name: Choose the quota
  ansible.builtin.set_fact:
    _remedy_quota: >-
      {{ _remedy_fullness | remedy.etcd._quota_raise(
           _remedy_vars.max_quota,
           _remedy_first_diagnosis.thresholds.quota_percent,
           ansible_check_mode and _remedy_treatment.defrag,
           _remedy_place.discoveries) }}
  when: _remedy_coordinates

- name: Stop if no quota within the limit would do
  ansible.builtin.set_fact:
    _remedy_failure: "{{ _remedy_quota.refusal }}"
  when: _remedy_coordinates and _remedy_quota.refusal is defined

- name: Raise the quota
  module_defaults:
    remedy.etcd.settings:
      settings:
        quota-backend-bytes: "{{ _remedy_raise.quota | default(none) }}"
      disarm: "{{ _remedy_vars.disarm }}"
      settle: "{{ _remedy_settle }}"
      wait_timeout: "{{ _remedy_vars.wait_timeout }}"
      allow_downtime: "{{ _remedy_vars.allow_downtime }}"
  vars:
    _remedy_per_member: true
  when: _remedy_proceeds and _remedy_raise.members | length > 0
  block:
    - name: Plan the new quota
      remedy.etcd.settings:
      check_mode: true
      when: _remedy_has_turn and _remedy_quota_is_due
      register: _remedy_plan
      failed_when: false

    - name: Take a snapshot, unless the defrag took one
      ansible.builtin.include_role:
        name: remedy.etcd.cluster
        tasks_from: snapshot
        rolespec_validate: false
      when: _remedy_coordinates and _remedy_snapshot.path is undefined

    - name: Restart each member with the new quota
      ansible.builtin.include_role:
        name: remedy.etcd.cluster
        tasks_from: roll
        rolespec_validate: false
      when: not ansible_check_mode
