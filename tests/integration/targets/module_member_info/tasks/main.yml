---
- name: Look at the cluster
  remedy.etcd.member_info:
  module_defaults:
    group/remedy.etcd.etcd: "{{ etcd_connection }}"
  register: result

- name: Expect three healthy members
  ansible.builtin.assert:
    that:
      - result is not changed
      - result.healthy
      - result.fault_tolerance == 1
      - result.members | selectattr('is_leader') | map(attribute='name') | list == [result.leader]
