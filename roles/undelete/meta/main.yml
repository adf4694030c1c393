---
galaxy_info:
  author: The remedy.etcd maintainers
  description: Bring back deleted Kubernetes objects, without a rollback.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
