---
- name: Audit the leases
  remedy.etcd.lease_info:
    namespaces: "{{ remedy_leases_namespaces }}"
    stall: "{{ remedy_leases_stall }}"
  register: _remedy_lease_audit

- name: Plan the tuning
  ansible.builtin.set_fact:
    _remedy_leases:
      audit: "{{ _remedy_lease_audit }}"
      steps: >-
        {{ _remedy_lease_clusters[inventory_hostname]
           | remedy.etcd._lease_steps(hostvars, _remedy_lease_audit, remedy_leases_workloads | default(none)) }}

- name: Tune
  when: remedy_leases_apply | bool
  block:
    - name: Require every host of the cluster
      ansible.builtin.fail:
        msg: "Nothing was tuned, since {{ _missing | join(', ') }} cannot be looked at. Mend that, or use --limit."
      when: _missing | length > 0
      vars:
        _missing: "{{ _remedy_lease_clusters[inventory_hostname] | remedy.etcd._lease_hosts_unseen(hostvars) }}"

    - name: Start the record
      ansible.builtin.set_fact:
        _remedy_leases: "{{ _remedy_leases | combine({'results': []}) }}"

    # An include for each step, since a plain loop would go on after a failure.
    - name: Tune each component in turn
      ansible.builtin.include_tasks: step.yml
      loop: "{{ _remedy_leases.steps }}"
      loop_control:
        loop_var: _remedy_step
        label: "{{ _remedy_step.label }}"

    - name: Audit the leases again
      remedy.etcd.lease_info:
        namespaces: "{{ remedy_leases_namespaces }}"
        stall: "{{ remedy_leases_stall }}"
      register: _remedy_lease_audit

    - name: Keep the new audit
      ansible.builtin.set_fact:
        _remedy_leases: "{{ _remedy_leases | combine({'audit': _remedy_lease_audit}) }}"
