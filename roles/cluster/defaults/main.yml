---
remedy_wait_timeout: 10m
remedy_settle: 30s
remedy_allow_downtime: false
remedy_snapshot: true
remedy_snapshot_dest: "~/etcd-snapshots/{{ inventory_hostname }}/"
remedy_snapshot_keep: 3
