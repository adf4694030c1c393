"""The power fails at each step of a change, and takes what was not synced. The next run finishes or undoes the change.

The steps are counted, not listed, so a new one is cut too. With -s, each cut prints where it fell.
"""

import itertools
import sys

import pytest

from tests.lab.hosts.disasters import commands_in, diagnose, leftovers, lose_quorum, old_data
from tests.lab.hosts.host import DATA_DIR, Host
from tests.lab.hosts.interruptions import job_held_at, steps_passed, unit_held_at
from tests.lab.hosts.machine import eventually, on_each
from tests.lab.hosts.storage import MoveJob, member_ids, our_files, serving_from
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.timeout(3000)

ONLY_NODE1 = ["--limit", "node1"]
DATA_UNIT = "remedy-etcd-var-lib-etcd-data.service"


def own_worker(name):
    return pytest.mark.xdist_group(f"power-{name}")


def cut_during(run, host, held, victims=None):
    """The controller loses power too. Returns the step, or None if the run has ended without reaching it."""
    wait_for(lambda: run.process.poll() is not None or held(), "the step", timeout=300, interval=0.2)
    if not held():
        run.succeeded()
        return None
    steps = steps_passed(host)
    run.kill()
    on_each(victims or [host], Host.cut_power)
    on_each(victims or [host], Host.boot)
    print(f"cut at {len(steps)}: {steps[-1]}", file=sys.stderr)
    return steps[-1]


def each_step(host, start, victims=None, prepare=lambda: None):
    """Starts one run after another, and cuts each a step later. Yields that step, and at last None."""
    for number in itertools.count(1):
        prepare()
        with job_held_at(host, number) as held:
            step = cut_during(start(), host, held, victims)
        yield step
        if step is None:
            return


def rejoin(lab, **options):
    return lab.ansible.playbook(
        "remedy.etcd.rejoin", {"remedy_replace_member": "node1", "remedy_wait_timeout": "60s"}, **options
    )


def follow(lab, refusal, playbook):
    commands = commands_in(refusal["Summary"]["msg"])
    if commands and commands[0].endswith("remedy.etcd.diagnose"):
        findings, refusal = diagnose(lab)
        commands = commands_in(finding["remedy"] for finding in findings[:1])
    assert [playbook in command for command in commands[:1]] == [True], "\n".join(refusal["Summary"]["msg"])
    lab.ansible.as_typed(commands[0]).succeeded()


def assert_whole(lab, load):
    load.verify()
    first, *others = member_ids(lab)
    assert others == [first, first]
    assert [(name, is_learner) for name, _id, is_learner in first] == [(host.name, None) for host in lab.hosts]
    for host in lab.hosts:
        assert leftovers(host) == []
        # etcd panics like this when it starts on a log that lacks what it has acknowledged.
        assert "out of range" not in host.etcd_log()


def set_snapshot_count(lab, count, **options):
    variables = {"remedy_settings": {"snapshot-count": count}, "remedy_settle": 0}
    return lab.ansible.playbook("remedy.etcd.settings", variables, args=ONLY_NODE1, **options)


def assert_snapshot_count(host, count):
    setting = f"ETCD_SNAPSHOT_COUNT={count}"
    assert setting in host.read(f"/proc/{host.etcd_pid()}/environ").split("\0")
    assert setting in host.read("/etc/etcd.env").split()


@own_worker("settings")
def test_a_change_of_settings_is_finished_after_a_cut_at_its_start(lab):
    host = lab["node1"]
    with lab.write_load() as load:
        with job_held_at(host, "start") as held:
            assert cut_during(set_snapshot_count(lab, 5000, background=True), host, held)
        set_snapshot_count(lab, 5000).succeeded()
    assert_snapshot_count(host, 5000)
    assert_whole(lab, load)


@pytest.mark.long
@own_worker("settings")
def test_a_change_of_settings(lab):
    host, counts, steps = lab["node1"], [5000], set()
    with lab.write_load(limit=3000) as load:
        for step in each_step(host, lambda: set_snapshot_count(lab, counts[-1], background=True)):
            set_snapshot_count(lab, counts[-1]).succeeded()
            assert_snapshot_count(host, counts[-1])
            assert_whole(lab, load)
            counts.append(counts[-1] + 1)
            steps.add(step)
    assert steps >= {"prepare", "stop", "apply", "start", "clean_up", "done"}


@pytest.mark.long
@pytest.mark.parametrize(
    ("source", "target"),
    [
        pytest.param(source, target, marks=own_worker(source))
        for source, target in (("original", "volume"), ("volume", "ramdisk"), ("ramdisk", "original"))
    ],
)
def test_a_move(lab, source, target):
    host, steps = lab["node1"], set()
    job, device = MoveJob(host), host.add_disk("8G")
    backings = {host.var_device: "original", device: "volume", "tmpfs": "ramdisk"}
    variables = {"remedy_backing": target, "remedy_settle": 0, "remedy_snapshot": False}
    if target == "volume":
        variables |= {"remedy_device": device, "remedy_format": "ext4", "remedy_allow_slow_device": True}
    if target == "ramdisk":
        variables |= {"remedy_allow_data_loss": True}

    def move(**options):
        return lab.ansible.playbook("remedy.etcd.storage", variables, args=ONLY_NODE1, **options)

    def go_back():
        remove_old_data = f"rm -rf {DATA_DIR}*/remedy-old-* {DATA_DIR}.remedy/target/remedy-old-*"
        host.run(remove_old_data)
        if backings[serving_from(host)[1]] != source:
            assert job.move(source, device)["applied"]
        host.run(remove_old_data)

    with lab.write_load(limit=3000) as load:
        for step in each_step(host, lambda: move(background=True), prepare=go_back):
            if (run := move()).rc:
                # A cut empties a ramdisk. Where that held the member's only current data, the others give it back.
                assert "ramdisk" in (source, target), run.output
                follow(lab, run, "remedy.etcd.rejoin")
                move().succeeded()
            assert backings[serving_from(host)[1]] == target
            assert_whole(lab, load)
            steps.add(step)
    assert steps >= {"prepare", "stop", "apply", "held", "start", "clean_up", "done"}


