---
argument_specs:
  main:
    short_description: Show the members of each etcd cluster
    description:
      - Changes nothing. It also takes the connection variables of the C(remedy.etcd.cluster) role.
    options:
      remedy_status_require_healthy:
        description: Fail, after the table, for a cluster that is not healthy.
        type: bool
        default: false
      remedy_hashes:
        description: Also compare the members' data, and name a member that differs from the majority.
        type: bool
        default: false
        version_added: 1.1.0
      remedy_backup_dest:
        description: The folder of backups on the controller, or C(s3://BUCKET/PREFIX), to show the age of the last one.
        type: str
        version_added: 1.1.0
