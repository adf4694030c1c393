---
galaxy_info:
  author: The remedy.etcd maintainers
  description: Measure the disks of each etcd cluster, or move its data.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
