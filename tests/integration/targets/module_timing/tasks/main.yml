---
- name: Add a member's host
  ansible.builtin.add_host:
  module_defaults:
    ansible.builtin.add_host: "{{ etcd_host }}"

- name: Check, apply, repeat and refuse
  delegate_to: "{{ etcd_host.name }}"
  module_defaults:
    remedy.etcd.timing:
      heartbeat_interval: 300ms
      election_timeout: 5000ms
  block:
    - name: Check
      remedy.etcd.timing:
      check_mode: true
      register: checked

    - name: Apply
      remedy.etcd.timing:
      register: applied

    - name: Repeat
      remedy.etcd.timing:
      register: repeated

    - name: Refuse
      remedy.etcd.timing:
        election_timeout: 400ms
      register: refused
      ignore_errors: true

    - name: Expect one change and one refusal
      ansible.builtin.assert:
        that:
          - checked is changed and applied is changed
          - repeated is not changed and refused is not changed
          - applied.before != applied.after
          - refused is failed and 'election_timeout' in refused.msg
