---
- name: Forget an earlier role's look, on every host of the play  # noqa: run-once[task]
  ansible.builtin.set_fact:
    _remedy_node: {}
  run_once: true

- name: Work on each cluster
  module_defaults:
    group/remedy.etcd.etcd:
      kubeconfig: "{{ remedy_kubeconfig | default(omit, true) }}"
      context: "{{ remedy_context | default(omit, true) }}"
  block:
    - name: Look for a control plane on this host
      remedy.etcd._locate_node:
      register: _remedy_node

    - name: Group the hosts into clusters  # noqa: run-once[task]
      ansible.builtin.set_fact:
        _remedy_lease_clusters: "{{ ansible_play_batch | remedy.etcd._lease_clusters(hostvars) }}"
        _remedy_leases: {}
      run_once: true

    - name: Work on the cluster that this host speaks for
      when: inventory_hostname in _remedy_lease_clusters
      block:
        - name: Audit, and tune if asked
          ansible.builtin.include_tasks: cluster.yml
      rescue:
        - name: Stop this cluster
          ansible.builtin.set_fact:
            _remedy_leases: >-
              {{ _remedy_leases | combine({'failure': ansible_failed_result.msg | default('See above.')}) }}

- name: Summary  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ _remedy_lease_clusters | remedy.etcd._lease_summary(hostvars, ansible_play_batch, ansible_check_mode) }}"
  run_once: true

- name: Fail where the work failed
  ansible.builtin.fail:
    msg: "{{ _remedy_leases.failure | default(_remedy_node.error) }}"
  when: _remedy_leases.failure is defined or (remedy_leases_apply | bool and _remedy_node.error is defined)
