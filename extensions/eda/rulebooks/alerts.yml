---
- name: Answer etcd's alerts
  hosts: all
  sources:
    - eda.builtin.webhook:
        host: "{{ REMEDY_LISTEN_ADDRESS | default('127.0.0.1') }}"
        port: "{{ REMEDY_LISTEN_PORT | default(5000) }}"
        # `string` fails on a missing token, so that it does not start. An empty one matches no request.
        token: "{{ REMEDY_ALERT_TOKEN | string }}"
      filters:
        - eda.builtin.event_splitter:
            splitter_key: payload.alerts
  rules:
    - name: Remediate or diagnose each alerted cluster
      condition: >-
        event.status == "firing" and event.labels.alertname is defined
        and (event.labels.remedy_cluster is defined or event.labels.cluster is defined)
      # Gather a storm into one run.
      throttle:
        once_after: 10 seconds
        group_by_attributes: [event.labels.remedy_cluster, event.labels.cluster, event.labels.alertname]
      action:
        run_playbook:
          name: remedy.etcd._alerts

    - name: Say why an alert was passed over
      condition: >-
        event.status == "firing" and event.labels.remedy_cluster is not defined and event.labels.cluster is not defined
      action:
        debug:
          msg: >-
            An alert has no label "cluster" or "remedy_cluster", so nothing was run.
            Add remedy_cluster to Prometheus's external_labels.
