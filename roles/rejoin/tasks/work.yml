---
- name: Find the host that is meant
  ansible.builtin.set_fact:
    _remedy_target: "{{ _remedy_places | remedy.etcd._rejoin_target(hostvars, _remedy_vars) }}"

- name: Replace or remove the member
  ansible.builtin.include_tasks: "{{ 'remove' if _remedy_vars.remove_member else 'replace' }}.yml"
  when: inventory_hostname == _remedy_target.host

- name: Look at the cluster again
  remedy.etcd._locate:
  when: inventory_hostname == _remedy_target.host and _remedy_done is changed and not ansible_check_mode
  register: _remedy_after
