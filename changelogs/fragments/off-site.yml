---
major_changes:
  - Backups can be kept in a bucket, as ``s3://BUCKET/PREFIX``. That needs the Python library ``boto3`` on the controller.
  - restore - ``remedy_restore_files`` puts each host's keys and configuration back before the data. Take a new backup,
    since those of release 1.1.0 lack kubelet's state.
minor_changes:
  - restore - on OpenShift, k3s, RKE2 and kubespray with Docker, ``remedy_restore_node`` leaves a backup on a node for the
    platform's own restore. On OpenShift, take a new backup first.
  - backup - is quicker, needs no room in the controller's ``local_tmp``, and warns when no host could restore it.
  - keyspace - reads encrypted and compressed snapshots, and the newest of a folder of backups.
