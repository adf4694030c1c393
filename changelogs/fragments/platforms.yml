---
breaking_changes:
  - >-
    Every playbook and role but ``status``, ``diagnose`` and ``keyspace`` refuses an unknown ``remedy_`` variable that was
    given with ``-e`` or is close to a real name. It also refuses ``-e`` with a variable that narrows only another playbook,
    and ``-e remedy_cluster`` on several clusters. Before you upgrade a schedule, run its command once with ``--check``, and
    correct, rename or remove what the refusal names.
minor_changes:
  - k0s is recognised. ``status`` joins what its controllers see, and a refusal gives k0s's own commands.
  - member_info - each member has ``serves_reads`` and ``hidden``.
  - >-
    The rulebook takes the label ``remedy_cluster``, since OpenShift refuses the external label ``cluster``. An alert that
    has only ``cluster`` is answered as before.
bugfixes:
  - >-
    A member whose address is shared, or is answered by another member, is shown as not seen. It was shown as down, with
    that address as its endpoint.
  - >-
    restore - the makers' steps in a refusal take a plain snapshot in the place where the tool reads it. The command for
    kubespray could wipe a host and then fail, and that for k3s and RKE2 could leave two clusters. Those for OpenShift and
    Talos lacked steps.
  - Talos renews its members' certificates by itself, but not its CA, and the advice now says so.
