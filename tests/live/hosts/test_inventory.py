"""Clusters as people run them, with nothing but an inventory."""

import re

import pytest
import yaml

from tests.lab.ansible import private_step, step
from tests.lab.client import fill
from tests.lab.container import RUN_CONTAINER
from tests.lab.hosts.machine import eventually
from tests.lab.server_log import History
from tests.live.hosts.sites import summary
from tests.live.scenarios import EAGER, assert_refused

LAYOUTS = {
    "systemd": {
        "platform": "kubespray",
        "runs_under": "systemd",
        "unit": "etcd.service",
        "ca_cert": "/etc/ssl/etcd/ssl/ca.pem",
        "client_key": "/etc/ssl/etcd/ssl/admin-{}-key.pem",
    },
    "kubeadm": {
        "platform": "kubeadm",
        "runs_under": "kubelet",
        "manifest": "/etc/kubernetes/manifests/etcd.yaml",
        "ca_cert": "/etc/kubernetes/pki/etcd/ca.crt",
        "client_key": "/etc/kubernetes/pki/etcd/healthcheck-client.key",
    },
}
REJOIN = "_recovery.rejoin_operation.rejoin"
SOURCES = {"systemd": "/etc/etcd.env", "kubeadm": "/etc/kubernetes/manifests/etcd.yaml"}


@pytest.mark.long
def test_the_playbooks_need_no_variables(host_lab):
    host_lab.fragment(106)
    leader, (tidy, follower) = host_lab.leader(), host_lab.followers()
    host_lab.client(tidy).defragment()
    history = History(host_lab.hosts)

    with host_lab.write_load(interval=1) as load:
        run = host_lab.ansible.playbook("remedy.etcd.defrag").succeeded()

    first, second = history.defrags()
    assert [first.member, second.member] == [follower.name, leader.name]
    assert second.start - first.end >= 3 * (first.end - first.start)
    assert history.transfers() == [leader.name]
    assert all(int(client.status()["dbSize"]) < 50e6 for client in host_lab.clients)
    assert all(host.name in summary(run) for host in host_lab.hosts)
    load.verify()
    (snapshot,) = run.of("snapshot")
    assert host_lab[snapshot.host].run(["stat", "-c", "%a", snapshot["path"]]).stdout == "600\n"
    host_lab[snapshot.host].run(["rm", snapshot["path"]])

    again = host_lab.ansible.playbook("remedy.etcd.defrag").succeeded()
    status = host_lab.ansible.playbook("remedy.etcd.status").succeeded()
    assert (again.changed, status.changed, len(history.defrags())) == (False, False, 2)
    assert all(host.name in summary(status) for host in host_lab.hosts)


def test_discovery_says_what_it_found_and_where(host_lab):
    run = host_lab.ansible.tasks([step("member_info")])
    assert len(run.results) == 3
    for result in run.results:
        assert not result.failed, run.output
        found, host = result["discovery"], host_lab[result.host]
        expected = {key: value.format(host.name) for key, value in LAYOUTS[host_lab.form.name].items()}
        expected |= {"member": host.name, "pid": host.etcd_pid(), "data_dir": "/var/lib/etcd"}
        assert {key: found[key] for key in expected} == expected
        assert found["sources"]["ca_cert"] == found["sources"]["data_dir"] == SOURCES[host_lab.form.name]
        assert 1e9 < found["free_space"] < 9e9
        assert (result["healthy"], result["route"]) == (True, "gateway")


def test_a_service_is_found_while_its_main_process_is_not_yet_etcd(systemd_lab):
    host, drop_in = systemd_lab.followers()[0], "/etc/systemd/system/etcd.service.d/held.conf"
    # systemd's child waits for a writer on this pipe before it runs etcd.
    host.write(drop_in, "[Service]\nStandardInput=file:/run/held\n")
    host.run("mkfifo /run/held && systemctl stop etcd && systemctl daemon-reload && systemctl start --no-block etcd")
    try:
        eventually("a main process", lambda: host.run("systemctl show -P MainPID etcd").stdout.strip() != "0")
        assert host.run("pgrep --exact etcd", check=False).returncode == 1
        result = systemd_lab.ansible.task("member_info", hosts=host.name)
    finally:
        host.run(f"systemctl stop etcd; rm {drop_in} /run/held && systemctl daemon-reload")
    assert result.get("discovery", {}).get("unit") == "etcd.service", result.output


def test_under_kubeadm_etcdctl_is_borrowed_from_the_container(kubeadm_lab):
    result = kubeadm_lab.ansible.task("member_info", {"route": "etcdctl"}, hosts="node2")
    assert (result.get("healthy"), result.get("route")) == (True, "etcdctl"), result.output


