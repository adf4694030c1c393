---
- name: Show each cluster
  ansible.builtin.import_role:
    name: remedy.etcd.cluster
  vars:
    _remedy_role: status
    _remedy_changes: false
