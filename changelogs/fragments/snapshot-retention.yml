---
breaking_changes:
  - snapshot - files with the names of release 1.0.0, which have no purpose and no mark, no longer count for ``max_age``
    and ``keep``. They still open, but are never reused or pruned. Remove them yourself when you no longer need them.
bugfixes:
  - snapshot - ``keep`` follows the same rule as for backups. A file that cannot be read stays and is named in a warning,
    and a file that is dated in the future no longer keeps its place for ever.
