---
- name: Check, apply, repeat and refuse
  module_defaults:
    remedy.etcd.machine_config:
      backing: ramdisk
      allow_data_loss: true
      dest: "{{ scratch }}/machine-config.yaml"
  block:
    - name: Check
      remedy.etcd.machine_config:
      check_mode: true
      register: checked

    - name: Apply
      remedy.etcd.machine_config:
      register: applied

    - name: Repeat
      remedy.etcd.machine_config:
      register: repeated

    - name: Refuse
      remedy.etcd.machine_config:
        allow_data_loss: false
      register: refused
      ignore_errors: true

    - name: Expect one change and one refusal
      ansible.builtin.assert:
        that:
          - checked is changed and applied is changed
          - repeated is not changed and refused is not changed
          - applied.manifest.kind == 'MachineConfig'
          - refused is failed and 'allow_data_loss' in refused.msg
