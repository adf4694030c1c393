---
major_changes:
  - >-
    ``status``, ``diagnose``, ``backup``, ``restore``, ``rejoin`` and ``member`` compare the data of every host and backup,
    and no longer trust ids, revisions or dates. Members that restarted empty give ``data_lost``, with the command that
    brings the data back.
breaking_changes:
  - >-
    backup - fails when the cluster has lost its history. If you set a cluster up anew and keep its folder of backups, run
    the command that the failure prints, once. It sets ``remedy_backup_accept_history``.
  - >-
    backup - ``keep`` removes only what a newer backup is shown to hold. Encrypted backups of 1.1.0 show too little, so
    remove those yourself.
  - >-
    rejoin, member - refuse a member that has writes which the cluster lacks, as one does that ran as a cluster of its own.
    To go on, add ``remedy_discard_data_of=HOST``, or ``discard_data`` for the module.
  - >-
    restore - asks you to name the copy where survivors or backups hold different histories. It refuses a backup whose
    encryption key an apiserver lacks, unless ``remedy_allow_unreadable_secrets`` is set.
minor_changes:
  - backup - pruning goes on after a restore or a replaced node, and the metric ``remedy_etcd_history_lost`` is new.
  - diagnose - reports an unfinished restore as ``bad_restore``.
  - restore - ``remedy_restore_survivor`` also takes data that was set aside, and a member whose log is damaged.
  - restore - the new revision has 14 digits in place of 16, unless 1.1.0 has restored the cluster before.
bugfixes:
  - A member is not stopped on a check that was made before a slow step, nor to undo a job while quorum may rest on it.
  - rejoin - works after a restore to one member.
  - restore - a hole in a member's log is no longer taken for its end, and a write that is only in the log counts.
  - restore - checks for quorum again before it stops a member, and also on hosts that ``--limit`` leaves out.
  - restore - a rollback is no longer answered by finishing an earlier restore.
  - restore - leaves no old member ids in the data of etcd 3.4.
  - snapshot - ``keep`` spares the last snapshot of a lost history also once the new revision is higher.
