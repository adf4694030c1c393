---
# The control plane's hosts, which need not be etcd's.
- name: Audit each cluster's leader-election leases, and tune them on request
  ansible.builtin.import_playbook: _run.yml
  vars:
    _remedy_playbook: leases
    remedy_hosts: >-
      {{ 'kube_control_plane' if groups.kube_control_plane | default([]) else 'all' if groups.all else 'localhost' }}
