---
- name: Diagnose each cluster, or files
  ansible.builtin.include_role:
    name: remedy.etcd.cluster
    rolespec_validate: false
  vars:
    _remedy_role: diagnose
    _remedy_outcome: _diagnosis.outcome
    _remedy_uses: [defrag]
    _remedy_expects_outage: true
    _remedy_reads_copies: true
    _remedy_work: "{{ 'files' if _remedy_looks_at == 'files' else 'work' }}"
    _remedy_looks_at: >-
      {{ 'etcd' if remedy_paths | default(none) is none or remedy_endpoints | default('')
         or remedy_kubeconfig | default('') else 'files' }}
