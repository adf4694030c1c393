"""Changing settings on running members, and ending NOSPACE when the data is live."""

import json

import pytest

from tests.lab.ansible import step
from tests.lab.client import EtcdError, fill
from tests.lab.hosts.lab import HostLab
from tests.lab.hosts.machine import LabError, eventually
from tests.live.scenarios import assert_refused, assert_says

MIB = 2**20
QUOTA = "quota-backend-bytes"
QUICK = {"remedy_settle": 0, "remedy_sample": "1s"}


def quotas(lab):
    return [client.metrics()["etcd_server_quota_backend_bytes"] for client in lab.clients]


def pids(lab):
    return [host.etcd_pid() for host in lab.hosts]


def set_quota(lab, size):
    return lab.ansible.playbook("remedy.etcd.settings", QUICK | {"remedy_settings": {QUOTA: size}}).succeeded()


def restart_with_quota(lab, size):
    for host in lab.hosts:
        host.run(f"sed -i 's/BYTES=.*/BYTES={size}/' /etc/etcd.env && systemctl restart etcd")
    lab.wait_healthy()


def assert_remediate_ends_nospace(lab, variables):
    before = pids(lab)
    plan = lab.ansible.playbook("remedy.etcd.remediate", variables, check=True)
    assert_says(plan["Summary"], "kubectl get configmaps -n ci", "remedy_max_quota")
    assert (pids(lab), bool(lab.etcd.alarms())) == (before, True)

    run = lab.ansible.playbook("remedy.etcd.remediate", variables | {"remedy_max_quota": "128MiB"}).succeeded()

    lab.etcd.put("/after", "written")
    assert lab.etcd.alarms() == []
    (quota,) = set(quotas(lab))
    assert 16 * MIB < quota <= 48 * MIB
    turns = [result for result in run.of("settings") if "downtime_seconds" in result]
    assert [result["disarmed"] for result in turns] == [False, False, True]
    assert_says(run["Summary"], "writes work again")
    return quota


@pytest.mark.long
def test_what_would_harm_a_member_is_refused_or_rolled_back(systemd_lab):
    lab = systemd_lab
    host = lab.followers()[0]
    before, environment = pids(lab), host.read("/etc/etcd.env")
    refused = {
        "Did you mean quota-backend-bytes?": {"quota-backend-byte": 5},
        "Did you mean snapshot-count?": {"snapshot-cuont": None},
        "invalid value": {"snapshot-count": "many"},
        "would raise NOSPACE": {QUOTA: "4KiB"},
        "at least 5 x": {"heartbeat-interval": "2s"},
    }
    tasks = [step("settings", {"settings": settings}, name=cause) for cause, settings in refused.items()]
    tasks.append(step("settings", {"settings": {QUOTA: "9000GiB"}}, name="check", check_mode=True))
    run = lab.ansible.tasks([*tasks, step("settings", name="look")], hosts=host.name, diff=True)
    for cause in refused:
        assert_refused(run[cause], cause)
    assert all(word in run.output for word in ("above the 8 GiB", "disk of", "memory of", f"+{QUOTA}: {9000 * 2**30}"))
    assert (run["check"].changed, run["check"]["before"], run["look"]["before"]["name"]) == (
        True,
        {QUOTA: 2**31},
        host.name,
    )
    assert pids(lab) == before

    # etcd exits on this only as it opens the file.
    result = lab.ansible.tasks([step("settings", {"settings": {"key-file": "/none"}})], hosts=host.name).results[0]
    assert result.failed
    assert_says(result, "put back")
    assert (result["after"], host.read("/etc/etcd.env")) == (result["before"], environment)
    lab.wait_healthy()


