---
- name: Show each cluster
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
    # Ansible prints a line for each host that skips a task.
    tasks_from: "{{ 'main' if remedy_hashes is defined else 'without_work' }}"
    rolespec_validate: false
  vars:
    _remedy_role: status
    _remedy_outcome: _status.outcome
    _remedy_discovers: false
    _remedy_shows_upkeep: true
    _remedy_reads_copies: true