@pytest.fixture
def host_with_two_etcds(systemd_lab):
    host = systemd_lab.hosts[0]
    yield host
    host.run("systemctl stop etcd-events; rm -rf /etc/systemd/system/etcd-events.service /etc/events.yml /srv/events")
    host.run("rm -rf /etc/etcd-events.env /opt/bin /etc/systemd/system/rke2-server.service /srv/rke2")
    host.run("systemctl daemon-reload")


@pytest.mark.long_cases("flags")
@pytest.mark.parametrize("style", ["flags", "config file"])
def test_a_second_etcd_on_the_host_needs_a_choice(systemd_lab, host_with_two_etcds, style):
    host, url = host_with_two_etcds, "http://127.0.0.1:2383"
    settings = {"name": "events", "data-dir": "/srv/events", "listen-peer-urls": "http://127.0.0.1:2382"}
    settings |= {"listen-client-urls": url, "advertise-client-urls": url}
    host.write("/etc/events.yml", "".join(f"{name}: {value}\n" for name, value in settings.items()))
    flags = " ".join(f"--{name} {value}" for name, value in settings.items())
    command = f"/usr/local/bin/etcd {flags if style == 'flags' else '--config-file /etc/events.yml'}"
    host.write("/etc/systemd/system/etcd-events.service", f"[Service]\nType=notify\nExecStart={command}\n")
    host.run("systemctl daemon-reload && systemctl start etcd-events")

    choices = {"none": {}, "events": {"endpoints": [url]}, "main": {"endpoints": [host.endpoint]}}
    tasks = [step("member_info", {**options, "discover": True}, name=name) for name, options in choices.items()]
    run = systemd_lab.ansible.tasks(tasks, hosts=host.name)

    assert_refused(run["none"], "etcd.service", "etcd-events.service", "endpoints")
    assert (run["main"]["discovery"]["unit"], len(run["main"]["members"])) == ("etcd.service", 3)
    events = run["events"]["discovery"]
    assert (events["platform"], events["unit"], events["data_dir"]) == ("systemd", "etcd-events.service", "/srv/events")
    assert events["sources"]["data_dir"] == ("etcd-events.service" if style == "flags" else "/etc/events.yml")


def test_kubesprays_docker_type_is_the_same_running_and_stopped(systemd_lab, host_with_two_etcds, tmp_path):
    host, url = host_with_two_etcds, "http://127.0.0.1:2383"
    settings = {"NAME": "events", "DATA_DIR": "/srv/events", "LISTEN_PEER_URLS": "http://127.0.0.1:2382"}
    settings |= {"LISTEN_CLIENT_URLS": url, "ADVERTISE_CLIENT_URLS": url}
    host.write("/etc/etcd-events.env", "".join(f"ETCD_{name}={value}\n" for name, value in settings.items()))
    host.write("/opt/bin/container", RUN_CONTAINER, mode=0o755)
    host.write("/opt/bin/docker", "#!/bin/sh\n/opt/bin/container /usr/local/bin 0:0 /srv/events\n", mode=0o755)
    host.write("/opt/bin/etcd", '#!/bin/bash\n/opt/bin/docker run \\\n  --net=host etcd "$@"\nexit\n', mode=0o755)
    unit = "[Service]\nEnvironmentFile=-/etc/etcd-events.env\nExecStart=/opt/bin/etcd\n"
    host.write("/etc/systemd/system/etcd-events.service", unit + "[Install]\nWantedBy=multi-user.target\n")
    host.run("mkdir /srv/events && systemctl daemon-reload && systemctl enable --now etcd-events")
    eventually("the container", lambda: host.run(f"/usr/local/bin/etcdctl --endpoints={url} endpoint health"))

    options = {"endpoints": [url], "allow_downtime": True, "election_timeout": "2s"}
    tasks = [
        step("member_info", {"endpoints": [url], "discover": True}, name="running"),
        step("timing", options, name="change"),
        step("backup", {"endpoints": [url], "dest": tmp_path}),
        step("ansible.builtin.command", {"cmd": "systemctl stop etcd-events"}),
        private_step(REJOIN, [], False, "1m", name="stopped", check_mode=True, vars={"remedy_endpoints": [url]}),
    ]
    run = systemd_lab.ansible.tasks(tasks, hosts=host.name)
    given = {"remedy_endpoints": url, "remedy_restore_from": tmp_path, "remedy_restore_node": host.name}
    delivery = systemd_lab.ansible.playbook("remedy.etcd.restore", given, args=["--limit", host.name])
    host.run("systemctl disable etcd-events")

    fetch = re.search(rf"ssh {host.name} (sudo cat \S+)", delivery.succeeded().output)[1]
    assert host.run(fetch, text=False).stdout == next(tmp_path.glob("*/snapshot.db")).read_bytes()
    host.run("rm -r /var/lib/remedy-etcd/snapshot-*")
    found = run["running"]["discovery"]
    assert (found["platform"], found["variant"], found["runs_under"]) == ("kubespray", "docker", "container")
    assert (found["unit"], found["data_dir"]) == ("etcd-events.service", "/srv/events")
    assert_refused(run["change"], "Docker container", "etcd_election_timeout")
    assert_refused(run["stopped"], "events cannot", "Docker container")


