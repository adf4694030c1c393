---
- name: Back up each cluster
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
    rolespec_validate: false
  vars:
    _remedy_role: backup
    _remedy_outcome: _backup.outcome
    _remedy_reads_copies: true
