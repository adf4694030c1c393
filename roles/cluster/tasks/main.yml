---
# Runs the role named by _remedy_role on every cluster of the play: its work.yml, then its summary.yml.
# Include this role, never import it: a `when` that is false for a play's first host would skip each run_once task.
- name: Forget an earlier role's look, on every host of the play  # noqa: run-once[task]
  ansible.builtin.set_fact:
    _remedy_located: {}
  run_once: true

- name: Work on each cluster
  module_defaults:
    group/remedy.etcd.etcd: "{{ _remedy_connection }}"
  block:
    - name: Look at this host's cluster
      remedy.etcd._locate:
        recover: "{{ _remedy_changes }}"
        discover: "{{ _remedy_changes or _remedy_works_in_outage }}"
        wait_timeout: "{{ remedy_wait_timeout }}"
      register: _remedy_located

    - name: Group the hosts into clusters  # noqa: run-once[task]
      ansible.builtin.set_fact:
        _remedy_places: "{{ ansible_play_batch | remedy.etcd._places(hostvars) }}"
      run_once: true

    - name: Take this host's place
      ansible.builtin.set_fact:
        _remedy_place: "{{ _remedy_places[inventory_hostname] | default({}) }}"
        _remedy_failure: "{{ _remedy_located.error | default('') if _speaks_for_itself else '' }}"
        _remedy_summary: []
        _remedy_snapshot_lines: []
      vars:
        _coordinates: "{{ _remedy_places[inventory_hostname].coordinates | default(false) }}"
        _speaks_for_itself: "{{ not _remedy_places or (_coordinates and not _remedy_works_in_outage) }}"

    - name: Run the operation
      ansible.builtin.import_tasks: attempt.yml
      vars:
        _remedy_tasks: work

    - name: Write this cluster's summary
      ansible.builtin.include_role:
        name: "remedy.etcd.{{ _remedy_role }}"
        tasks_from: summary
        rolespec_validate: false
      when:
        - inventory_hostname == _remedy_place | remedy.etcd._reporter(ansible_play_batch)
        - _remedy_located.error is undefined or _remedy_works_in_outage

- name: Summary  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ _remedy_places | remedy.etcd._summary(hostvars, ansible_play_batch) }}"
  run_once: true

- name: Fail where the work failed
  ansible.builtin.fail:
    msg: "{{ _remedy_failure or _remedy_located.error }}"
  when: _remedy_failure | length > 0 or _remedy_located.host_unreachable is defined
