---
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      lab_file: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/lab.json"
      lab: "{{ lookup('ansible.builtin.file', lab_file) | from_json }}"
      remedy_endpoints: "{{ lab.remedy_endpoints }}"
      remedy_ca_cert: "{{ lab.remedy_ca_cert }}"
      remedy_client_cert: "{{ lab.remedy_client_cert }}"
      remedy_client_key: "{{ lab.remedy_client_key }}"
      remedy_snapshot_dest: "{{ lab.remedy_snapshot_dest }}"
      remedy_min_db_size: 1MB
      remedy_settle: 0s
      remedy_sample: 1s
      remedy_report_dir: ""
