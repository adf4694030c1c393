"""The storage playbook and `data_dir` on systemd hosts."""

import re

import pytest
import yaml

from tests.lab.ansible import step
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.interruptions import job_held_at
from tests.lab.hosts.machine import eventually, on_each
from tests.lab.hosts.storage import member_ids, our_files, serving_from, state_of, task_on, wait_blocked

pytestmark = pytest.mark.xdist_group("storage")

LABEL = b"system_u:object_r:container_var_lib_t:s0\0"
LABELLED = f"({DATA_DIR!r}, {DATA_DIR + '/member/snap/db'!r})"
# A busy test machine can make even a disk in memory miss the limit.
VOLUME = {"backing": "volume", "format": True, "allow_slow_device": True}


def identity(host):
    labels = f"import os; print([os.getxattr(path, 'security.selinux') for path in {LABELLED}])"
    owners = f"stat -c '%U %G %a' {DATA_DIR} {DATA_DIR}/member {DATA_DIR}/member/snap/db"
    return host.run(owners).stdout, host.run(["python3", "-c", labels]).stdout


def test_all_members_go_to_volumes_to_ramdisks_and_back(lab):
    inventory = yaml.safe_load(lab.inventory.read_text())
    devices = {host: host.add_disk("600M") for host in lab.hosts}
    for host, fstype in zip(lab.hosts, (True, "ext4", False), strict=True):
        inventory["etcd"]["hosts"][host.name] |= {"remedy_device": devices[host], "remedy_format": fstype}
        host.run(["python3", "-c", f"import os\nfor p in {LABELLED}: os.setxattr(p, 'security.selinux', {LABEL})"])
    lab.inventory.write_text(yaml.safe_dump(inventory))
    # It has only lost+found, which counts as empty.
    lab["node3"].run(f"mkfs.ext4 -q {devices[lab['node3']]}")
    members, identities = member_ids(lab), on_each(lab.hosts, identity)

    def play(**options):
        variables = {"remedy_backing": "volume", "remedy_settle": "0s", "remedy_allow_slow_device": True}
        return lab.ansible.playbook("remedy.etcd.storage", variables, **options).succeeded()

    def move_all_at_once(backing):
        options = {"backing": backing, "allow_data_loss": True}
        run = lab.ansible.tasks([step("data_dir", options, name=name) for name in ("move", "repeat")])
        assert [(result.failed, result.changed) for result in run.results] == [(False, True)] * 3 + [(False, False)] * 3
        assert on_each(lab.hosts, identity) == identities
        return run["move"]

    with lab.write_load() as load:
        before = on_each(lab.hosts, state_of), state_of(lab["node3"], devices[lab["node3"]])
        plan = play(check=True).output
        assert (plan.count("would move"), plan.count("would format")) == (3, 2)
        assert f"would format the blank {devices[lab['node1']]} of node1 as xfs" in plan
        assert (on_each(lab.hosts, state_of), state_of(lab["node3"], devices[lab["node3"]])) == before

        run = play()
        assert (run.output.count(" moved "), on_each(lab.hosts, identity)) == (3, identities), run.output
        assert run.output.count("Formatted the blank") == 2
        before = on_each(lab.hosts, state_of)
        assert (play().changed, on_each(lab.hosts, state_of)) == (False, before)
        assert run.results.index(run.of("snapshot")[0]) < run.results.index(run.of("data_dir")[3])
        assert [result.host for result in run.of("data_dir")[3:]][-1] == "node3"
        expected = list(zip(("xfs", "ext4", "ext4"), devices.values(), strict=True))
        assert [serving_from(host) for host in lab.hosts] == expected
        assert lab["node1"].exists(f"{run.of('data_dir')[3]['old_data']}/member/snap/db")
        lab["node1"].reboot()
        lab.wait_healthy()
        assert serving_from(lab["node1"]) == expected[0]

        assert "since your last snapshot is lost" in move_all_at_once("ramdisk").warnings
        lab["node2"].reboot()
        lab.wait_healthy()
        assert {serving_from(host) for host in lab.hosts} == {("tmpfs", "tmpfs")}
        assert not lab["node2"].exists(f"{DATA_DIR}.remedy/save/complete")

        move_all_at_once("original")
        assert [serving_from(host) for host in lab.hosts] == [("ext4", host.var_device) for host in lab.hosts]
        assert [our_files(host) for host in lab.hosts] == [[], [], []]
    assert load.verify() > 100
    assert member_ids(lab) == members
    # The volume that was left keeps its data, but not where a member would find it.
    left = lab["node1"].run(f"mount {devices[lab['node1']]} /mnt && cd /mnt && ls -d * */member").stdout.split()
    assert [re.sub(r"\d", "", name) for name in left] == ["remedy-old-T", "remedy-old-T/member"]


