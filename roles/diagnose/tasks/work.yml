---
# A log that cannot be read is listed as unknown, and stops nothing.
- name: Read this member's recent log
  remedy.etcd._logs:
    request: "{{ _remedy_located.discovery | remedy.etcd._log_request(_remedy_vars.since) }}"
  when: _remedy_place.hosts | length > 1 and _remedy_located.discovery | default(none) is not none
  register: _remedy_log
  no_log: true
  failed_when: false
  ignore_unreachable: true

- name: Diagnose
  remedy.etcd.diagnose:
    paths: "{{ _remedy_vars.paths | default(omit) }}"
    sample: "{{ _remedy_vars.sample }}"
    since: "{{ _remedy_vars.since }}"
    backup_dest: "{{ _remedy_vars.backup_dest | default(omit) }}"
    rules: "{{ _remedy_vars.diagnose_rules }}"
    # What the defrag role would skip is not called fragmented.
    thresholds: >-
      {{ {'unused_percent': _remedy_vars.min_unused_percent, 'min_db_size': _remedy_vars.min_db_size}
         | combine(_remedy_vars.thresholds) }}
    hosts: "{{ omit if _remedy_located.key is defined else _remedy_place | remedy.etcd._gathered(hostvars) }}"
    before: "{{ _remedy_before | default(omit, true) }}"
    report: "{{ _remedy_vars.report_dir | remedy.etcd._report_files(_remedy_role ~ '-' ~ _remedy_place.cluster) }}"
  when: _remedy_place.coordinates
  register: remedy_diagnosis
