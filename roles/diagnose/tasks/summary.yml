---
- name: Lay out the diagnosis
  ansible.builtin.set_fact:
    _remedy_summary: "{{ remedy_diagnosis | default({}) | remedy.etcd._diagnosis_lines }}"
