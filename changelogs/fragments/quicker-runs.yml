---
breaking_changes:
  - defrag - by default, the pause after a member is three times its defrag, and at most 30 s. Set ``remedy_settle=30s``,
    or the module's ``settle``, to keep a fixed pause.
minor_changes:
  - Runs are quicker. All calls of a task share one command on the host, over its standard input, unless Ansible's
    pipelining is set to false. A host whose sudo wants a terminal still works.
  - remediate - under NOSPACE it first makes the cluster writable, and samples, reads logs and reports afterwards.
  - The roles' tasks have other names. Only the task named Summary is meant to be read by programs.
bugfixes:
  - The leader's host has the last turn also when leadership moves during a run.
  - settings - the summary no longer shows a value for "all" members when some were not read.
