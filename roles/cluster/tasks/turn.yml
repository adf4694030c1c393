---
- name: Take this turn
  ansible.builtin.import_tasks: attempt.yml
  vars:
    _remedy_tasks: member
  when: _remedy_place.turn == _remedy_round