def test_each_refusal_leaves_the_host_as_it_was(lab):
    host = lab["node1"]
    setups = {
        "has no filesystem": "true",
        "is mounted on /mnt": "mkfs.ext4 -q {0} && mount -o ro {0} /mnt",
        "is partitioned": "echo , | sfdisk -q --no-reread --no-tell-kernel {0}",
        "is in use by sleep": "systemd-run -p StandardInput=file:{0} sleep 900",
        "is in use, as": "mkfs.ext4 {0}; systemd-run -pType=forking unshare -m sh -c 'mount -r {0} /srv; sleep 900&'",
        "holds other data (photos)": "mkdir -p /tmp/tree/photos && mkfs.ext4 -q -d /tmp/tree {0}",
        "holds other data (swap)": "mkswap -q {0}",
        "of an unknown kind": "echo a raw database | dd of={0} conv=fsync",
        "is too small": "mkfs.ext4 -q {0}",
    }
    devices = {cause: host.add_disk("64M" if "small" in cause else "400M") for cause in setups}
    for cause, setup in setups.items():
        host.run(setup.format(devices[cause]))
    cases = {cause: {**VOLUME, "device": device, "format": "no file" not in cause} for cause, device in devices.items()}
    cases |= {
        "does not exist": {**VOLUME, "device": "/dev/absent; reboot"},
        "not a block device": {**VOLUME, "device": "/etc/passwd"},
        "No disk is ever guessed": VOLUME,
        "allow_data_loss": {"backing": "ramdisk"},
        "would fill up": {"backing": "ramdisk", "allow_data_loss": True, "size": "2GiB"},
        "does not fit": {"backing": "ramdisk", "allow_data_loss": True, "size": "100TiB"},
    }
    before = state_of(host, *devices.values())
    run = lab.ansible.tasks([step("data_dir", options, name=cause) for cause, options in cases.items()], hosts="node1")
    for cause in cases:
        assert (run[cause].failed, run[cause].changed, cause in run[cause].msg) == (True, False, True), run[cause]
    assert state_of(host, *devices.values()) == before

    lab["node2"].stop_etcd()
    options = {**VOLUME, "device": devices["has no filesystem"], "wait_timeout": 1}
    assert "node2 is unreachable" in task_on(host, "data_dir", options).msg
    assert state_of(host, *devices.values()) == before


def fsync_mean(lab, host):
    def totals():
        page = lab.client(host).metrics()
        return [float(page[f"etcd_disk_wal_fsync_duration_seconds_{part}"]) for part in ("sum", "count")]

    before = totals()
    for number in range(40):
        lab.client(host).put(f"/probe/{number}", b"x" * 100_000)
    seconds, count = (later - earlier for earlier, later in zip(before, totals(), strict=True))
    return seconds / count


@pytest.mark.long
@pytest.mark.cgroup_v1
def test_the_slow_disk_incident(lab):
    host = lab["node1"]
    fast, slow = host.add_disk(), host.add_disk()
    host.run(f"mkfs.ext4 -q {slow}")
    for device in (host.var_device, slow):
        host.throttle(iops=20, device=device)
    before, pid = fsync_mean(lab, host), host.etcd_pid()
    tasks = [
        step("disk_benchmark", {"max_duration": "3s"}, name="found"),
        step("data_dir", {"backing": "volume", "device": slow}, name="no better"),
        step("ansible.builtin.command", {"cmd": "pgrep --exact etcd"}, name="pid"),
        step("data_dir", {**VOLUME, "device": fast}, name="moved"),
    ]
    with lab.write_load(interval=1) as load:
        run = lab.ansible.tasks(tasks, hosts="node1")
    assert (run["found"]["suitable"], run["found"]["path"]) == (False, DATA_DIR)
    assert "live member" in run["found"].warnings
    assert "too slow for etcd" in run["no better"].msg
    assert run["pid"]["stdout"] == str(pid)
    assert run["moved"]["after"]["device"] == fast, run.output
    assert fsync_mean(lab, host) < before / 4
    load.verify()


