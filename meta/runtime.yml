---
requires_ansible: ">=2.16.0"
action_groups:
  etcd:
    - _locate
    - defrag
    - diagnose
    - leader
    - member_info
    - snapshot
