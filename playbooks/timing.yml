---
- name: Show or set each etcd cluster's heartbeat interval and election timeout
  ansible.builtin.import_playbook: _run.yml
  vars:
    _remedy_playbook: timing