@pytest.mark.long
def test_a_missing_device_keeps_etcd_stopped_until_it_is_back(lab):
    host = lab["node1"]
    device = host.add_disk()
    options = {**VOLUME, "device": device}
    assert not task_on(host, "data_dir", options).failed
    drop_in = "/etc/systemd/system/etcd.service.d/remedy-etcd-var-lib-etcd.conf"
    host.run(f"rm {drop_in}")
    pid = host.etcd_pid()
    assert task_on(host, "data_dir", options).changed
    assert (host.exists(drop_in), host.etcd_pid()) == (True, pid)

    with lab.write_load() as load:
        host.unplug_disk(device)
        host.reboot()
        # Cuts short the wait for the device.
        eventually("the wait", lambda: host.run("systemctl kill remedy-etcd-var-lib-etcd-prepare"))
        wait_blocked(host)
        assert "not permitted" in host.run(f"mkdir {DATA_DIR}/member", check=False).stderr
        refused = lab.ansible.playbook("remedy.etcd.rejoin", {"remedy_replace_member": "node1"})
        assert (refused.changed, "The volume of node1 is missing" in refused.output) == (False, True), refused.output

        host.start_etcd()
        host.plug_disk(device)
        lab.wait_healthy()
    assert serving_from(host) == ("xfs", device)
    load.verify()


@pytest.mark.long
def test_failures_put_the_member_back(lab):
    host = lab["node1"]
    options = {**VOLUME, "device": host.add_disk("500M"), "format": "ext4"}
    original = serving_from(host)

    def start():
        return lab.ansible.tasks([step("data_dir", options, name="move")], hosts="node1", background=True)

    def check_put_back(result, cause):
        assert (result.failed, cause in result.msg, "was put back" in result.msg) == (True, True, True), result
        assert (serving_from(host), our_files(host), result["after"]["backing"]) == (original, [], "original")

    with lab.write_load() as load:
        with job_held_at(host, "stop") as job:
            run = start()
            run.wait_until(job)
            filler = f"{DATA_DIR}.remedy/target/lost+found/filler"
            host.run(f"head -c 500M /dev/zero > {filler}", check=False)
            host.run(f"head -c 8M /dev/urandom > {DATA_DIR}/grown")
        check_put_back(run.wait()["move"], "No space left")
        host.run(f"mount {options['device']} /mnt && rm /mnt/lost+found/filler && umount /mnt")

        unwilling = f"[Service]\nExecStartPre=+/bin/sh -c '! mountpoint {DATA_DIR}'\nRestartSec=0\n"
        host.write("/etc/systemd/system/etcd.service.d/unwilling.conf", unwilling)
        check_put_back(start().wait()["move"], "did not come back")
        host.run("rm /etc/systemd/system/etcd.service.d/unwilling.conf")

        with job_held_at(host, "apply") as job:
            run = start()
            run.wait_until(job)
            run.kill()
            host.cut_ssh()
        repeat = start().wait()["move"]
        assert (repeat.failed, repeat["after"]["backing"]) == (False, "volume"), repeat
    load.verify()


@pytest.mark.long
def test_without_a_backing_the_playbook_only_measures(lab):
    host = lab["node1"]
    before = state_of(host)
    run = lab.ansible.playbook("remedy.etcd.storage", args=["--limit", "node1"]).succeeded()
    assert re.search(rf"node1 +{DATA_DIR} +ext4 .* ms +10 ms +\d+ +(suitable|TOO SLOW)", run.output), run.output
    assert (run.changed, state_of(host)) == (False, before)
