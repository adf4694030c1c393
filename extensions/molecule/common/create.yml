---
- name: Start a real, fragmented etcd cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab.serve, "{{ lab_file }}"]
        chdir: "{{ playbook_dir }}/../../.."
        creates: "{{ lab_file }}"
      async: 1900
      poll: 0

    - name: Wait for it
      ansible.builtin.wait_for:
        path: "{{ lab_file }}"
        timeout: 600
