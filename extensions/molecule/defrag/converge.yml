---
- name: Converge
  hosts: localhost
  gather_facts: false
  roles:
    - remedy.etcd.defrag
