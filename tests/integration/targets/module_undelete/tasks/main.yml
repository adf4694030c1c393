---
- name: Create and delete an object
  ansible.builtin.command: "{{ kubectl }} --kubeconfig {{ kubeconfig }} {{ item }} configmap wanted"
  loop: [create, delete]
  changed_when: true

- name: Check, apply, repeat and refuse
  module_defaults:
    group/remedy.etcd.etcd: "{{ etcd_connection }}"
    remedy.etcd.undelete:
      objects: [configmaps/default/wanted]
      kubeconfig: "{{ kubeconfig }}"
  block:
    - name: Check
      remedy.etcd.undelete:
      check_mode: true
      register: checked

    - name: Apply
      remedy.etcd.undelete:
      register: applied

    - name: Repeat
      remedy.etcd.undelete:
      register: repeated

    - name: Refuse
      remedy.etcd.undelete:
        objects: [configmaps/default/never]
      register: refused
      ignore_errors: true

    - name: Expect one change and one refusal
      ansible.builtin.assert:
        that:
          - checked is changed and applied is changed
          - repeated is not changed and refused is not changed
          - (checked.objects + applied.objects + repeated.objects) | map(attribute='action') == ['planned', 'created', 'exists']
          - refused is failed and 'No deletion' in refused.msg
