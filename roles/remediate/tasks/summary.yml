---
- name: Lay out the defrag
  ansible.builtin.include_role:
    name: remedy.etcd.defrag
    tasks_from: summary
  when: _remedy_plan.defrag | default(false)

- name: Lay out the plan, the work and the diagnosis
  ansible.builtin.set_fact:
    _remedy_summary: >-
      {{ _remedy_plan.lines | default([]) + _remedy_summary + ['']
         + remedy_diagnosis | default({}) | remedy.etcd._diagnosis_lines }}
