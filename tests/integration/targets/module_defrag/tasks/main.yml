---
- name: Check, apply, repeat and refuse
  module_defaults:
    group/remedy.etcd.etcd: "{{ etcd_connection }}"
    remedy.etcd.defrag:
      min_db_size: 1MB
      settle: 0s
  block:
    - name: Check
      remedy.etcd.defrag:
      check_mode: true
      register: checked

    - name: Apply
      remedy.etcd.defrag:
      register: applied

    - name: Repeat
      remedy.etcd.defrag:
      register: repeated

    - name: Refuse
      remedy.etcd.defrag:
        settle: soon
      register: refused
      ignore_errors: true

    - name: Expect one change and one refusal
      ansible.builtin.assert:
        that:
          - checked is changed and applied is changed
          - repeated is not changed and refused is not changed
          - applied.members | map(attribute='action') | list == ['defragmented'] * 3
          - refused is failed and 'not a duration' in refused.msg
