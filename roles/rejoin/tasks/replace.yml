---
- name: Rejoin
  remedy.etcd._rejoin:
    looks: "{{ _remedy_target.looks }}"
    may_discard: "{{ _remedy_target.may_discard }}"
    wait_timeout: "{{ _remedy_vars.wait_timeout }}"
  register: _remedy_done
  # A refusal is left to the summary.
  failed_when: _remedy_done.msg is defined and _remedy_done is changed
