---
_remedy_timing_options:
  profile: "{{ remedy_timing_profile | default(omit) }}"
  heartbeat_interval: "{{ remedy_heartbeat_interval | default(omit) }}"
  election_timeout: "{{ remedy_election_timeout | default(omit) }}"
  wait_timeout: "{{ remedy_wait_timeout }}"
  allow_downtime: "{{ remedy_allow_downtime }}"
# With no member's host at hand, the coordinator works alone, as on OpenShift.
_remedy_timing_rolls: "{{ _remedy_place.order | length > 0 }}"
_remedy_timing_plans: "{{ _remedy_place | remedy.etcd._results(hostvars, '_remedy_timing_plan') }}"
_remedy_timing_due: "{{ _remedy_timing_plans | select('changed') | list | length > 0 }}"
