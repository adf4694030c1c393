---
argument_specs:
  main:
    short_description: Snapshot and defragment each etcd cluster that needs it
    description:
      - It also takes the connection, snapshot, pause and consent variables of the C(remedy.etcd.cluster) role.
    options:
      remedy_defrag_strategy:
        description:
          - V(online) defragments running members. V(detour) does too, with each one's apiserver sent to another member.
          - V(drain) stops each member for it.
          - V(auto) gives each member a detour where it can, and drains only to spare a lease. The default since 2.0.0.
        type: str
        choices: [online, detour, drain, auto]
        default: auto
      remedy_min_unused_percent:
        description: The unused share from which a member is due.
        type: float
        default: 45
      remedy_min_db_size:
        description: Smaller databases are left alone.
        type: str
        default: 100MiB
      remedy_rule:
        description: A JMESPath expression on a member, in place of the two thresholds.
        type: str
      remedy_defrag_timeout:
        description: How long to wait for one member's reply. By default it is scaled to size.
        type: str
      remedy_move_leader:
        description: Move leadership to a finished member before the leader's turn.
        type: bool
        default: true
      remedy_compact:
        description: Consent to discard all history first.
        type: bool
        default: false
      remedy_disarm:
        description: Clear NOSPACE once every member is under its quota.
        type: bool
        default: true
      remedy_on_lease_risk:
        description: What to do when the forecast stall is longer than a leader-election lease tolerates.
        type: str
        choices: [warn, refuse, ignore]
        default: warn
