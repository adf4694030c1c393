---
_remedy_defrag_options:
  strategy: "{{ remedy_defrag_strategy }}"
  min_unused_percent: "{{ remedy_min_unused_percent }}"
  min_db_size: "{{ remedy_min_db_size }}"
  rule: "{{ remedy_rule | default(omit, true) }}"
  settle: "{{ remedy_settle }}"
  defrag_timeout: "{{ remedy_defrag_timeout | default(omit, true) }}"
  wait_timeout: "{{ remedy_wait_timeout }}"
  move_leader: "{{ remedy_move_leader }}"
  compact: "{{ remedy_compact }}"
  disarm: "{{ remedy_disarm }}"
  allow_downtime: "{{ remedy_allow_downtime }}"
  on_lease_risk: "{{ remedy_on_lease_risk }}"
  hosts: "{{ _remedy_place.discoveries }}"
# With no member's host at hand, the coordinator runs the drain, and is told why that cannot work.
_remedy_defrag_rolls: "{{ remedy_defrag_strategy == 'drain' and _remedy_place.order | length > 0 }}"
_remedy_defrag_plans: "{{ _remedy_place | remedy.etcd._results(hostvars, '_remedy_defrag_plan') }}"
_remedy_defrag_due: "{{ _remedy_defrag_plans | select('changed') | list | length > 0 }}"
