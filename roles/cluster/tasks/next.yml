---
- name: Decide what comes next  # noqa: run-once[task]
  remedy.etcd._decide:
    role: "{{ _remedy_role }}"
  run_once: true
  no_log: true
  register: _remedy_run

# ansible-core 2.16 reads this path once more, without the host's variables, for the imports in that file.
- name: Go on
  ansible.builtin.include_tasks: "{{ _remedy_run.tasks | default('round') }}.yml"
