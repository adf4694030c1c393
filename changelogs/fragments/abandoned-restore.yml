---
bugfixes:
  - >-
    restore - when a run was killed before the switch and the cluster has got quorum since, the next run releases the
    members that were held, and removes the snapshot and the prepared data from the hosts.
