---
galaxy_info:
  author: The remedy.etcd maintainers
  description: Audit leader-election leases, and tune them on request.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
