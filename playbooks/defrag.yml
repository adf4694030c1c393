---
- name: Defragment each etcd cluster that needs it
  ansible.builtin.import_playbook: _run.yml
  vars:
    _remedy_playbook: defrag
