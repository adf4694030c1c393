---
galaxy_info:
  author: The remedy.etcd maintainers
  description: Diagnose each etcd cluster and treat what is safe to treat.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
