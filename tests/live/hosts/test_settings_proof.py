"""A member keeps a setting only if it takes effect and the member works with it, and a bad one can be undone."""

import re

import pytest
import yaml

from tests.lab.ansible import step
from tests.lab.client import EtcdError, encode, fill
from tests.lab.hosts.disasters import restore_held_at
from tests.lab.hosts.interruptions import job_held_at
from tests.lab.hosts.lab import HostLab
from tests.lab.hosts.machine import eventually, on_each
from tests.lab.hosts.systemd_form import SSL
from tests.live.hosts.sites import summary
from tests.live.hosts.test_leases import regenerated
from tests.live.scenarios import assert_refused, assert_says

ENVIRONMENT, CONFIG = "/etc/etcd.env", "/etc/etcd.yml"
DROP_IN = "/etc/systemd/system/etcd.service.d/test.conf"
QUICK = {"remedy_settle": 0, "remedy_snapshot": False}
# As if max-wals had a fault that shows only after a while. systemd then starts the member again.
CRASH = """\
[Service]
ExecStartPost=/bin/sh -c '[ -z "$$ETCD_MAX_WALS" ] || (sleep 8; kill -9 $MAINPID) &'
"""


def pids(lab):
    return [host.etcd_pid() for host in lab.hosts]


def holders(lab, text):
    return [host.name for host in lab.hosts if text in host.read(ENVIRONMENT)]


def restart_with(host, line):
    host.run(f"echo {line} >> {ENVIRONMENT} && systemctl restart --no-block etcd")


def set_drop_in(host, text):
    host.write(DROP_IN, text)
    host.run("systemctl daemon-reload")


def change(lab, host, settings, **options):
    return lab.ansible.tasks([step("settings", {"settings": settings, **options})], hosts=host.name).results[0]


@pytest.fixture
def lab(systemd_lab):
    originals = {host: host.read(ENVIRONMENT) for host in systemd_lab.hosts}
    yield systemd_lab

    def reset(host):
        host.run(f"rm -f {DROP_IN} && systemctl daemon-reload")
        if host.read(ENVIRONMENT) != originals[host]:
            host.write(ENVIRONMENT, originals[host], mode=0o640)
            host.run("systemctl reset-failed etcd; systemctl restart --no-block etcd")

    on_each(systemd_lab.hosts, reset)


def test_a_late_crash_does_not_get_past_the_first_member_even_with_no_pause(lab):
    for host in lab.hosts:
        set_drop_in(host, CRASH)
    before = pids(lab)

    run = lab.ansible.playbook("remedy.etcd.settings", QUICK | {"remedy_settings": {"max-wals": 7}})

    assert (run.rc, holders(lab, "MAX_WALS")) == (2, []), run.output
    assert all(words in summary(run) for words in ("exited", "put back", "journalctl -u etcd")), run.output
    assert sum(old != new for old, new in zip(before, pids(lab), strict=True)) == 1


@pytest.mark.parametrize(
    ("settings", "route"),
    [({"max-request-bytes": 100}, "auto"), pytest.param({"max-txn-ops": 0}, "etcdctl", marks=pytest.mark.long)],
    ids=["size", "operations"],
)
def test_a_setting_that_breaks_writes_is_put_back(lab, settings, route):
    host = lab.followers()[0]
    result = change(lab, host, settings, route=route)
    assert (result.failed, holders(lab, "ETCD_MAX_")) == (True, []), result.output
    assert_says(result, "takes no write", *settings, "put back")
    lab.client(host).put("/proof", "x" * 200)
    assert not lab.etcd.call("kv/range", key=encode("/remedy.etcd/"), range_end=encode("/remedy.etcd0")).get("kvs")


@pytest.mark.long
def test_a_setting_that_refuses_the_lock_on_every_member_is_undone(lab):
    before = pids(lab)
    on_each(lab.hosts, lambda host: restart_with(host, "ETCD_MAX_REQUEST_BYTES=100"))
    eventually("the restarts", lambda: not {None, *before} & set(pids(lab)))
    lab.wait_healthy()
    other = lab.ansible.tasks([step("timing", {"election_timeout": "6s"})], hosts="node1").results[0]

    run = lab.ansible.playbook(
        "remedy.etcd.settings", {"remedy_settle": 0, "remedy_settings": {"max-request-bytes": None}}
    )

    assert (run.rc, holders(lab, "MAX_REQUEST")) == (0, []), run.output
    for client in lab.clients:
        client.put("/proof", "x" * 200)
    assert_refused(other, "max-request-bytes. Remove or raise that with the settings playbook")
    # Once one member takes writes, the lock goes through that one.
    assert sum("refuses the lock" in result.warnings for result in run.of("settings")) == 1


