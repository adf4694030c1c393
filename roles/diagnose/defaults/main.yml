---
remedy_report_dir: ~/etcd-reports
remedy_sample: 10s
remedy_since: 15m
remedy_thresholds: {}
remedy_diagnose_rules: []