@pytest.mark.long
def test_the_playbook_rolls_settings_through_the_members():
    with HostLab("systemd") as lab:
        wanted = QUICK | {"remedy_settings": {QUOTA: "16MiB", "heartbeat-interval": None}}
        with lab.write_load() as load:
            run = lab.ansible.playbook("remedy.etcd.settings", wanted).succeeded()
        assert load.verify()
        assert_says(run["Summary"], "Changed the settings of 3 of 3 members")
        assert quotas(lab) == [16 * MIB] * 3
        assert not any("HEARTBEAT" in host.read("/etc/etcd.env") for host in lab.hosts)
        assert not lab.ansible.playbook("remedy.etcd.settings", wanted).succeeded().changed


def test_a_full_quota_is_raised_no_further_than_needed(tmp_path):
    variables = QUICK | {"remedy_report_dir": tmp_path}
    with HostLab("systemd") as lab:
        restart_with_quota(lab, 16 * MIB)
        with pytest.raises(EtcdError, match="space exceeded"):
            fill(lab.etcd, "/registry/configmaps/ci/", 40, value_size=100_000)

        assert_remediate_ends_nospace(lab, variables)


@pytest.mark.long
def test_a_defrag_comes_first_a_low_limit_is_refused_and_settings_alone_end_nospace(tmp_path):
    variables = QUICK | {"remedy_report_dir": tmp_path, "remedy_compact": True}
    with HostLab("systemd") as lab:
        # Filling up to a quota leaves spare pages, which a defrag frees. This is well past it.
        fill(lab.etcd, "/live/", 24)
        restart_with_quota(lab, 16 * MIB)
        with pytest.raises(EtcdError, match="space exceeded"):
            lab.etcd.put("/one-more", "refused")
        before = pids(lab)

        plan = lab.ansible.playbook("remedy.etcd.remediate", variables | {"remedy_max_quota": "1GiB"}, check=True)
        assert_says(plan.succeeded()["Summary"], "would defragment", "Would change the settings of 3 of 3", "48.0 MiB")
        too_low = lab.ansible.playbook("remedy.etcd.remediate", variables | {"remedy_max_quota": "20MiB"})
        assert (too_low.rc != 0, pids(lab)) == (True, before)
        assert_says(too_low["Summary"], "remedy_max_quota of at least 48MiB", "Defragmented 3 of 3")

        assert_says(set_quota(lab, "64MiB")["Summary"], "writes work again")
        lab.etcd.put("/after", "written")


@pytest.mark.long
def test_real_objects_fill_the_quota_on_kubeadm(kubeadm_lab, tmp_path):
    lab = kubeadm_lab

    def recorded():
        return lab.kubectl("get", "configmap", "kubeadm-config", "-n", "kube-system", "-o", "yaml")

    def create(prefix, count, size):
        common = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "x" * size}}
        items = [common | {"metadata": {"name": f"{prefix}-{number}"}} for number in range(count)]
        listing = {"apiVersion": "v1", "kind": "List", "items": items}
        return lab.kubectl("create", "-n", "ci", "-f", "-", input=json.dumps(listing))

    try:
        lab.kubectl("create", "namespace", "ci")
        create("large", 28, 400_000)
        lab.etcd.compact()
        for client in lab.clients:
            client.defragment()
        set_quota(lab, "16MiB")
        lab.wait_healthy()
        assert str(16 * MIB) in recorded()
        # Large writes leave spare pages, and a defrag alone would then end NOSPACE.
        with pytest.raises(LabError, match="space exceeded"):
            create("small", 300, 20_000)
        assert lab.etcd.alarms()

        quota = assert_remediate_ends_nospace(lab, QUICK | {"remedy_report_dir": tmp_path})

        lab.wait_healthy()
        eventually("a write through the API", lambda: create("after", 1, 1))
        assert f"{quota:.0f}" in recorded()
    finally:
        lab.heal()
        set_quota(lab, None)
        lab.wait_healthy()
        lab.kubectl("delete", "configmaps", "--all", "-n", "ci")
        lab.kubectl("delete", "namespace", "ci", "--wait=false")
    assert QUOTA not in recorded()
