---
requires_ansible: ">=2.16.0"
action_groups:
  etcd:
    - _locate
    - _rejoin
    - data_dir
    - defrag
    - disk_benchmark
    - leader
    - machine_config
    - member_info
    - snapshot
