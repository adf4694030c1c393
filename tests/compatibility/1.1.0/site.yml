---
# Written against release 1.1.0, and never to be changed. `scratch` is an empty folder on the controller.
# Run it, and then run it with --check for the last play.
- name: Use the modules and their results
  hosts: etcd[0]
  become: true
  gather_facts: false
  module_defaults:
    group/remedy.etcd.etcd: {timeout: 10s}
  tasks:
    - name: Leave this to the real run
      ansible.builtin.meta: end_play
      when: ansible_check_mode

    - name: Take a backup
      remedy.etcd.backup: &backup
        dest: "{{ scratch }}/backups"
        keep: 14
        max_age: 23h
        rehearse: true
        staging_dir: /var/tmp
      register: backup

    - name: Reuse it
      remedy.etcd.backup: *backup
      register: again

    - name: Plan a snapshot with a purpose
      remedy.etcd.snapshot: {dest: /var/tmp/compatibility/, purpose: upgrade, keep: 1}
      check_mode: true
      register: snapshot

    - name: See what fills the database
      remedy.etcd.keyspace_info: {top: 1, prefixes: [/registry]}
      register: keyspace

    - name: Read the backup in the same way
      remedy.etcd.keyspace_info: {snapshot: "{{ backup.snapshot }}"}
      register: stored

    - name: Read the settings
      remedy.etcd.settings:
      register: present

    - name: Plan a change of settings
      remedy.etcd.settings:
        settings: {quota-backend-bytes: 4GiB, snapshot-count: null}
        disarm: true
        settle: 0
      check_mode: true
      register: settings

    - name: Read the certificates
      remedy.etcd.certificate_info:
      register: pki

    - name: Plan to remove a member
      remedy.etcd.member: {name: node3, state: absent}
      check_mode: true
      register: removal

    - name: Verify
      vars:
        manifest: "{{ lookup('ansible.builtin.file', backup.path ~ '/manifest.json') | from_json }}"
      ansible.builtin.assert:
        that:
          - backup is changed and backup.taken and backup.confirmed and backup.rehearsed and not backup.encrypted
          - backup.snapshot == backup.path ~ '/snapshot.db' and backup.size > 0 and backup.removed == []
          - "'/etc/etcd.env' in backup.files[inventory_hostname]"
          - again is not changed and not again.taken and again.path == backup.path and again.age >= 0
          - manifest.format == 1 and manifest.revision == backup.revision and manifest.member == backup.member
          - manifest.cluster.members | length == 3 and manifest.snapshot.sha256 | length == 64
          - snapshot is changed and snapshot.path is search('-upgrade-[0-9a-f]+[.]db$') and snapshot.sha256 is none
          - keyspace is not changed and keyspace['keys'] > 0 and keyspace.db_size > keyspace.live_bytes > 0
          - keyspace.largest | length == 1 and keyspace.busiest[0].revisions > 0 and keyspace.member is string
          - keyspace.groups | selectattr('namespace', 'eq', 'shop') | map(attribute='resource') | list == ['configmaps']
          - stored.checksum_verified and stored.revision == backup.revision and stored['keys'] == keyspace['keys']
          - present is not changed and present.member == inventory_hostname and present.before['heartbeat-interval'] == 250
          - settings is changed and not settings.disarmed and settings.nospace is none
          - "settings.after == {'quota-backend-bytes': 4 * 1024 ** 3, 'snapshot-count': none}"
          - pki.nearest.days_left > 0 and pki.unknown == [] and not pki.renewable and pki.renewal is string
          - pki.certificates | map(attribute='role') | unique | list is superset(['ca', 'server', 'peer'])
          - removal is changed and removal.removed.name == 'node3' and removal.members | length == 2

- name: Use the roles and their variables
  hosts: etcd
  become: true
  gather_facts: false
  vars:
    remedy_cluster: shop
    remedy_backup_dest: "{{ scratch }}/backups"
    remedy_metrics_dir: "{{ scratch }}"
  pre_tasks:
    - name: Leave this to the real run
      ansible.builtin.meta: end_play
      when: ansible_check_mode
  roles:
    - role: remedy.etcd.backup
      remedy_backup_keep: 2
      remedy_backup_max_age: 1h
    - role: remedy.etcd.keyspace
      remedy_top: 3
    - role: remedy.etcd.certificates
      remedy_renew_within: 90d
    - role: remedy.etcd.diagnose
      remedy_sample: 1s
      remedy_report_dir: "{{ scratch }}"
      when: inventory_hostname != 'node1'
  post_tasks:
    - name: Verify the diagnosis, its report and the metrics
      vars:
        diagnoses: "{{ ansible_play_hosts | map('extract', hostvars) | map(attribute='remedy_diagnosis', default={}) | list }}"
        metrics: "{{ lookup('ansible.builtin.file', scratch ~ '/remedy_etcd_shop.prom') }}"
      ansible.builtin.assert:
        that:
          - diagnoses | selectattr('verdict', 'defined') | list | length == 1 and diagnoses[0].verdict is undefined
          - (diagnoses | selectattr('verdict', 'defined') | first).members | length == 3
          - (lookup('ansible.builtin.file', scratch ~ '/diagnose-shop.json') | from_json).version == 1
          - metrics is search('remedy_etcd_last_run_success{cluster="shop",playbook="backup"} 1')
          - metrics is search('remedy_etcd_last_rehearsal_timestamp_seconds{cluster="shop"} [1-9]')
          - metrics is search('remedy_etcd_certificate_expiry_timestamp_seconds{cluster="shop"} [1-9]')

- name: Plan changes, and rescue a refusal
  hosts: etcd
  become: true
  gather_facts: false
  tasks:
    - name: Leave this to --check
      ansible.builtin.meta: end_play
      when: not ansible_check_mode

    - name: Plan a change of settings
      ansible.builtin.include_role: {name: remedy.etcd.settings}
      vars:
        remedy_settings: {log-level: warn, snapshot-count: null}

    - name: Plan a rollback
      ansible.builtin.include_role: {name: remedy.etcd.restore}
      vars:
        remedy_restore_from: "{{ scratch }}/backups"
        remedy_allow_data_loss: true
        remedy_allow_rollback: true

    - name: Ask for what is refused
      block:
        - name: Name a setting that defines membership
          ansible.builtin.include_role: {name: remedy.etcd.settings}
          vars:
            remedy_settings: {force-new-cluster: true}
      rescue:
        - name: Keep the reason
          ansible.builtin.set_fact:
            reason: "{{ ansible_failed_result.msg }}"

    - name: Verify the reason
      ansible.builtin.assert:
        that: ansible_play_hosts | map('extract', hostvars, 'reason') | select('defined') | select('search', 'force-new-cluster') | list | length > 0
