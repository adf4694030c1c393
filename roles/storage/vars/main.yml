---
_remedy_storage_moves: "{{ remedy_backing is defined }}"
_remedy_storage_options:
  backing: "{{ remedy_backing | default(omit) }}"
  device: "{{ remedy_device | default(omit, true) }}"
  format: "{{ remedy_format }}"
  allow_slow_device: "{{ remedy_allow_slow_device }}"
  size: "{{ remedy_ramdisk_size | default(omit, true) }}"
  allow_data_loss: "{{ remedy_allow_data_loss }}"
  allow_downtime: "{{ remedy_allow_downtime }}"
  wait_timeout: "{{ remedy_wait_timeout }}"
_remedy_storage_plans: "{{ _remedy_place | remedy.etcd._results(hostvars, '_remedy_storage_plan') }}"
_remedy_storage_results: "{{ _remedy_place | remedy.etcd._results(hostvars, '_remedy_storage') }}"
_remedy_storage_due: "{{ _remedy_storage_plans | select('changed') | list | length > 0 }}"
