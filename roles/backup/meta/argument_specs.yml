---
argument_specs:
  main:
    short_description: Keep a verified backup of each etcd cluster on the controller or in a bucket
    version_added: 1.1.0
    description:
      - It also takes the connection variables of the C(remedy.etcd.cluster) role.
    options:
      remedy_backup_dest:
        description: A folder on the controller, or C(s3://BUCKET/PREFIX). Several clusters may share it.
        type: str
        required: true
      remedy_backup_keep:
        description: How many backups of each cluster to keep. By default, all.
        type: int
      remedy_backup_max_age:
        description: Take no backup of a cluster whose newest is younger than this.
        type: str
      remedy_backup_rehearse:
        description: Restore the snapshot into a scratch etcd, and compare its key hash with the member's.
        type: bool
        default: false
      remedy_backup_recipients:
        description: Public keys, of age or of SSH, to encrypt the backup to.
        type: list
        elements: str
      remedy_backup_allow_unencrypted:
        description: Consent to a backup without C(remedy_backup_recipients) in a bucket.
        type: bool
        default: false
        version_added: 2.0.0
      remedy_backup_staging_dir:
        description: A folder on the hosts where files wait for their transfer.
        type: str
        default: /var/tmp
      remedy_backup_accept_history:
        description: The name of a backup that failed for a lost history. It accepts that loss, and no later one.
        type: str
        version_added: 2.0.0
