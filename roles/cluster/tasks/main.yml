---
# Runs the operation that _remedy_role names on every cluster of the play. Python decides; see docs/architecture.md.
# Include this role, never import it: a `when` that is false for a play's first host would skip each run_once task.
- name: "Look at each host, for {{ _remedy_role | remedy.etcd._preloaded }}"
  remedy.etcd._step:
    role: "{{ _remedy_role }}"
  register: _remedy_step
  ignore_errors: false

- name: Go on
  ansible.builtin.import_tasks: next.yml
