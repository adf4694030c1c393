---
remedy_compact: false
remedy_tune_leases: false
