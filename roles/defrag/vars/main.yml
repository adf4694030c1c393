---
_remedy_defrag_takes_turns: >-
  {{ _remedy_place | remedy.etcd._results(hostvars, '_remedy_plan')
     | remedy.etcd._takes_turns(_remedy_vars.defrag_strategy) }}
_remedy_defrag_members: >-
  {{ _remedy_place | remedy.etcd._defrag_share(hostvars, inventory_hostname, _remedy_turns)
     if _remedy_vars.defrag_strategy == 'auto' else [] }}
_remedy_defrag_options:
  strategy: "{{ _remedy_vars.defrag_strategy }}"
  min_unused_percent: "{{ _remedy_vars.min_unused_percent }}"
  min_db_size: "{{ _remedy_vars.min_db_size }}"
  rule: "{{ _remedy_vars.rule | default('') }}"
  settle: "{{ _remedy_vars.settle }}"
  defrag_timeout: "{{ _remedy_vars.defrag_timeout | default('') }}"
  wait_timeout: "{{ _remedy_vars.wait_timeout }}"
  move_leader: "{{ _remedy_vars.move_leader }}"
  compact: "{{ _remedy_vars.compact }}"
  disarm: "{{ _remedy_vars.disarm }}"
  allow_downtime: "{{ _remedy_vars.allow_downtime }}"
  on_lease_risk: "{{ _remedy_vars.on_lease_risk }}"
  hosts: "{{ _remedy_place.discoveries }}"
