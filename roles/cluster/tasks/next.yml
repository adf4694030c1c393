---
- name: Decide what comes next  # noqa: run-once[task]
  remedy.etcd._decide:
    role: "{{ _remedy_role }}"
  run_once: true
  no_log: true
  register: _remedy_run

- name: Go on
  ansible.builtin.include_tasks: "{{ _remedy_run.tasks }}.yml"
