---
- name: Remediate each cluster
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
    rolespec_validate: false
  vars:
    _remedy_role: remediate
    _remedy_outcome: _diagnosis.remediation_outcome
    _remedy_uses: [diagnose, defrag, leases]
    _remedy_recovers: true
    _remedy_expects_outage: true
    _remedy_reads_copies: true
