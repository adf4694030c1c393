---
- name: "{{ _remedy_run.title }}"  # noqa: run-once[task]
  remedy.etcd._step:
  delegate_to: "{{ _remedy_host }}"
  loop: "{{ _remedy_run.steps | list }}"
  loop_control:
    loop_var: _remedy_host
  run_once: true
  register: _remedy_step

- name: Go on
  ansible.builtin.import_tasks: next.yml
