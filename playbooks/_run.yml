---
- name: Run remedy.etcd
  hosts: "{{ remedy_hosts | default('etcd' if groups.etcd | default([]) else 'all' if groups.all else 'localhost') }}"
  gather_facts: false
  # Turns depend on the hosts keeping step.
  strategy: linear
  tasks:
    - name: Run the role
      ansible.builtin.include_role:
        name: "remedy.etcd.{{ _remedy_playbook }}"
        apply:
          # etcd's keys are root's. On the controller itself, only --become asks for root.
          become: "{{ remedy_become | default(omit if ansible_connection == 'local' else true) }}"
