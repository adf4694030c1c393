---
remedy_defrag_strategy: auto
remedy_min_unused_percent: 45
remedy_min_db_size: 100MiB
remedy_move_leader: true
remedy_compact: false
remedy_disarm: true
remedy_on_lease_risk: warn
