---
- name: Measure or move each cluster's storage
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
  vars:
    _remedy_role: storage
    _remedy_changes: true
