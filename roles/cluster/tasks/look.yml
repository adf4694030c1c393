---
- name: Look at this host's cluster
  remedy.etcd._locate:
    roles: "{{ [_remedy_role] + _remedy_uses | default([]) }}"
    target: "{{ _remedy_looks_at | default('etcd') }}"
    recover: "{{ _remedy_recovers | default(false) }}"
    expects_outage: "{{ _remedy_expects_outage | default(false) }}"
    discover: "{{ _remedy_discovers | default(true) }}"
    copies: "{{ _remedy_reads_copies | default(false) }}"
    upkeep: "{{ _remedy_shows_upkeep | default(false) }}"
  module_defaults:
    group/remedy.etcd.etcd: "{{ _remedy_connection | remedy.etcd._given }}"
  register: _remedy_located
  ignore_errors: false

- name: Group the hosts into clusters  # noqa: run-once[task]
  ansible.builtin.set_fact:
    _remedy_places: "{{ ansible_play_batch | remedy.etcd._places(hostvars, _remedy_located.run) }}"
    # Results of an earlier role in this play.
    _remedy_failure: ""
    _remedy_before: {}
    _remedy_plan: {}
    _remedy_snapshot: {}
    _remedy_done: {}
    _remedy_after: {}
  run_once: true
