---
- name: Lay out the timings
  ansible.builtin.set_fact:
    _remedy_summary: >-
      {{ _remedy_timing_plans
         | remedy.etcd._timing_table(_remedy_place | remedy.etcd._results(hostvars, '_remedy_timing')) }}
