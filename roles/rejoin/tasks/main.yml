---
- name: Replace the lost member
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
  vars:
    _remedy_role: rejoin
    _remedy_changes: true
    _remedy_expects_outage: true
