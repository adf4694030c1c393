---
- name: Replace an etcd member that has lost its data
  ansible.builtin.import_playbook: _run.yml
  vars:
    _remedy_playbook: rejoin
