---
# The leases role would group every host of the play. Only this cluster's are given to it.
- name: Look for a control plane on this host
  remedy.etcd._locate_node:
  register: _remedy_node

- name: Tune this cluster's leases
  ansible.builtin.include_role:
    name: remedy.etcd.leases
    tasks_from: cluster
  vars:
    remedy_leases_apply: true
    _remedy_lease_clusters: "{{ {inventory_hostname: _remedy_place.hosts} }}"
  when: _remedy_place.coordinates
