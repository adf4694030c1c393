---
- name: Move the data
  remedy.etcd.data_dir:
    settle: "{{ _remedy_settle }}"
  register: _remedy_done
