---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Look at the cluster
      remedy.etcd.member_info:
        endpoints: "{{ remedy_endpoints }}"
        ca_cert: "{{ remedy_ca_cert }}"
        client_cert: "{{ remedy_client_cert }}"
        client_key: "{{ remedy_client_key }}"
      register: etcd

    - name: Expect a healthy, small cluster and one snapshot
      ansible.builtin.assert:
        that:
          - etcd.healthy
          - etcd.members | map(attribute='db_size') | max < 1000000
          - query('ansible.builtin.fileglob', remedy_snapshot_dest ~ '*.db') | length == 1
