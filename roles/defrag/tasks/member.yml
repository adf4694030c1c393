---
- name: Defragment
  remedy.etcd.defrag:
    members: "{{ _remedy_defrag_members }}"
    # Once is enough, and each compaction makes the watchers that are behind list again.
    compact: "{{ _remedy_vars.compact and inventory_hostname == _remedy_turns[0] }}"
  register: _remedy_done