@pytest.mark.long
def test_a_setting_that_crashes_every_member_in_turn_is_undone(lab):
    for host in lab.hosts:
        set_drop_in(host, CRASH.replace("sleep 8", "sleep 45"))
        old = host.etcd_pid()
        restart_with(host, "ETCD_MAX_WALS=7")
        eventually("the restart", lambda host=host, old=old: host.etcd_pid() not in (None, old))
        lab.wait_healthy()
    variables = QUICK | {"remedy_settings": {"max-wals": None}}
    # A crash of another member at the wrong moment stops a run, as it must. The next one goes on from there.
    runs = (lab.ansible.playbook("remedy.etcd.settings", variables) for _attempt in range(3))
    assert any(run.rc == 0 for run in runs)
    assert holders(lab, "MAX_WALS") == []


@pytest.mark.long
def test_a_setting_that_keeps_a_member_down_is_undone(lab):
    host = lab.followers()[0]
    restart_with(host, "ETCD_LOG_LEVEL=loud")
    eventually("its crash", lambda: "loud" in host.etcd_log())
    endpoints = [one.endpoint for one in lab.hosts]

    no_better = change(lab, host, {"log-level": "louder"}, endpoints=endpoints)
    run = lab.ansible.playbook(
        "remedy.etcd.settings",
        QUICK | {"remedy_settings": {"log-level": None}, "remedy_endpoints": ",".join(endpoints)},
    )

    assert (run.rc, holders(lab, "LOG_LEVEL")) == (0, []), run.output
    lab.client(host).put("/proof", "written")
    assert_says(no_better, "did not come back", "has its old settings")


@pytest.mark.long
def test_a_setting_that_something_overrides_is_put_back(lab):
    host = lab.followers()[0]
    set_drop_in(host, "[Service]\nUnsetEnvironment=ETCD_MAX_WALS\n")
    result = change(lab, host, {"max-wals": 7})
    assert (result.failed, holders(lab, "MAX_WALS")) == (True, []), result.output
    assert_says(result, "overrides the edited max-wals", "put back")


@pytest.mark.long
def test_a_job_that_is_killed_before_its_proof_is_proved_by_the_next_run(lab):
    host = lab.followers()[0]
    with job_held_at(host, "start") as job:
        task = step("settings", {"settings": {"max-request-bytes": 100}})
        run = lab.ansible.tasks([task], hosts=host.name, background=True)
        pid = run.wait_until(job)
        run.kill()
        host.signal("KILL", pid)
    host.start_etcd()
    lab.wait_healthy()

    result = change(lab, host, {"max-wals": None})

    assert holders(lab, "MAX_REQUEST") == [], result.output
    assert "was undone" in result.warnings
    lab.client(host).put("/proof", "x" * 200)


@pytest.mark.long
def test_values_that_etcd_checks_only_as_it_starts_are_refused(lab):
    host, before = lab.followers()[0], pids(lab)
    refused = {
        'unrecognized level: "bogus"': {"log-level": "bogus"},
        "CompactionRetention": {"auto-compaction-retention": "weekly"},
        "has no effect": {"peer-election-timeout": 2000},
    }
    tasks = [step("settings", {"settings": one}, name=cause, check_mode=True) for cause, one in refused.items()]
    run = lab.ansible.tasks(tasks, hosts=host.name)
    for cause in refused:
        assert_refused(run[cause], cause)
    assert pids(lab) == before


@pytest.mark.long
def test_during_a_restore_the_refusal_names_it(tmp_path):
    with HostLab("systemd") as lab:
        lab.ansible.playbook("remedy.etcd.backup", {"remedy_backup_dest": tmp_path}).succeeded()
        variables = {"remedy_restore_from": tmp_path, "remedy_allow_data_loss": True, "remedy_allow_rollback": True}
        with restore_held_at(lab["node1"], "install") as job:
            restore = lab.ansible.playbook("remedy.etcd.restore", variables, background=True)
            pid = restore.wait_until(job, "the installation", interval=0.3)
            restore.kill()
            lab["node1"].signal("KILL", pid)
        tasks = [
            step("settings", {"settings": {"max-wals": 7}}, name="settings"),
            step("timing", {"election_timeout": "6s"}, name="timing"),
        ]
        run = lab.ansible.tasks(tasks, hosts="node1")
        for name in ("settings", "timing"):
            assert_refused(run[name], "Its cluster is being restored")
        playbook = lab.ansible.playbook("remedy.etcd.settings", QUICK | {"remedy_settings": {"max-wals": 7}})
        assert (playbook.rc, "remedy.etcd.restore -e" in summary(playbook), holders(lab, "MAX_WALS")) == (
            2,
            True,
            [],
        ), playbook.output


