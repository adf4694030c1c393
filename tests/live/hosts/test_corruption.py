"""A member whose data was altered on disk is named and replaced, and the alarm is cleared."""

import uuid

import pytest

from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.lab import HostLab
from tests.lab.hosts.machine import eventually
from tests.lab.hosts.storage import member_ids, state_of, task_on
from tests.live.hosts.sites import summary

# In place, so that the running member reads it through its own mapping of the file.
ALTER = """
import mmap, sys
with open(sys.argv[1], "r+b") as file, mmap.mmap(file.fileno(), 0) as content:
    while (at := content.find(sys.argv[2].encode())) >= 0:
        content[at : at + 6] = b"rotten"
"""


def alter_a_value(lab, host):
    key, value = f"/altered/{uuid.uuid4().hex}", uuid.uuid4().hex
    lab.etcd.put(key, value)

    def served():
        # Until the next write, etcd may answer from its copy of the last one.
        lab.etcd.put(f"{key}/next", "")
        host.run(["python3", "-c", ALTER, f"{DATA_DIR}/member/snap/db", value])
        return lab.client(host).get(key).startswith(b"rotten")

    eventually("the altered value to be served", served)
    return key, value.encode()


def rejoin(lab, host, **options):
    return lab.ansible.playbook("remedy.etcd.rejoin", {"remedy_replace_member": host.name}, **options)


def alarms(lab):
    return sorted(alarm["alarm"] for alarm in lab.etcd.alarms())


def test_a_diverged_leader_is_named_and_replaced(systemd_lab):
    lab, odd = systemd_lab, systemd_lab.hosts[1]
    lab.make_leader(odd)
    members, settings = member_ids(lab)[0], odd.read("/etc/etcd.env")
    with lab.write_load() as load:
        assert task_on(odd, "member_info", {"hashes": True})["diverged"] == []
        key, value = alter_a_value(lab, odd)
        seen = task_on(odd, "member_info", {"hashes": True})
        assert (seen["diverged"], seen["leader"], seen["healthy"]) == ([odd.name], odd.name, False), seen.output
        status = lab.ansible.playbook("remedy.etcd.status", {"remedy_hashes": True}).succeeded()
        assert "NOT HEALTHY. Its members do not hold the same data." in status.output
        assert f"remedy.etcd.rejoin -e remedy_replace_member={odd.name}" in summary(status)
        lab.etcd.alarm("ACTIVATE", 0, "CORRUPT")
        lab.etcd.alarm("ACTIVATE", members[1][1], "NOSPACE")

        before = [state_of(host) for host in lab.hosts]
        refused = rejoin(lab, lab.hosts[0])
        assert (refused.rc, refused.changed) == (2, False), refused.output
        assert f"remedy_replace_member={odd.name}" in summary(refused)
        assert rejoin(lab, odd, check=True).succeeded().of("rejoin")[0]["steps"][-1] == "disarm"
        assert ([state_of(host) for host in lab.hosts], alarms(lab)) == (before, ["CORRUPT", "NOSPACE"])

        run = rejoin(lab, odd).succeeded()
        assert alarms(lab) == ["NOSPACE"]
        assert "remediate" in summary(run)
        lab.etcd.alarm("DEACTIVATE", members[1][1], "NOSPACE")
        repeat = rejoin(lab, odd).succeeded()
        assert not repeat.changed
        assert (f"{odd.name} is back" in run.output, f"{odd.name} is back" in repeat.output) == (True, False)

    assert [client.get(key) for client in lab.clients] == [value] * 3
    assert [old == new for old, new in zip(members, member_ids(lab)[0], strict=True)] == [True, False, True]
    load.verify()
    odd.write("/etc/etcd.env", settings, mode=0o640)


@pytest.mark.long
def test_a_diverged_static_pod_is_replaced(kubeadm_lab):
    lab, odd = kubeadm_lab, kubeadm_lab.hosts[1]
    with lab.write_load() as load:
        key, value = alter_a_value(lab, odd)
        lab.etcd.alarm("ACTIVATE", 0, "CORRUPT")
        rejoin(lab, odd).succeeded()
    assert (alarms(lab), [client.get(key) for client in lab.clients]) == ([], [value] * 3)
    load.verify()
    lab.wait_healthy()
    lab.kubectl("create", "configmap", f"after-{uuid.uuid4().hex}", via=odd)


@pytest.mark.long
def test_with_no_majority_nobody_is_named_or_replaced():
    with HostLab("systemd") as lab:

        def both_stay_altered():
            keys = {host.name: alter_a_value(lab, host)[0] for host in lab.hosts[:2]}
            return all(lab.client(lab[name]).get(key).startswith(b"rotten") for name, key in keys.items())

        eventually("two members to hold an altered value at once", both_stay_altered)
        lab.etcd.alarm("ACTIVATE", 0, "CORRUPT")
        seen, members = task_on(lab.hosts[0], "member_info", {"hashes": True}), member_ids(lab)
        assert (seen["diverged"], "no majority agrees" in str(seen["problems"])) == (None, True), seen.output

        refused = rejoin(lab, lab.hosts[0])
        assert (refused.rc, refused.changed, "restore playbook" in summary(refused)) == (2, False, True), refused.output
        assert (member_ids(lab), alarms(lab)) == (members, ["CORRUPT"])
