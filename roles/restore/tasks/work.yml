---
- name: Make the key for what waits on the controller  # noqa: run-once[task]
  ansible.builtin.set_fact:
    _remedy_transit_key: "{{ lookup('ansible.builtin.password', '/dev/null', length=48, chars=['ascii_letters']) }}"
  run_once: true
  no_log: true

# Each task is one phase, which ends on all hosts before the next begins. The plan says which phases are due.
- name: Restore
  module_defaults:
    remedy.etcd._restore:
      hosts: "{{ _remedy_place.hosts }}"
      source: "{{ _remedy_vars.restore_from }}"
      identity: "{{ _remedy_vars.restore_identity }}"
      survivor: "{{ _remedy_vars.restore_survivor }}"
      allow_data_loss: "{{ _remedy_vars.allow_data_loss }}"
      allow_rollback: "{{ _remedy_vars.allow_rollback }}"
      allow_other_cluster: "{{ _remedy_vars.allow_other_cluster }}"
      allow_unreadable_secrets: "{{ _remedy_vars.allow_unreadable_secrets }}"
      wait_timeout: "{{ _remedy_vars.wait_timeout }}"
  block:
    - name: Look at each host's member
      remedy.etcd._restore:
        phase: look
      register: _remedy_restore_look

    - name: Look at the cluster's hosts that are not in the play  # noqa: run-once[task]
      remedy.etcd._restore:
        phase: look
      delegate_to: "{{ item }}"
      loop: "{{ _remedy_place | remedy.etcd._hosts_outside(hostvars, groups) }}"
      run_once: true
      register: _remedy_restore_outside

    - name: Choose and check the source  # noqa: run-once[task]
      remedy.etcd._restore:
        phase: plan
      run_once: true
      register: _remedy_plan

    - name: Remove what an interrupted restore has left on a cluster that serves
      remedy.etcd._restore:
        phase: drop
      when: "'error' in _remedy_plan and inventory_hostname in _remedy_plan.abandoned | default({})"
      register: _remedy_restore_drop

    - name: Stop every member, so that no log grows
      remedy.etcd._restore:
        phase: stop_first
      when: "'stop_first' in _remedy_plan.phases | default([])"
      register: _remedy_restore_stop_first

    - name: Make a snapshot of the newest survivor
      remedy.etcd._restore:
        phase: extract
      when: "'extract' in _remedy_plan.phases | default([])"
      register: _remedy_restore_extract

    - name: Make each member's new data
      remedy.etcd._restore:
        phase: stage
      when: "'stage' in _remedy_plan.phases | default([])"
      register: _remedy_restore_stage

    - name: Stop every member
      remedy.etcd._restore:
        phase: stop
      when: "'stop' in _remedy_plan.phases | default([])"
      register: _remedy_restore_stop

    - name: Look at the hosts outside the play again  # noqa: run-once[task]
      remedy.etcd._restore:
        phase: look
      delegate_to: "{{ item }}"
      loop: "{{ _remedy_plan.ask_again | default([]) }}"
      run_once: true
      register: _remedy_restore_outside_again

    - name: Start every member on its new data
      remedy.etcd._restore:
        phase: switch
      when: "'switch' in _remedy_plan.phases | default([])"
      register: _remedy_restore_switch

    - name: Check the new cluster
      remedy.etcd._restore:
        phase: prove
      when: "'prove' in _remedy_plan.phases | default([])"
      register: _remedy_restore_prove

    - name: Finish, or put the members back
      remedy.etcd._restore:
        phase: finish
      when: "'finish' in _remedy_plan.phases | default([])"
      register: _remedy_restore_finish
