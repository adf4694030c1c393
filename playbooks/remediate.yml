---
- name: Diagnose each etcd cluster and treat what is safe to treat
  ansible.builtin.import_playbook: _run.yml
  vars:
    _remedy_playbook: remediate
