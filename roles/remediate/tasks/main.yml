---
- name: Remediate each cluster
  block:
    - name: Run the operation
      ansible.builtin.include_role:
        name: remedy.etcd.cluster
        rolespec_validate: false
      vars:
        _remedy_role: remediate
  always:
    - name: Keep the diagnosis
      ansible.builtin.set_fact:
        remedy_diagnosis: "{{ _remedy_run.diagnoses[inventory_hostname] | default({'skipped': true}) }}"
