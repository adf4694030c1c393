---
groups:
  - name: remedy.etcd
    rules:
      - record: cluster:remedy_etcd_backup_age:seconds
        expr: time() - max by (cluster) (remedy_etcd_last_backup_timestamp_seconds)

      - record: cluster:remedy_etcd_rehearsal_age:seconds
        expr: time() - max by (cluster) (remedy_etcd_last_rehearsal_timestamp_seconds)

      - record: cluster:remedy_etcd_certificate_left:days
        expr: (min by (cluster) (remedy_etcd_certificate_expiry_timestamp_seconds) - time()) / 86400

      - alert: RemedyEtcdRemediateFailed
        expr: max by (cluster) (remedy_etcd_last_run_success{playbook="remediate"}) == 0
        labels:
          severity: warning
        annotations:
          summary: The last remediate of {{ $labels.cluster }} failed. Run remedy.etcd.diagnose.

      # The second part is for a cluster whose backups have all failed.
      - alert: RemedyEtcdBackupStale
        expr: >-
          cluster:remedy_etcd_backup_age:seconds > 26 * 3600
          or (max by (cluster) (remedy_etcd_last_run_success{playbook="backup"})
          unless cluster:remedy_etcd_backup_age:seconds)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: etcd of {{ $labels.cluster }} has no backup from the last 26 hours. Run remedy.etcd.backup.

      - alert: RemedyEtcdHistoryLost
        expr: max by (cluster) (remedy_etcd_history_lost) == 1
        labels:
          severity: critical
        annotations:
          summary: etcd of {{ $labels.cluster }} has lost data that a backup or a host has. Run remedy.etcd.diagnose.

      - alert: RemedyEtcdCertificateExpiring
        expr: cluster:remedy_etcd_certificate_left:days < 30
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: An etcd certificate of {{ $labels.cluster }} has under 30 days left. Run remedy.etcd.certificates.

      - alert: RemedyEtcdCertificateExpiring
        expr: cluster:remedy_etcd_certificate_left:days < 7
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: An etcd certificate of {{ $labels.cluster }} has under 7 days left. Run remedy.etcd.certificates.
