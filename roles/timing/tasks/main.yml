---
- name: Show or set each cluster's timing
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
  vars:
    _remedy_role: timing
    _remedy_changes: true
