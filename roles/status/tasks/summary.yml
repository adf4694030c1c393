---
- name: Lay out the members
  ansible.builtin.set_fact:
    _remedy_summary: "{{ _remedy_located | remedy.etcd._status_table }}"
