---
- name: Remediate each cluster
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
  vars:
    _remedy_role: remediate
    _remedy_changes: true
    _remedy_expects_outage: true
