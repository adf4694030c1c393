---
- name: Forget an earlier run
  ansible.builtin.set_fact:
    _remedy_before: {}
    _remedy_plan: {}
    _remedy_defrag: {}
    _remedy_defrag_plan: {}

- name: Diagnose
  ansible.builtin.include_role:
    name: remedy.etcd.diagnose
    tasks_from: work

- name: Make the plan
  ansible.builtin.set_fact:
    _remedy_before: "{{ remedy_diagnosis }}"
    _remedy_plan: >-
      {{ remedy_diagnosis | remedy.etcd._remediation_plan(
           compact=remedy_compact | bool,
           tune_leases=remedy_tune_leases | bool,
           allow_downtime=remedy_allow_downtime | bool) }}
  when: _remedy_place.coordinates

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ [_remedy_before.headline] + _remedy_plan.lines }}"
  when: _remedy_place.coordinates

- name: Treat, and look again whatever came of it
  when: _remedy_treatment.treats | default([]) | length > 0
  block:
    # First, because the defrag's stall could cost a short lease again.
    - name: Lengthen the leases
      ansible.builtin.include_tasks: leases.yml
      when: _remedy_treatment.leases

    - name: Snapshot and defragment
      ansible.builtin.include_role:
        name: remedy.etcd.defrag
        tasks_from: work
      vars:
        _remedy_role: defrag
        remedy_rule: "{{ _remedy_treatment.rule }}"
        remedy_min_unused_percent: "{{ hostvars[_remedy_place.coordinator]._remedy_before.thresholds.unused_percent }}"
        remedy_min_db_size: "{{ hostvars[_remedy_place.coordinator]._remedy_before.thresholds.min_db_size | string }}"
      when: _remedy_treatment.defrag and _remedy_unharmed
  always:
    - name: Diagnose again
      ansible.builtin.include_role:
        name: remedy.etcd.diagnose
        tasks_from: work
      when: not ansible_check_mode

- name: Fail if what was treated remains
  ansible.builtin.fail:
    msg: "{{ _remaining | join(' ') }}"
  vars:
    _remaining: "{{ _remedy_plan.treats | remedy.etcd._remaining(remedy_diagnosis) }}"
  when: _remedy_coordinates and not ansible_check_mode and _remaining | length > 0
