---
- name: Measure a folder briefly
  remedy.etcd.disk_benchmark:
    path: "{{ scratch }}"
    size: 23000
  register: result

- name: Expect ten samples, which cannot show that it is suitable
  ansible.builtin.assert:
    that:
      - result.samples == 10
      - result.suitable is not true
