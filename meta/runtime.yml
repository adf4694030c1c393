---
requires_ansible: ">=2.16.0"
action_groups:
  etcd:
    - defrag
    - leader
    - member_info
    - snapshot
