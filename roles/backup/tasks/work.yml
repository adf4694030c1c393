---
- name: Make the key for what waits on the controller  # noqa: run-once[task]
  ansible.builtin.set_fact:
    _remedy_transit_key: "{{ lookup('ansible.builtin.password', '/dev/null', length=48, chars=['ascii_letters']) }}"
  run_once: true
  no_log: true

- name: Fetch the other hosts' keys and configuration
  remedy.etcd._backup_files:
    members: "{{ hostvars[_remedy_place.coordinator]._remedy_located.members | default([]) }}"
    encrypted: "{{ _remedy_vars.backup_recipients | default([]) | length > 0 }}"
    staging_dir: "{{ _remedy_vars.backup_staging_dir }}"
  when: not _remedy_place.coordinates and _remedy_located.host_unreachable is undefined
  register: _remedy_plan

- name: Back up
  remedy.etcd.backup:
    dest: "{{ _remedy_vars.backup_dest }}"
    keep: "{{ _remedy_vars.backup_keep | default(omit) }}"
    max_age: "{{ _remedy_vars.backup_max_age | default(omit) }}"
    rehearse: "{{ _remedy_vars.backup_rehearse }}"
    recipients: "{{ _remedy_vars.backup_recipients | default(omit) }}"
    staging_dir: "{{ _remedy_vars.backup_staging_dir }}"
    accept_history: "{{ _remedy_vars.backup_accept_history | default(omit) }}"
    holders: "{{ _remedy_place.holders }}"
    host_files: "{{ _remedy_place | remedy.etcd._results(hostvars, '_remedy_plan') | map(attribute='host_files') | list }}"
  when: _remedy_coordinates
  register: _remedy_done
  # A lost history is left to the summary.
  failed_when: _remedy_done.msg is defined and not _remedy_done.history_lost | default(false)
