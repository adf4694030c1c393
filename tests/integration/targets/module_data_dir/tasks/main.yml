---
- name: Add a member's host
  ansible.builtin.add_host:
  module_defaults:
    ansible.builtin.add_host: "{{ etcd_host }}"

- name: Check, apply, repeat and refuse
  delegate_to: "{{ etcd_host.name }}"
  module_defaults:
    remedy.etcd.data_dir:
      backing: volume
      device: "{{ device }}"
      format: ext4
      allow_slow_device: true
  block:
    - name: Check
      remedy.etcd.data_dir:
      check_mode: true
      register: checked

    - name: Apply
      remedy.etcd.data_dir:
      register: applied

    - name: Repeat
      remedy.etcd.data_dir:
      register: repeated

    - name: Refuse
      remedy.etcd.data_dir:
        backing: floppy
      register: refused
      ignore_errors: true

    - name: Expect one change and one refusal
      ansible.builtin.assert:
        that:
          - checked is changed and applied is changed
          - repeated is not changed and refused is not changed
          - applied.downtime_seconds > 0
          - refused is failed and 'floppy' in refused.msg
