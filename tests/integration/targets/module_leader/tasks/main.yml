---
- name: Find the leader
  remedy.etcd.member_info:
  module_defaults:
    group/remedy.etcd.etcd: "{{ etcd_connection }}"
  register: first

- name: Check, apply, repeat and refuse
  module_defaults:
    group/remedy.etcd.etcd: "{{ etcd_connection }}"
    remedy.etcd.leader:
      away_from: "{{ first.leader }}"
  block:
    - name: Check
      remedy.etcd.leader:
      check_mode: true
      register: checked

    - name: Apply
      remedy.etcd.leader:
      register: applied

    - name: Repeat
      remedy.etcd.leader:
      register: repeated

    - name: Refuse
      remedy.etcd.leader:
        away_from: nobody
      register: refused
      ignore_errors: true

    - name: Expect one change and one refusal
      ansible.builtin.assert:
        that:
          - checked is changed and applied is changed
          - repeated is not changed and refused is not changed
          - applied.leader != first.leader
          - refused is failed and 'nobody' in refused.msg
