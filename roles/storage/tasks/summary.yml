---
- name: Lay out what was found or done
  ansible.builtin.set_fact:
    _remedy_summary: >-
      {{ (_remedy_storage_plans + _remedy_storage_results) | remedy.etcd._move_table(planned=ansible_check_mode)
         if _remedy_storage_moves else _remedy_storage_results | remedy.etcd._benchmark_table }}
