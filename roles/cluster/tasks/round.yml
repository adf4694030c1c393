---
- name: "{{ _remedy_run.title }}"
  remedy.etcd._step:
  when: inventory_hostname in _remedy_run.steps
  register: _remedy_step

- name: Go on
  ansible.builtin.import_tasks: next.yml
