---
- name: Copy a manifest
  ansible.builtin.copy:
    src: "{{ cases }}/manifests/kube-controller-manager.yaml"
    dest: "{{ scratch }}/"
    mode: "0600"

- name: Check, apply, repeat and refuse
  module_defaults:
    remedy.etcd.leader_election:
      path: "{{ scratch }}/kube-controller-manager.yaml"
      profile: resilient
  block:
    - name: Check
      remedy.etcd.leader_election:
      check_mode: true
      register: checked

    - name: Apply
      remedy.etcd.leader_election:
      register: applied

    - name: Repeat
      remedy.etcd.leader_election:
      register: repeated

    - name: Refuse
      remedy.etcd.leader_election:
        path: "{{ scratch }}/absent.yaml"
      register: refused
      ignore_errors: true

    - name: Expect one change and one refusal
      ansible.builtin.assert:
        that:
          - checked is changed and applied is changed
          - repeated is not changed and refused is not changed
          - applied.after.lease_duration == 137
          - refused is failed and 'absent.yaml' in refused.msg
