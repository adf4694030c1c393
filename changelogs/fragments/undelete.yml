---
major_changes:
  - The ``undelete`` playbook lists deleted Kubernetes objects and brings them back, from etcd's history, its log and
    backups, without a rollback. Objects that are encrypted with secretbox need the Python library ``PyNaCl`` on the controller.
