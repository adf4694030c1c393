---
- name: List a deletion, and refuse a bad time
  module_defaults:
    group/remedy.etcd.etcd: "{{ etcd_connection }}"
  block:
    - name: Create and delete an object
      ansible.builtin.command: "{{ kubectl }} --kubeconfig {{ kubeconfig }} {{ item }} serviceaccount listed"
      loop: [create, delete]
      changed_when: true

    - name: List
      remedy.etcd.deletion_info:
      check_mode: true
      register: listed

    - name: Refuse
      remedy.etcd.deletion_info:
        since: yesterday
      register: refused
      ignore_errors: true

    - name: Expect one answer and one refusal
      ansible.builtin.assert:
        that:
          - listed is not changed
          - "'serviceaccounts/default/listed' in listed.deletions | map(attribute='objects') | flatten"
          - refused is failed and 'yesterday' in refused.msg
