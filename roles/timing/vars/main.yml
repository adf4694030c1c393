---
_remedy_timing_options:
  profile: "{{ _remedy_vars.timing_profile | default(omit) }}"
  heartbeat_interval: "{{ _remedy_vars.heartbeat_interval | default(omit) }}"
  election_timeout: "{{ _remedy_vars.election_timeout | default(omit) }}"
  # The pause is part of the proof, so the last member has one too.
  settle: "{{ _remedy_vars.settle }}"
  wait_timeout: "{{ _remedy_vars.wait_timeout }}"
  allow_downtime: "{{ _remedy_vars.allow_downtime }}"
