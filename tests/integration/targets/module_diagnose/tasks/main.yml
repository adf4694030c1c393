---
- name: Diagnose a running cluster together with a slow disk's fio output
  remedy.etcd.diagnose:
    paths: ["{{ cases }}/09-fio-3.7.txt"]
    sample: 1s
  module_defaults:
    group/remedy.etcd.etcd: "{{ etcd_connection }}"
  register: result

- name: Expect evidence from both
  ansible.builtin.assert:
    that:
      - result is not changed
      - result.figures.members == 3
      - "'slow_disk' in result.findings | map(attribute='id')"
