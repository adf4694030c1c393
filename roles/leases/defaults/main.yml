---
remedy_leases_apply: false
remedy_leases_stall: 30s
remedy_leases_namespaces: []
