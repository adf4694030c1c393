---
- name: Read the keyspace of each cluster, or of files
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
    rolespec_validate: false
  vars:
    _remedy_role: keyspace
