---
- name: Diagnose each etcd cluster, or files
  ansible.builtin.import_playbook: _run.yml
  vars:
    _remedy_playbook: diagnose
