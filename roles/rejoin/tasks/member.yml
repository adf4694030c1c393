---
- name: Rejoin
  remedy.etcd._rejoin:
    looks: "{{ _remedy_rejoin_target.looks }}"
    wait_timeout: "{{ remedy_wait_timeout }}"
  register: _remedy_rejoin

- name: Look at the cluster again
  remedy.etcd._locate:
  register: _remedy_located
