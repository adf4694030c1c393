---
_remedy_connection:
  endpoints: "{{ remedy_endpoints | default('') }}"
  ca_cert: "{{ remedy_ca_cert | default('') }}"
  client_cert: "{{ remedy_client_cert | default('') }}"
  client_key: "{{ remedy_client_key | default('') }}"
  validate_certs: "{{ remedy_validate_certs | default('') }}"
  username: "{{ remedy_username | default('') }}"
  password: "{{ remedy_password | default('') }}"
  timeout: "{{ remedy_timeout | default('') }}"
  kubeconfig: "{{ remedy_kubeconfig | default('') }}"
  context: "{{ remedy_context | default('') }}"
  route: "{{ remedy_route | default('') }}"
# The remedy_ variables as the validator converted them. Tasks read these, so that both agree on what a value means.
_remedy_vars: "{{ _remedy_located.variables }}"
_remedy_place: "{{ _remedy_places[inventory_hostname] }}"
# No host of this cluster has failed, refused or dropped out.
_remedy_proceeds: "{{ _remedy_place | remedy.etcd._proceeds(hostvars, ansible_play_batch) }}"
_remedy_coordinates: "{{ _remedy_place.coordinates | default(false) and _remedy_proceeds }}"
# With no member's host in the play, the coordinator works alone, through an operator, or is told why it cannot.
_remedy_turns: "{{ (_remedy_per_member | default(false) and _remedy_place.order) or [_remedy_place.coordinator] }}"
_remedy_has_turn: "{{ inventory_hostname in _remedy_turns }}"
# The pause lets one member settle before the next, so none follows the last.
_remedy_settle: "{{ '0' if inventory_hostname == _remedy_turns[-1] else _remedy_vars.settle }}"
_remedy_due: "{{ _remedy_place | remedy.etcd._results(hostvars, '_remedy_plan') | select('changed') | list != [] }}"
