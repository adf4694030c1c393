---
requires_ansible: ">=2.16.0"
action_groups:
  etcd:
    - _locate
    - _locate_node
    - _rejoin
    - data_dir
    - defrag
    - disk_benchmark
    - leader
    - leader_election
    - lease_info
    - machine_config
    - member_info
    - snapshot
    - timing
