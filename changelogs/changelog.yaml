---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release, with the playbooks ``status``, ``defrag``,
        ``leases``, ``timing``, ``storage``, ``rejoin``, ``diagnose`` and ``remediate``.
    release_date: '2026-12-25'
  1.1.0:
    changes:
      bugfixes:
        - A CORRUPT alarm that names no member was missed, and a snapshot could come
          from the corrupt member.
        - A run that was paused until its lock had expired still restarted its member.
        - Discovery missed a service that was starting or stopping.
        - Discovery was wrong on kubespray, k3s, RKE2 and OpenShift with fencing.
        - Logins failed under mutual TLS, on a member that lags, and without quorum.
        - On a host with Python 3.9 and a recent OpenSSL, a reset connection or a
          rejected client certificate could be reported as a port without TLS.
        - On ansible-core 2.16, ``remedy_snapshot=y`` skipped the snapshot.
        - Playbooks reported success for work that they had not done.
        - diagnose - alarms in the logs of etcd 3.6 and 3.7 were missed.
        - timing - a second run failed instead of waiting, and a kubeadm-config with
          ``etcd.external`` or ``extraEnvs`` could be spoilt.
      minor_changes:
        - A cluster that is reached by kubeconfig is named after its context, and
          so are its report files.
        - New playbooks ``backup``, ``restore``, ``keyspace``, ``settings`` and ``certificates``.
        - Output is shorter, the stdout callback ``remedy.etcd.brief`` is new, and
          an unknown ``remedy_`` variable gets a warning.
        - Refusals on OpenShift, k3s, RKE2 and containers give the maker's command.
          Talos and two-node OpenShift are recognised.
        - The ``kubernetes`` library must be 30.1 or newer, and not 36.0.0.
        - The rulebook ``remedy.etcd.alerts`` answers Alertmanager's alerts, and ``remedy_metrics_dir``
          writes a Prometheus textfile.
        - defrag - leadership moves in a pause between writes, and stays where a measured
          stall is cheaper.
        - defrag - new strategies ``detour``, which keeps stock kubeadm's API working,
          and ``auto``.
        - diagnose - eleven more findings, for crashes and their causes. It says "ok"
          only for an etcd that is shown healthy.
        - member_info - with ``hashes`` it names a diverged member. kubespray's type
          ``docker`` is reported as ``kubespray``.
        - rejoin - replaces a diverged member under CORRUPT, and removes a dead one.
        - remediate - raises the quota with ``remedy_max_quota``.
        - snapshot - files in a folder carry their cluster and purpose in their names,
          and ``keep`` counts only their own kind. The module still counts files from
          1.0.0; the playbooks' safety snapshots never remove those.
        - snapshot - uses the host's ``etcdctl`` where there is one, which is faster.
        - status - shows the nearest certificate expiry and the last backup.
        - timing - the playbook pauses ``remedy_settle`` between members.
      release_summary: 'For emergencies: backups, a restore after lost quorum, corrupt
        and dead members, a full database, expired certificates, and the logs of a
        crash. Install ``requirements.txt`` again, since some features need new libraries.'
    fragments:
      - emergencies.yml
      - tls-reset.yml
    modules:
      - description: Bring a verified backup of etcd to the controller
        name: backup
        namespace: ''
      - description: List the certificates that etcd depends on, and when they expire
        name: certificate_info
        namespace: ''
      - description: Say what fills etcd's database, and who writes it
        name: keyspace_info
        namespace: ''
      - description: Remove a member from an etcd cluster
        name: member
        namespace: ''
      - description: Show, set or remove etcd's settings
        name: settings
        namespace: ''
    objects:
      role:
        - description: Bring a verified backup of each etcd cluster to the controller
          name: backup
          namespace: null
        - description: List etcd's certificates, and renew them on kubeadm
          name: certificates
          namespace: null
        - description: Say what fills etcd's database, and who writes it
          name: keyspace
          namespace: null
        - description: Bring back an etcd cluster that has lost quorum
          name: restore
          namespace: null
        - description: Show, set or remove etcd's settings
          name: settings
          namespace: null
    plugins:
      callback:
        - description: Print only progress, warnings, failures and the summary
          name: brief
          namespace: null
    release_date: '2026-12-30'
  2.0.0:
    changes:
      breaking_changes:
        - A path that looks like a URL or like ``host:/path`` is refused, in every
          option and variable. Release 1.1.0 took ``s3://bucket/x`` for the local
          folder ``s3:/bucket/x``. Move that folder, which holds your keys, and give
          its new path.
        - An inventory that is given with ``-i`` and is missing or empty is refused,
          where the roles acted on the controller's own etcd. To mean that one, leave
          ``-i`` out or give ``-e remedy_hosts=localhost``.
        - Every playbook and role but ``status``, ``diagnose`` and ``keyspace`` refuses
          an unknown ``remedy_`` variable that was given with ``-e`` or is close to
          a real name. It also refuses ``-e`` with a variable that narrows only another
          playbook, and ``-e remedy_cluster`` on several clusters. Before you upgrade
          a schedule, run its command once with ``--check``, and correct, rename or
          remove what the refusal names.
        - On k3s, ``auto`` refuses a defrag whose stall would cost a lease and so
          end the server, except under NOSPACE. Lengthen the leases as the refusal
          says, or set ``remedy_defrag_strategy=online``.
        - The ``defrag`` and ``remediate`` roles and playbooks default to the strategy
          ``auto``, which sends each apiserver to another member while its own is
          defragmented. That sets a firewall rule on the host for the time, and where
          no detour works and a lease is at risk, it stops the member instead. To
          keep the old behaviour, set ``remedy_defrag_strategy=online``. The ``defrag``
          module still defaults to ``online``.
        - Under ``--limit``, or with an inventory that lacks some hosts, ``auto``
          defragments the other members too, online. To work only on the play's hosts,
          set ``remedy_defrag_strategy`` to ``detour`` or ``drain``.
        - '``auto`` no longer drains a member unless a lease is at risk, and skips
          the detour where every past defrag took under a second. To always get one
          of them, set ``remedy_defrag_strategy`` to ``drain`` or ``detour``.'
        - backup - ``keep`` removes only what a newer backup is shown to hold. Encrypted
          backups of 1.1.0 show too little, so remove those yourself.
        - backup - fails when the cluster has lost its history. If you set a cluster
          up anew and keep its folder of backups, run the command that the failure
          prints, once. It sets ``remedy_backup_accept_history``.
        - backup - over a local connection or with only a kubeconfig, an encrypted
          backup is rehearsed in ``/dev/shm``. Give that the database's size plus
          130 MiB, or run on a member's host. Over a local connection, encryption
          needs Linux.
        - certificates - with ``remedy_renew``, Kubernetes' own certificates are renewed
          too when they are due, and the controller manager and the scheduler are
          then restarted. The run fails if one stays due because its CA's key is not
          on the node. Renew those where the key is.
        - defrag - by default, the pause after a member is three times its defrag,
          and at most 30 s. Set ``remedy_settle=30s``, or the module's ``settle``,
          to keep a fixed pause.
        - diagnose - ``summary`` and the terminal have only the verdict, its cause
          and one next command. Read the other evidence and remedies from ``findings``
          or in the report.
        - diagnose - a warning of etcd's that no rule knows is listed under ``errors``,
          and makes the verdict on files ``unknown`` in place of ``ok``. Each entry's
          ``level`` tells warnings from errors.
        - diagnose - needs the Python library ``webencodings`` on the controller,
          and ``prometheus-client`` for a live cluster. Install ``requirements.txt``
          again.
        - rejoin, member - refuse a member that has writes which the cluster lacks,
          as one does that ran as a cluster of its own. To go on, add ``remedy_discard_data_of=HOST``,
          or ``discard_data`` for the module.
        - restore - asks you to name the copy where survivors or backups hold different
          histories. It refuses a backup whose encryption key an apiserver lacks,
          unless ``remedy_allow_unreadable_secrets`` is set.
        - 'settings - flags that have no key in the member''s config file (``*-crl-file``,
          ``raft-*-timeout``, and others by version), and flags that etcd accepts
          and ignores, are refused. They never had an effect: take them out of your
          variables.'
        - settings - on kubeadm, ``feature-gates`` keeps ``InitialCorruptCheck=true``.
          To turn that off, name it with ``false``. If you set ``feature-gates`` with
          1.1.0, run the same command again to get the check back.
        - settings - on kubeadm, null for a flag that kubeadm itself writes, such
          as ``snapshot-count``, gives kubeadm's value, which the next upgrade would
          have brought back. To have etcd's default, set that value. Its certificate
          flags cannot be removed.
        - 'settings, timing - each member, the last one too, is watched for ``settle``
          after its restart, and for at least 10 s even with ``settle: 0``; in a role,
          that floor is for the first member of each etcd version. One that exits
          in that time or takes no write gets its old settings again, and the run
          stops. Allow for those 10 s with no pause, and for one more ``remedy_settle``
          in a playbook.'
        - snapshot - files with the names of release 1.0.0, which have no purpose
          and no mark, no longer count for ``max_age`` and ``keep``. They still open,
          but are never reused or pruned. Remove them yourself when you no longer
          need them.
        - timing - needs the Python library ``prometheus-client`` on the controller.
      bugfixes:
        - A cluster that is named after a host keeps that name, and so its reports'
          names, while the host is down.
        - A member is not stopped on a check that was made before a slow step, nor
          to undo a job while quorum may rest on it.
        - A member that is cut off from the others no longer gives the words that
          quorum is lost.
        - A member whose address is shared, or is answered by another member, is shown
          as not seen. It was shown as down, with that address as its endpoint.
        - A playbook that finds a member down, or held by an unfinished restore, prints
          the command that helps. It used to advise a restore or a rejoin without
          looking.
        - Talos renews its members' certificates by itself, but not its CA, and the
          advice now says so.
        - The leader's host has the last turn also when leadership moves during a
          run.
        - brief callback - uses the names for a task's result that ansible-core 2.19
          made public, where they exist.
        - certificates - no longer reports a year's validity while kubeadm's other
          certificates have expired, and no longer passes over a host whose own certificate
          keeps its member from being asked.
        - defrag - a detour carries thousands of connections. It ran out of descriptors
          at about 500, and then took no more connections while its rule stood.
        - defrag - a detour makes no nftables set, which could crash the older ``nft``
          of kube-proxy or Calico.
        - defrag - a detour reaches members whose names have only IPv6 addresses,
          and diverts both addresses of ``localhost``.
        - defrag - a past defrag of a much smaller database is no longer taken as
          the forecast.
        - defrag - where hosts take turns, the playbook compacts once, not on each
          host.
        - defrag, diagnose, leases - for the leases of k3s, the advice names its own
          settings, not a playbook that cannot tune them. A defrag's warning does
          the same for RKE2 and for operators.
        - diagnose - a remedy for an application's etcd no longer acts on the control
          plane's.
        - diagnose - no longer takes cancelled requests for an outage, a disarmed
          alarm for a standing one, or a kill for a symptom of slow requests, and
          exits 0 when some hosts are dead.
        - diagnose - of two log lines that differ in a word, such as ``alarm raised``
          and ``alarm disarmed``, the earlier was missed.
        - diagnose - where a member had restarted empty, the printed restore was refused
          once that member had taken its first write. The command now names the survivor.
        - rejoin - works after a restore to one member.
        - remediate - calls a finding gone only if it was measured again.
        - restore - a hole in a member's log is no longer taken for its end, and a
          write that is only in the log counts.
        - restore - a rollback is no longer answered by finishing an earlier restore.
        - restore - checks for quorum again before it stops a member, and also on
          hosts that ``--limit`` leaves out.
        - restore - finds a static pod's image in containerd also by a short name
          or by ``name:tag@digest``.
        - restore - leaves no old member ids in the data of etcd 3.4.
        - restore - the makers' steps in a refusal take a plain snapshot in the place
          where the tool reads it. The command for kubespray could wipe a host and
          then fail, and that for k3s and RKE2 could leave two clusters. Those for
          OpenShift and Talos lacked steps.
        - restore - when a run was killed before the switch and the cluster has got
          quorum since, the next run releases the members that were held, and removes
          the snapshot and the prepared data from the hosts.
        - restore, rejoin, storage - new folders, renames and copies are synced before
          the work goes on. A power cut could lose the snapshot that a restore had
          made from a survivor, or the old data that a rejoin had copied from a ramdisk.
        - settings - a config file gets each value in the type that this etcd reads.
          ``auto-compaction-retention=1`` kept etcd from starting. It now also gets
          the ``auto-compaction-mode`` without which etcd 3.4 and 3.5 would not compact.
        - settings - a setting that refuses every write, and so the lock, can be undone.
          So can one that keeps a member down.
        - settings - the summary no longer shows a value for "all" members when some
          were not read.
        - settings - values that etcd checks only as it starts, and a flag beside
          its experimental twin or feature gate, are refused before a member stops.
        - settings, backup, restore - etcd 3.4 on arm64 is given the ``ETCD_UNSUPPORTED_ARCH``
          that it needs to answer at all.
        - settings, timing - a member whose edited setting is overridden elsewhere
          is put back.
        - settings, timing - on a member that a restore has stopped, the error says
          so.
        - snapshot - ``keep`` follows the same rule as for backups. A file that cannot
          be read stays and is named in a warning, and a file that is dated in the
          future no longer keeps its place for ever.
        - snapshot - ``keep`` spares the last snapshot of a lost history also once
          the new revision is higher.
        - status - a learner that is down is named in the verdict. ``healthy`` is
          still about the voters.
        - status, diagnose, member_info - a member that is listed with a peer URL
          that is not its own is no longer called healthy.
        - storage - a move away from a ramdisk that a power cut has emptied is undone,
          and its partial copy is set aside. Every later run used to fail with the
          advice to run it again.
      major_changes:
        - Backups can be kept in a bucket, as ``s3://BUCKET/PREFIX``. That needs the
          Python library ``boto3`` on the controller.
        - The ``undelete`` playbook lists deleted Kubernetes objects and brings them
          back, from etcd's history, its log and backups, without a rollback. Objects
          that are encrypted with secretbox need the Python library ``PyNaCl`` on
          the controller.
        - The ``upgrade_check`` playbook and the ``upgrade_info`` module say whether
          etcd is ready for its next series, and give each blocker with its cure.
        - '``status``, ``diagnose``, ``backup``, ``restore``, ``rejoin`` and ``member``
          compare the data of every host and backup, and no longer trust ids, revisions
          or dates. Members that restarted empty give ``data_lost``, with the command
          that brings the data back.'
        - restore - ``remedy_restore_files`` puts each host's keys and configuration
          back before the data. Take a new backup, since those of release 1.1.0 lack
          kubelet's state.
      minor_changes:
        - Runs are quicker. All calls of a task share one command on the host, over
          its standard input, unless Ansible's pipelining is set to false. A host
          whose sudo wants a terminal still works.
        - The roles' tasks have other names. Only the task named Summary is meant
          to be read by programs.
        - The rulebook takes the label ``remedy_cluster``, since OpenShift refuses
          the external label ``cluster``. An alert that has only ``cluster`` is answered
          as before.
        - backup - is quicker, needs no room in the controller's ``local_tmp``, and
          warns when no host could restore it.
        - backup - pruning goes on after a restore or a replaced node, and the metric
          ``remedy_etcd_history_lost`` is new.
        - backup - the next run removes what a killed one left on a host, also when
          it has another destination.
        - certificates - lists and renews all of kubeadm's certificates, those in
          its kubeconfigs too, restarts what does not reload them, and adds names
          that a certificate lacks. ``status``, ``diagnose`` and the metrics count
          them in.
        - defrag - ``auto`` chooses for each member, so one host without nftables
          no longer costs the others their detour.
        - defrag - the option ``members`` narrows the work, and each entry of the
          result ``members`` has its ``strategy``.
        - diagnose - knows an error by its meaning, whichever program passes it on,
          and says when warnings are harmless.
        - diagnose - reports an unfinished restore as ``bad_restore``.
        - diagnose - returns the ``known_faults`` of the members' releases.
        - diagnose - the findings ``data_diverged``, ``learner_stuck``, ``auth_failed``
          and ``database_locked`` are new, and so are the results ``next``, ``changes``
          and each finding's ``is_over``.
        - diagnose, remediate, keyspace - 20 earlier reports stay beside the newest.
          ``remedy_report_keep`` sets the number.
        - k0s is recognised. ``status`` joins what its controllers see, and a refusal
          gives k0s's own commands.
        - keyspace - reads encrypted and compressed snapshots, and the newest of a
          folder of backups.
        - keyspace - writes a page and its JSON to ``remedy_report_dir``. Set that
          to an empty string for no files.
        - member_info - each member has ``serves_reads`` and ``hidden``.
        - rejoin - ``remedy_readdress_member`` makes the cluster follow a host's new
          address, and keeps the member's data.
        - remediate - under NOSPACE it first makes the cluster writable, and samples,
          reads logs and reports afterwards.
        - restore - ``remedy_restore_survivor`` also takes data that was set aside,
          and a member whose log is damaged.
        - restore - on OpenShift, k3s, RKE2 and kubespray with Docker, ``remedy_restore_node``
          leaves a backup on a node for the platform's own restore. On OpenShift,
          take a new backup first.
        - restore - takes a snapshot that is compressed with gzip.
        - restore - the new revision has 14 digits in place of 16, unless 1.1.0 has
          restored the cluster before.
        - settings - ``discovery``, ``discovery-proxy`` and ``proxy*`` may be removed.
        - status - each next step comes with its command, and a backup's age is given
          in a unit that fits it.
      release_summary: 'Defaults are safe: the defrag keeps the API up, secrets stay
        out of logs and temporary files, settings prove their effect, and the right
        copy of the data is told from the wrong one. New are undelete, backups in
        buckets, restores onto bare hosts, an upgrade check, and a diagnosis that
        fits a screen. Read the breaking changes before you upgrade.'
      security_fixes:
        - A private key that was given as a path or a recipient is refused, and no
          longer printed. Nor are the task's ``ETCDCTL_`` and proxy variables, or
          a secret that was given to a playbook with ``-e``.
        - With ``-vvv`` over SSH, the hosts' replies were printed, and with them etcd's
          environment file. Change the passwords in that file if you have shared such
          a log.
        - Without pipelining, a request with etcd's password is no longer written
          to a file on the controller.
        - backup, restore - a killed run no longer leaves a snapshot or keys in the
          clear in Ansible's ``local_tmp``. Remove what earlier releases left in ``~/.ansible/tmp/ansible-local-*``
          while no playbook runs.
        - settings - with a config file, ``*-allowed-cn``, ``*-allowed-hostname``,
          ``peer-skip-client-san-verification`` and ``socket-reuse-*`` were written
          where etcd ignores them, and reported as set. Run the same command again,
          which moves them to their sections. They then take effect, so check first
          that your certificates have those names.
    fragments:
      - abandoned-restore.yml
      - defrag.yml
      - diagnosis.yml
      - libraries.yml
      - named-survivor.yml
      - off-site.yml
      - planned-work.yml
      - platforms.yml
      - power-cuts.yml
      - quicker-runs.yml
      - secrets.yml
      - settings.yml
      - snapshot-retention.yml
      - status.yml
      - undelete.yml
      - which-copy.yml
    modules:
      - description: List the Kubernetes objects that were deleted, and how many can
          come back
        name: deletion_info
        namespace: ''
      - description: Bring back deleted Kubernetes objects, without a rollback
        name: undelete
        namespace: ''
      - description: Say whether etcd is ready for an upgrade, and what blocks it
        name: upgrade_info
        namespace: ''
    objects:
      role:
        - description: Bring back deleted Kubernetes objects, without a rollback
          name: undelete
          namespace: null
        - description: Say whether etcd is ready for an upgrade, and fail if it is
            not
          name: upgrade_check
          namespace: null
    release_date: '2027-01-02'
