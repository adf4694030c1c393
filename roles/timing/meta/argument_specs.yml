---
argument_specs:
  main:
    short_description: Show or set etcd's heartbeat interval and election timeout
    description:
      - Without a profile or a value, it only shows each member's timing and suggests one.
      - It also takes the connection, snapshot and consent variables of the C(remedy.etcd.cluster) role.
    options:
      remedy_timing_profile:
        description: V(standard) is 100 and 1000 ms. V(slower) is 500 and 2500 ms.
        type: str
        choices: [standard, slower]
      remedy_heartbeat_interval:
        description: The heartbeat interval, like V(250ms).
        type: str
      remedy_election_timeout:
        description: The election timeout, like V(2500ms).
        type: str