@pytest.mark.long
@own_worker("save")
def test_a_ramdisk_save_and_its_loading(lab):
    host, outcomes = lab["node1"], []
    assert MoveJob(host).move("ramdisk")["applied"]
    with lab.write_load(limit=3000) as load:
        for number in itertools.count(1):
            with unit_held_at(host, number) as held:
                host.run(f"systemctl stop --no-block etcd {DATA_UNIT} var-lib-etcd.mount")
                eventually("the save", lambda: held() or is_idle(host))
                if not held():
                    host.start_etcd()
                    eventually("the loading", lambda: held() or is_idle(host))
                if not held():
                    break
                steps = steps_passed(host)
                host.cut_power()
                host.boot()
            eventually("the boot to end", lambda: is_idle(host))
            outcomes.append("started" if host.etcd_pid() else "rejoined")
            print(f"cut at {number}: {steps[-1]}, {outcomes[-1]}", file=sys.stderr)
            if not host.etcd_pid():
                assert "ramdisk was not saved" in host.run(f"journalctl -b --unit={DATA_UNIT}").stdout
                rejoin(lab).succeeded()
            assert_whole(lab, load)
    # The save counts from when its marker is synced until etcd may write again.
    assert [outcome for outcome, _cuts in itertools.groupby(outcomes)][:2] == ["rejoined", "started"]
    assert_whole(lab, load)


def cluster_id(lab):
    return lab.etcd.status()["header"]["cluster_id"]


def is_idle(host):
    return not host.run("systemctl list-jobs --no-legend").stdout.strip()


@pytest.mark.long
@own_worker("rejoin")
def test_a_rejoin(lab):
    host, steps = lab["node1"], set()

    def start():
        host.stop_etcd()
        host.run(f"truncate --size=0 {DATA_DIR}/member/wal/*.wal && rm -rf {DATA_DIR}/remedy-old-*")
        # Like kubeadm's first node, it knows of no other member, and would found a cluster if it were started empty.
        host.run(r"sed -i 's/^\(ETCD_INITIAL_CLUSTER=\).*/\1node1=https:\/\/" + rf"{host.address}:2380/' /etc/etcd.env")
        host.run("sed -i 's/STATE=existing/STATE=new/' /etc/etcd.env")
        host.sync()
        return rejoin(lab, background=True)

    def finish(replaced):
        rejoin(lab).succeeded()
        assert_whole(lab, load)
        assert (member_ids(lab)[0][0] != replaced, our_files(host)) == (True, [])
        assert host.run(f"find {DATA_DIR}/remedy-old-* -name db -size +0").stdout
        return member_ids(lab)[0][0]

    with lab.write_load(limit=3000) as load:
        member = member_ids(lab)[0][0]
        for step in each_step(host, start):
            member = finish(member)
            steps.add(step)
        # These two steps are in etcd's member list, and in no journal.
        for announcement in ("adding node1", "promoting node1"):
            run = start()
            run.wait_until(announcement)
            run.kill()
            host.cut_power()
            host.boot()
            member = finish(member)
    assert steps >= {"held", "prepare", "stop", "apply", "start", "clean_up", "done"}


@pytest.mark.long
@own_worker("restore")
def test_a_restore_with_every_host_cut(lab):
    survivor, steps, loads, cluster_ids = lab["node1"], set(), [], [cluster_id(lab)]

    def restore(**options):
        variables = {"remedy_restore_from": "survivors", "remedy_allow_data_loss": True}
        return lab.ansible.playbook("remedy.etcd.restore", variables, **options)

    def start():
        lab.make_leader(survivor)
        on_each(lab.hosts, lambda host: host.run(f"rm -rf {DATA_DIR}/remedy-old-*"))
        with lab.write_load(interval=0.02) as load:
            wait_for(lambda: len(load.acknowledged) > 20, "writes")
            lose_quorum(lab, survivor)
        for host in lab.hosts[1:]:
            host.sync()
        loads.append(load)
        return restore(background=True)

    for step in each_step(survivor, start, victims=lab.hosts):
        run = restore() if step else None
        # Members that were not yet fenced have started empty. They follow the survivor, or form a cluster without it.
        if run and run.rc and "The cluster has quorum" in run.output:
            assert step in ("begun", "held", "done"), run.output
            for host in (host for host in lab.hosts if not host.etcd_pid()):
                lab.ansible.playbook("remedy.etcd.rejoin", {"remedy_replace_member": host.name}).succeeded()
        elif run and run.rc:
            follow(lab, run, "remedy.etcd.restore")
        for load in loads:
            assert_whole(lab, load)
        assert len(old_data(survivor)) == (cluster_id(lab) != cluster_ids[-1])
        cluster_ids.append(cluster_id(lab))
        steps.add(step)
    assert steps >= {"begun", "held", "extracted", "staged", "set_aside", "install", "start", "done"}
