---
breaking_changes:
  - >-
    The ``defrag`` and ``remediate`` roles and playbooks default to the strategy ``auto``, which sends each apiserver to
    another member while its own is defragmented. That sets a firewall rule on the host for the time, and where no
    detour works and a lease is at risk, it stops the member instead. To keep the old behaviour, set
    ``remedy_defrag_strategy=online``. The ``defrag`` module still defaults to ``online``.
  - >-
    On k3s, ``auto`` refuses a defrag whose stall would cost a lease and so end the server, except under NOSPACE.
    Lengthen the leases as the refusal says, or set ``remedy_defrag_strategy=online``.
  - >-
    ``auto`` no longer drains a member unless a lease is at risk, and skips the detour where every past defrag took under
    a second. To always get one of them, set ``remedy_defrag_strategy`` to ``drain`` or ``detour``.
  - >-
    Under ``--limit``, or with an inventory that lacks some hosts, ``auto`` defragments the other members too, online.
    To work only on the play's hosts, set ``remedy_defrag_strategy`` to ``detour`` or ``drain``.
minor_changes:
  - defrag - the option ``members`` narrows the work, and each entry of the result ``members`` has its ``strategy``.
  - defrag - ``auto`` chooses for each member, so one host without nftables no longer costs the others their detour.
bugfixes:
  - defrag - a detour makes no nftables set, which could crash the older ``nft`` of kube-proxy or Calico.
  - >-
    defrag - a detour carries thousands of connections. It ran out of descriptors at about 500, and then took no more
    connections while its rule stood.
  - defrag - a detour reaches members whose names have only IPv6 addresses, and diverts both addresses of ``localhost``.
  - defrag - a past defrag of a much smaller database is no longer taken as the forecast.
  - defrag - where hosts take turns, the playbook compacts once, not on each host.
  - >-
    defrag, diagnose, leases - for the leases of k3s, the advice names its own settings, not a playbook that cannot tune
    them. A defrag's warning does the same for RKE2 and for operators.
