---
_remedy_diagnose_options:
  paths: "{{ remedy_paths | default(omit) }}"
  sample: "{{ remedy_sample }}"
  since: "{{ remedy_since }}"
  rules: "{{ remedy_diagnose_rules }}"
  # What the defrag role would skip is not called fragmented.
  thresholds: >-
    {{ {'unused_percent': remedy_min_unused_percent | default(45),
        'min_db_size': remedy_min_db_size | default('100MiB')} | combine(remedy_thresholds) }}
_remedy_files_only: >-
  {{ remedy_paths is defined and not (remedy_endpoints | default('') or remedy_kubeconfig | default('')) }}
