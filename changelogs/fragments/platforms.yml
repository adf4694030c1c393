---
breaking_changes:
  - >-
    Every playbook and role but ``status``, ``diagnose`` and ``keyspace`` refuses an unknown ``remedy_`` variable that was
    given with ``-e`` or is close to a real name. It also refuses ``-e`` with a variable that narrows only another playbook,
    and ``-e remedy_cluster`` on several clusters. Before you upgrade a schedule, run its command once with ``--check``, and
    correct, rename or remove what the refusal names.
