---
- name: Move the member's data, or else measure its disk
  ansible.builtin.include_tasks: "{{ 'move' if _remedy_storage_moves else 'measure' }}.yml"