@pytest.mark.long
def test_a_stopped_rke2_is_found_through_its_unit(systemd_lab, host_with_two_etcds):
    host = host_with_two_etcds
    unit = "[Service]\nEnvironment=RKE2_TOKEN=s3cret RKE2_DATA_DIR=/srv/rke2\nExecStart=/usr/bin/true server\n"
    host.write("/etc/systemd/system/rke2-server.service", unit)
    host.write("/srv/rke2/server/db/etcd/config", "name: node1-0123abcd\n")
    result = systemd_lab.ansible.task("member_info", hosts=host.name, verbosity=4)
    assert_refused(result, "2 etcd members", "/srv/rke2/server/db/etcd/config")
    assert "s3cret" not in result.output


@pytest.mark.long
def test_on_kubesprays_kubeadm_type_edits_name_its_variables(kubeadm_lab):
    host, marker = kubeadm_lab.hosts[1], "/etc/kubernetes/kubelet.env"
    lease = {"path": "/etc/kubernetes/manifests/kube-controller-manager.yaml", "profile": "resilient"}
    tasks = [step("timing", {"election_timeout": "4s"}, name="timing"), step("leader_election", lease, name="lease")]
    plain = kubeadm_lab.ansible.tasks(tasks, hosts=host.name, check=True)
    host.write(marker, "")
    try:
        run = kubeadm_lab.ansible.tasks(tasks, hosts=host.name, check=True)
    finally:
        host.run(["rm", marker])
    assert plain["timing"].changed, plain.output
    assert "kubespray" not in plain.output
    assert "set etcd_election_timeout to 4000" in run["timing"].warnings, run.output
    assert "kube_controller_manager_leader_elect_lease_duration to 137s" in run["lease"].warnings


def test_a_disk_without_room_on_any_host_refuses_the_whole_run(systemd_lab):
    fill(systemd_lab.etcd, "/live/", 20)
    systemd_lab.fragment(8)
    full, history = systemd_lab.hosts[2], History(systemd_lab.hosts)
    full.run("fallocate -l $(( $(df -B1 --output=avail /var | tail -1) - 10000000 )) /var/other-data")
    try:
        run = systemd_lab.ansible.playbook("remedy.etcd.defrag", {f"remedy_{k}": v for k, v in EAGER.items()})
    finally:
        full.run("rm /var/other-data")
        systemd_lab.etcd.delete("/live/")
    assert (run.rc, run.changed) == (2, False), run.output
    assert_refused(run.of("defrag")[-1], full.name, "/var/lib/etcd", "free space")
    assert history.defrags() == history.transfers() == []


@pytest.mark.long
def test_a_defrag_forecast_to_outlast_the_liveness_probe_is_warned_of(kubeadm_lab):
    host, manifest = kubeadm_lab.hosts[1], "/etc/kubernetes/manifests/etcd.yaml"
    plan = step("defrag", {"rule": "`true`"}, name="plan", check_mode=True)
    assert "liveness" not in kubeadm_lab.ansible.tasks([plan], hosts=host.name)["plan"].warnings

    # One slow defrag for the forecast to go by, and a probe that allows a second. kubelet is kept from applying it.
    original = host.read(manifest)
    pod = yaml.safe_load(original)
    pod["spec"]["containers"][0]["livenessProbe"].update(failureThreshold=1, periodSeconds=1, timeoutSeconds=1)
    client = kubeadm_lab.client(host, timeout=120)
    past_defrags = client.metrics()["etcd_disk_backend_defrag_duration_seconds_count"]
    host.throttle(bytes_per_second=int(int(client.status()["dbSizeInUse"]) / (3 * (past_defrags + 1))))
    client.defragment()
    host.unthrottle()
    host.run("systemctl stop kubelet")
    try:
        host.write(manifest, yaml.safe_dump(pod), mode=0o600)
        result = kubeadm_lab.ansible.tasks([plan], hosts=host.name)["plan"]
    finally:
        host.write(manifest, original, mode=0o600)
    assert not result.failed, result.output
    assert f"The defrag of {host.name} is forecast" in result.warnings
    assert "liveness probe" in result.warnings
