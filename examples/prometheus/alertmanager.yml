---
# Add the route and the receiver to your own configuration.
route:
  receiver: people
  routes:
    - receiver: remedy-etcd
      matchers: ['alertname =~ "etcd.*"']
      group_by: [remedy_cluster, cluster]
      group_wait: 10s
      # An alert that still fires causes another run after this time.
      repeat_interval: 4h
      # People hear of it too.
      continue: true
    - receiver: people
receivers:
  - name: people
  - name: remedy-etcd
    webhook_configs:
      - url: http://127.0.0.1:5000/alerts
        send_resolved: false
        http_config:
          authorization:
            credentials_file: /etc/alertmanager/remedy-etcd-token
