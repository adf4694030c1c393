---
- name: Run remedy.etcd
  hosts: "{{ remedy_hosts | default('etcd' if groups.etcd | default([]) else 'all' if groups.all else 'localhost') }}"
  gather_facts: false
  # Turns depend on the hosts keeping step.
  strategy: linear
  tasks:
    # Not the include's `apply`: hosts for which that differs would get includes of their own, and fall out of step.
    - name: Become root where that is needed for etcd's keys
      become: "{{ remedy_become | default(ansible_connection | default(none) | remedy.etcd._becomes_by_default) }}"
      block:
        - name: Run the role
          ansible.builtin.include_role:
            name: "remedy.etcd.{{ _remedy_playbook }}"
