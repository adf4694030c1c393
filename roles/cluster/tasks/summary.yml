---
- name: Summary  # noqa: run-once[task]
  remedy.etcd._summary:
  run_once: true
