---
_remedy_connection:
  endpoints: "{{ remedy_endpoints | default(omit, true) }}"
  ca_cert: "{{ remedy_ca_cert | default(omit, true) }}"
  client_cert: "{{ remedy_client_cert | default(omit, true) }}"
  client_key: "{{ remedy_client_key | default(omit, true) }}"
  validate_certs: "{{ remedy_validate_certs | default(omit) }}"
  username: "{{ remedy_username | default(omit, true) }}"
  password: "{{ remedy_password | default(omit, true) }}"
  timeout: "{{ remedy_timeout | default(omit, true) }}"
  kubeconfig: "{{ remedy_kubeconfig | default(omit, true) }}"
  context: "{{ remedy_context | default(omit, true) }}"
  route: "{{ remedy_route | default(omit, true) }}"
# Set by a role that has work to do even where no member answers.
_remedy_works_in_outage: "{{ _remedy_expects_outage | default(false) }}"
_remedy_unharmed: "{{ _remedy_place | remedy.etcd._unharmed(hostvars, ansible_play_batch) }}"
_remedy_coordinates: "{{ _remedy_place.coordinates | default(false) and _remedy_unharmed }}"
