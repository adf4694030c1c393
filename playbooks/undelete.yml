---
- name: List the Kubernetes objects that were deleted, or bring them back
  ansible.builtin.import_playbook: _run.yml
  vars:
    _remedy_playbook: undelete
