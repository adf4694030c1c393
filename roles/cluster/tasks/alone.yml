---
# A round for the first host alone, which spares the others a process and a line each.
- name: "{{ _remedy_run.title }}"  # noqa: run-once[task]
  remedy.etcd._step:
  run_once: true
  register: _remedy_step

- name: Go on
  ansible.builtin.import_tasks: next.yml
