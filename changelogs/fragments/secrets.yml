---
security_fixes:
  - >-
    With ``-vvv`` over SSH, the hosts' replies were printed, and with them etcd's environment file. Change the passwords in
    that file if you have shared such a log.
  - >-
    A private key that was given as a path or a recipient is refused, and no longer printed. Nor are the task's
    ``ETCDCTL_`` and proxy variables, or a secret that was given to a playbook with ``-e``.
  - >-
    backup, restore - a killed run no longer leaves a snapshot or keys in the clear in Ansible's ``local_tmp``. Remove what
    earlier releases left in ``~/.ansible/tmp/ansible-local-*`` while no playbook runs.
  - Without pipelining, a request with etcd's password is no longer written to a file on the controller.
breaking_changes:
  - >-
    A path that looks like a URL or like ``host:/path`` is refused, in every option and variable. Release 1.1.0 took
    ``s3://bucket/x`` for the local folder ``s3:/bucket/x``. Move that folder, which holds your keys, and give its new path.
  - >-
    backup - over a local connection or with only a kubeconfig, an encrypted backup is rehearsed in ``/dev/shm``. Give that
    the database's size plus 130 MiB, or run on a member's host. Over a local connection, encryption needs Linux.
minor_changes:
  - backup - the next run removes what a killed one left on a host, also when it has another destination.
  - restore - takes a snapshot that is compressed with gzip.
bugfixes:
  - brief callback - uses the names for a task's result that ansible-core 2.19 made public, where they exist.
