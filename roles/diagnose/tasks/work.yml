---
# A log that cannot be read is listed as unknown, and stops nothing.
- name: Read this member's recent log
  remedy.etcd._evidence:
    request: "{{ _remedy_located.discovery | remedy.etcd._log_request(remedy_since) | to_json | string }}"
  when: _remedy_place.hosts | length > 1 and _remedy_located.discovery | default(none) is not none
  register: _remedy_log
  no_log: true
  failed_when: false
  ignore_unreachable: true

- name: Diagnose
  remedy.etcd.diagnose:
    hosts: "{{ _remedy_place | remedy.etcd._gathered(hostvars) }}"
    before: "{{ _remedy_before | default(omit, true) if _remedy_role == 'remediate' else omit }}"
    report: "{{ remedy_report_dir | remedy.etcd._report_files(_remedy_role ~ '-' ~ _remedy_place.cluster) }}"
  module_defaults:
    remedy.etcd.diagnose: "{{ _remedy_diagnose_options }}"
  when: _remedy_place.coordinates
  register: remedy_diagnosis
