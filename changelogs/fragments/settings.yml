---
breaking_changes:
  - >-
    settings, timing - each member, the last one too, is watched for ``settle`` after its restart, and for at least 10 s
    even with ``settle: 0``. One that exits in that time or takes no write gets its old settings again, and the run stops.
    Allow for 10 s more a member with no pause, and for one more ``remedy_settle`` in a playbook.
  - >-
    settings - on kubeadm, null for a flag that kubeadm itself writes, such as ``snapshot-count``, gives kubeadm's value,
    which the next upgrade would have brought back. To have etcd's default, set that value. Its certificate flags cannot
    be removed.
  - >-
    settings - on kubeadm, ``feature-gates`` keeps ``InitialCorruptCheck=true``. To turn that off, name it with ``false``.
    If you set ``feature-gates`` with 1.1.0, run the same command again to get the check back.
  - >-
    settings - flags that have no key in the member's config file (``*-crl-file``, ``raft-*-timeout``, and others by
    version), and flags that etcd accepts and ignores, are refused. They never had an effect: take them out of your
    variables.
security_fixes:
  - >-
    settings - with a config file, ``*-allowed-cn``, ``*-allowed-hostname``, ``peer-skip-client-san-verification`` and
    ``socket-reuse-*`` were written where etcd ignores them, and reported as set. Run the same command again, which moves
    them to their sections. They then take effect, so check first that your certificates have those names.
bugfixes:
  - >-
    settings - a config file gets each value in the type that this etcd reads. ``auto-compaction-retention=1`` kept etcd
    from starting. It now also gets the ``auto-compaction-mode`` without which etcd 3.4 and 3.5 would not compact.
  - >-
    settings - a setting that refuses every write, and so the lock, can be undone. So can one that keeps a member down.
  - >-
    settings - values that etcd checks only as it starts, and a flag beside its experimental twin or feature gate, are
    refused before a member stops.
  - settings, timing - a member whose edited setting is overridden elsewhere is put back.
  - settings, timing - on a member that a restore has stopped, the error says so.
  - settings, backup, restore - etcd 3.4 on arm64 is given the ``ETCD_UNSUPPORTED_ARCH`` that it needs to answer at all.
  - restore - finds a static pod's image in containerd also by a short name or by ``name:tag@digest``.
