---
- name: Replace or remove the lost member
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
    rolespec_validate: false
  vars:
    _remedy_role: rejoin
    _remedy_outcome: _recovery.rejoin_outcome
    _remedy_recovers: true
    _remedy_expects_outage: true
    _remedy_tolerates_unreachable: "{{ _remedy_vars.remove_member != '' }}"
    _remedy_reads_copies: true
