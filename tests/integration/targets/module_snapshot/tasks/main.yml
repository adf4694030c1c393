---
- name: Check, apply, repeat and refuse
  module_defaults:
    group/remedy.etcd.etcd: "{{ etcd_connection }}"
    remedy.etcd.snapshot:
      dest: "{{ scratch }}/snapshots/"
      max_age: 1h
  block:
    - name: Check
      remedy.etcd.snapshot:
      check_mode: true
      register: checked

    - name: Apply
      remedy.etcd.snapshot:
      register: applied

    - name: Repeat
      remedy.etcd.snapshot:
      register: repeated

    - name: Refuse
      remedy.etcd.snapshot:
        keep: 0
      register: refused
      ignore_errors: true

    - name: Expect one change and one refusal
      ansible.builtin.assert:
        that:
          - checked is changed and applied is changed
          - repeated is not changed and refused is not changed
          - repeated.sha256 == applied.sha256
          - refused is failed and 'no snapshot' in refused.msg
