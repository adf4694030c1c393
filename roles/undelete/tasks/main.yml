---
- name: List what was deleted, or bring it back
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
    rolespec_validate: false
  vars:
    _remedy_role: undelete
