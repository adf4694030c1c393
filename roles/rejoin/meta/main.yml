---
galaxy_info:
  author: The remedy.etcd maintainers
  description: Replace an etcd member that has lost its data.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
