---
- name: Report
  ansible.builtin.import_tasks: summary.yml

- name: Fail where the work failed
  remedy.etcd._fail:
  when: inventory_hostname in _remedy_run.failures
