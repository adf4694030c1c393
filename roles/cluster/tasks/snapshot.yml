---
- name: Take a snapshot first
  remedy.etcd.snapshot:
    dest: "{{ remedy_snapshot_dest }}"
    keep: "{{ remedy_snapshot_keep if remedy_snapshot_dest is not search('[.]db$') else omit }}"
    allow_on_node: true
  register: _remedy_snapshot

- name: Note the snapshot
  ansible.builtin.set_fact:
    _remedy_snapshot_lines:
      - >-
        {{ 'Would first save a snapshot as' if ansible_check_mode else 'Snapshot saved first:' }}
        {{ _remedy_snapshot.path }} on {{ _remedy_snapshot.node | default(inventory_hostname) }}
