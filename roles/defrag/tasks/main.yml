---
- name: Defragment each cluster
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
  vars:
    _remedy_role: defrag
    _remedy_changes: true
