---
- name: Show each cluster
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
  vars:
    _remedy_role: status
    _remedy_changes: false
