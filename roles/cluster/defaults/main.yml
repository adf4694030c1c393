---
remedy_allow_downtime: false
remedy_snapshot: true
remedy_snapshot_keep: 3
