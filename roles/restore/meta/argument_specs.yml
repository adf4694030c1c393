---
argument_specs:
  main:
    short_description: Bring back an etcd cluster that has lost quorum
    version_added: 1.1.0
    description:
      - All hosts of the play that have etcd and can be reached become one new cluster.
      - It also takes the connection variables and C(remedy_wait_timeout) of the C(remedy.etcd.cluster) role.
    options:
      remedy_restore_from:
        description:
          - C(survivors), or a backup, a folder of backups or a snapshot file, on the controller or as C(s3://BUCKET/KEY).
        type: str
        default: ""
      remedy_restore_identity:
        description: The age identity file, on the controller, that opens an encrypted backup.
        type: str
        default: ""
      remedy_restore_files:
        description: First put each host's keys and configuration back from the backup, as after a reinstallation.
        type: bool
        default: false
        version_added: 2.0.0
      remedy_restore_node:
        description:
          - On OpenShift, k3s, RKE2 and kubespray with Docker, the host that gets the backup, decrypted and laid out
            for the platform's own restore.
        type: str
        default: ""
        version_added: 2.0.0
      remedy_restore_survivor:
        description:
          - With C(survivors), the host or member to rebuild from. By default it is the one with the newest log.
          - C(HOST:PATH) names data that an earlier restore or rejoin set aside on that host.
        type: str
        default: ""
      remedy_allow_data_loss:
        description: Consent to the restore. Check mode shows what would be lost.
        type: bool
        default: false
      remedy_allow_rollback:
        description: Further consent to replace the data of a cluster that has quorum.
        type: bool
        default: false
      remedy_allow_other_cluster:
        description: Further consent to use a backup or snapshot that does not seem to be of this cluster.
        type: bool
        default: false
      remedy_allow_unreadable_secrets:
        description: Further consent to restore objects that are encrypted with a key which an apiserver lacks.
        type: bool
        default: false
        version_added: 2.0.0
