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