@pytest.mark.long
def test_under_nospace_and_with_a_login_the_proof_still_tells_good_from_bad():
    with HostLab("systemd") as lab:
        host = lab.followers()[0]
        fill(lab.etcd, "/live/", 1)
        etcdctl = f"set -a; . {ENVIRONMENT}; etcdctl"
        lab.etcd.alarm("ACTIVATE", lab.etcd.status()["header"]["member_id"], "NOSPACE")
        with pytest.raises(EtcdError, match="space exceeded"):
            lab.etcd.put("/one-more", "refused")
        host.run(f"{etcdctl} user add root:sesame && etcdctl user grant-role root root && etcdctl auth enable")
        admin = f"{SSL}/admin-{host.name}"
        login = {"username": "root", "password": "sesame", "ca_cert": f"{SSL}/ca.pem"}
        login |= {"client_cert": f"{admin}.pem", "client_key": f"{admin}-key.pem"}

        bad = change(lab, host, {"max-request-bytes": 500}, **login)
        good = change(lab, host, {"quota-backend-bytes": "3GiB"}, **login)

        assert (bad.failed, holders(lab, "MAX_REQUEST")) == (True, []), bad.output
        assert_says(bad, "takes no write")
        assert (good.failed, holders(lab, str(3 * 2**30))) == (False, [host.name]), good.output


def use_config_file(lab, host):
    tls = {"cert-file": f"{SSL}/member-{host.name}.pem", "key-file": f"{SSL}/member-{host.name}-key.pem"}
    tls |= {"trusted-ca-file": f"{SSL}/ca.pem", "client-cert-auth": True}
    peer = f"https://{host.address}:2380"
    config = {
        "name": host.name,
        "data-dir": "/var/lib/etcd",
        "listen-client-urls": f"{host.endpoint},https://127.0.0.1:2379",
        "advertise-client-urls": host.endpoint,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "heartbeat-interval": 250,
        "election-timeout": 5000,
        "client-transport-security": tls,
        "peer-transport-security": dict(tls),
    }
    host.write(CONFIG, yaml.safe_dump(config))
    host.run(f"echo ETCD_CONFIG_FILE={CONFIG} >> {ENVIRONMENT} && systemctl restart etcd")
    lab.wait_healthy()


@pytest.mark.long
def test_a_config_file_gets_a_number_as_the_text_that_etcd_wants(lab):
    host = lab.followers()[0]
    use_config_file(lab, host)
    wanted = {"auto-compaction-retention": 1, "grpc-keepalive-timeout": "30s", "enable-pprof": 1}

    result = change(lab, host, wanted)

    assert (result.failed, result.changed) == (False, True), result.output
    assert '"auto-compaction-retention":"1h0m0s"' in host.etcd_log()
    repeat = change(lab, host, wanted)
    assert (repeat.failed, repeat.changed) == (False, False), repeat.output


@pytest.mark.long
def test_a_config_file_gets_security_settings_where_etcd_reads_them(lab):
    host = lab.followers()[0]
    use_config_file(lab, host)
    # As an earlier release left it.
    host.run(f"echo 'client-cert-allowed-hostname: {host.name}' >> {CONFIG}")
    before = host.read(CONFIG)
    for flag, value in {"peer-crl-file": "/etc/hostname", "raft-read-timeout": "9s"}.items():
        task = step("settings", {"settings": {flag: value}}, check_mode=True)
        assert_refused(lab.ansible.tasks([task], hosts=host.name).results[0], f"no key for {flag}")
    assert host.read(CONFIG) == before
    wanted = {"client-cert-allowed-hostname": "localhost", "socket-reuse-address": True}

    result = change(lab, host, wanted)

    assert (result.failed, result["before"]) == (False, dict.fromkeys(wanted)), result.output
    assert '"reuse-address":true' in host.etcd_log().replace("_", "-")
    assert "client-cert-allowed-hostname" not in host.read(CONFIG)
    # The test's own certificate names no host.
    with pytest.raises((OSError, EtcdError)):
        lab.client(host).status()


@pytest.mark.long
def test_on_kubeadm_an_upgrade_writes_what_the_member_runs_with(kubeadm_lab):
    lab, host = kubeadm_lab, kubeadm_lab.followers()[0]

    def flags(manifest):
        return sorted(re.findall(r"--(?:snapshot-count|feature-gates)=\S+", manifest))

    def running():
        return flags(host.read("/etc/kubernetes/manifests/etcd.yaml"))

    def after_upgrade():
        return flags(regenerated(lab, "etcd local"))

    original = running()
    twin = step("settings", {"settings": {"experimental-watch-progress-notify-interval": "9s"}}, check_mode=True)
    refusal = lab.ansible.tasks([twin], hosts=host.name).results[0]
    try:
        result = change(lab, host, {"feature-gates": "StopGRPCServiceOnDefrag=true", "snapshot-count": 20000})
        assert not result.failed, result.output
        lab.wait_healthy()
        changed = running(), after_upgrade()
    finally:
        undone = change(lab, host, {"feature-gates": None, "snapshot-count": None})
        lab.wait_healthy()
    gates = "--feature-gates=InitialCorruptCheck=true,StopGRPCServiceOnDefrag=true"
    assert changed == ([gates, "--snapshot-count=20000"],) * 2
    assert (running(), after_upgrade()) == (original, original), undone.output
    assert_refused(refusal, "watch-progress-notify-interval is set already")
