---
- name: Diagnose files
  ansible.builtin.include_tasks: files.yml
  when: _remedy_files_only

- name: Diagnose each cluster
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
  vars:
    _remedy_role: diagnose
    _remedy_changes: false
    _remedy_expects_outage: true
  when: not _remedy_files_only
