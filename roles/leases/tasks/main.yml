---
# Unlike the other roles, this one does not run through remedy.etcd.cluster, which needs etcd.
# An include, since a `when` that is false for a play's first host would skip each run_once task.
- name: Audit or tune each cluster's leases
  ansible.builtin.include_tasks: fleet.yml
