---
- name: Run remedy.etcd
  hosts: "{{ remedy_hosts | default('etcd' if groups.etcd | default([]) else 'all' if groups.all else 'localhost') }}"
  gather_facts: false
  # Turns depend on the hosts keeping step.
  strategy: linear
  # Root is needed for etcd's keys.
  become: "{{ remedy_become | default(ansible_connection | default(none) | remedy.etcd._becomes_by_default) }}"
  tasks:
    - name: Run the role
      ansible.builtin.import_role:
        name: "remedy.etcd.{{ _remedy_playbook | default('status') | remedy.etcd._hiding_extra_vars }}"
        # The role's first task validates its variables.
        rolespec_validate: false
