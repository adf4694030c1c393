---
# Nightly etcd maintenance in your own automation, from the modules.
#   ansible-playbook -i inventory examples/site.yml --check --diff
- name: Maintain etcd
  hosts: etcd
  gather_facts: false
  become: true
  vars:
    backup_host: "{{ groups['etcd'] | last }}"
  module_defaults:
    group/remedy.etcd.etcd:
      timeout: 10s
    remedy.etcd.defrag:
      min_db_size: "{{ defrag_from | default('500MB') }}"
      settle: "{{ defrag_pause | default('1m') }}"
  tasks:
    - name: Wait for a healthy cluster, and learn how each host runs its member
      remedy.etcd.member_info:
        wait: true
        wait_timeout: 2m
      register: etcd

    - name: Work once for the whole cluster  # noqa: run-once[task]
      run_once: true
      block:
        - name: Keep a week of daily snapshots on the backup host
          remedy.etcd.snapshot:
            dest: /var/backups/etcd/
            max_age: 23h
            keep: 7
          delegate_to: "{{ backup_host }}"

        - name: Defragment, with every host's free space in view
          remedy.etcd.defrag:
            hosts: "{{ ansible_play_hosts | map('extract', hostvars, ['etcd', 'discovery']) | list }}"
