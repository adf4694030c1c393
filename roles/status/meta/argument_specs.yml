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
