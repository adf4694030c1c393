---
requires_ansible: ">=2.16.0"
action_groups:
  etcd:
    - _locate
    - _locate_node
    - defrag
    - diagnose
    - leader
    - leader_election
    - lease_info
    - member_info
    - snapshot
    - timing
