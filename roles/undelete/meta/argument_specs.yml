---
argument_specs:
  main:
    short_description: Bring back deleted Kubernetes objects, without a rollback
    version_added: 2.0.0
    description:
      - It also takes the connection variables of the C(remedy.etcd.cluster) role.
    options:
      remedy_undelete:
        description:
          - What to bring back, each as C(RESOURCE/NAME) or C(RESOURCE/NAMESPACE/NAME). NAME may be C(*).
          - Without it, the role lists what was deleted.
        type: list
        elements: str
      remedy_undelete_dest:
        description: A new or empty folder on the controller. Manifests are written there, and nothing is created.
        type: str
      remedy_undelete_since:
        description: Only deletions from this time on, like C(2026-03-01T14:05:00Z), or an age like C(2h).
        type: str
      remedy_undelete_before:
        description: Only deletions before this time, as for an object that was deleted twice.
        type: str
      remedy_undelete_sources:
        description: Where to look. By default, in all three.
        type: list
        elements: str
        choices: [history, log, backups]
      remedy_undelete_encryption_config:
        description: An EncryptionConfiguration on the controller, where neither the host nor a backup has the key.
        type: str
      remedy_backup_dest:
        description: A folder of backups on the controller, C(s3://BUCKET/PREFIX), one backup, or a snapshot file.
        type: str
      remedy_restore_identity:
        description: The age identity file, on the controller, that opens encrypted backups.
        type: str
        default: ""
      remedy_top:
        description: How many deletions are listed.
        type: int
        default: 10
      remedy_key_prefixes:
        description: Where Kubernetes keeps its objects, if the apiserver has its own C(--etcd-prefix).
        type: list
        elements: str
      remedy_scratch_dir:
        description: A folder on the host for the temporary snapshot, in place of C(/dev/shm) or C(/var/tmp).
        type: str
