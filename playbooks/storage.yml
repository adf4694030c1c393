---
- name: Measure the disks of each etcd cluster, or move its data
  ansible.builtin.import_playbook: _run.yml
  vars:
    _remedy_playbook: storage
