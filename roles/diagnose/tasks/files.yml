---
- name: Read the files on the controller  # noqa: run-once[task]
  run_once: true
  module_defaults:
    remedy.etcd.diagnose: "{{ _remedy_diagnose_options }}"
  block:
    - name: Diagnose
      remedy.etcd.diagnose:
        report: "{{ remedy_report_dir | remedy.etcd._report_files('diagnose-files') }}"
      register: remedy_diagnosis

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ remedy_diagnosis | remedy.etcd._diagnosis_lines }}"
