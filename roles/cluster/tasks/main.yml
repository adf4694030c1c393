---
# Runs a role's work.yml on every cluster of the play, and prints one summary. The role passes:
#   _remedy_role                   its name
#   _remedy_outcome                the module under plugin_utils whose outcome(run) describes one cluster
# and, where they apply:
#   _remedy_work                   a file of tasks to run in place of work.yml
#   _remedy_uses                   other roles whose variables it takes too
#   _remedy_looks_at               etcd (the default), kubernetes, files or nothing
#   _remedy_discovers              false spares the search for the host's own member where endpoints are given
#   _remedy_shows_upkeep           also look at certificates and backups
#   _remedy_reads_copies           read each host's data also where the cluster seems whole
#   _remedy_recovers               first finish or undo a killed job on each host
#   _remedy_expects_outage         work also where no member answers
#   _remedy_per_member             each member's host gets a turn, and the summary names the members left out
#   _remedy_tolerates_unreachable  an unreachable host does not fail the run
# vars/main.yml has what its tasks can read. They register in _remedy_plan and _remedy_done, which look.yml clears.
# Include this role, never import it: a `when` that is false for a play's first host would skip each run_once task.
- name: Look
  ansible.builtin.import_tasks: look.yml

- name: Work
  module_defaults:
    group/remedy.etcd.etcd: "{{ _remedy_connection | remedy.etcd._given }}"
  block:
    - name: Run the role's work
      ansible.builtin.import_tasks: attempt.yml
      vars:
        _remedy_tasks: "{{ _remedy_work | default('work') }}"

- name: Report
  ansible.builtin.import_tasks: report.yml
