---
- name: Remove the cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Delete the file that keeps the lab alive
      ansible.builtin.file:
        path: "{{ lab_file }}"
        state: absent
