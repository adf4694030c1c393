---
argument_specs:
  main:
    short_description: Replace an etcd member that has lost its data
    description:
      - It also takes the connection variables and C(remedy_wait_timeout) of the C(remedy.etcd.cluster) role.
    options:
      remedy_replace_member:
        description: The member's inventory host, or its name in etcd. Naming it is the consent to replace it.
        type: str
        default: ""
