"""Real members that cannot start or go on, named from the logs that they leave, on the oldest and newest etcd."""

import contextlib
import fcntl
import shutil
import subprocess
import threading
import time

import pytest

from tests.lab.ansible import Ansible, step
from tests.lab.client import EtcdError, fill
from tests.lab.loopback import Cluster
from tests.lab.waiting import wait_for
from tests.live.diagnosis import failures
from tests.live.diagnosis.test_faults import fault_warnings, from_logs, look
from tests.unit.diagnosis.helpers import diagnose, finding, severities

SERIES = [("3.4", "capnslog"), ("3.7", "zap")]
# Each of these ends the member before it takes part in the cluster, so its old data is still good afterwards.
FAILED_STARTS = [
    (failures.damage_the_database, "data_corrupt"),
    (failures.damage_the_meta_pages, "data_corrupt"),
    (failures.cut_the_database, "data_corrupt"),
    (failures.damage_the_wal, "data_corrupt"),
    (failures.wipe, "data_lost"),
    (failures.wipe_and_join, "data_lost"),
    (failures.listen_on_a_foreign_address, "bad_config"),
    (failures.misspell_a_flag, "bad_config"),
    (failures.shorten_the_election, "bad_config"),
    (failures.limit_memory, "out_of_memory"),
    (failures.limit_files, "file_limit"),
]


@pytest.fixture(scope="module", params=SERIES, ids=lambda series: series[0])
def cluster(request):
    version, logger = request.param
    with Cluster(3, version, flags={"logger": logger}) as cluster:
        fill(cluster.members[0].client, "/filler/", 1, value_size=10_000)
        yield cluster


@contextlib.contextmanager
def broken(member, breakage):
    """Starts the member with that done to it and an empty log, and mends it afterwards."""
    member.wait_ready()
    member.stop()
    good, flags = shutil.copytree(member.data_dir, f"{member.data_dir}.good"), dict(member.flags)
    breakage(member)
    member.log_file.write_text("")
    member.start()
    try:
        yield
    finally:
        member.kill()
        shutil.rmtree(member.data_dir, ignore_errors=True)
        shutil.move(good, member.data_dir)
        member.flags, member.prefix = flags, []
        member.start()
        member.wait_ready()


def first(result):
    return result["verdict"], next(iter(severities(result)), None)


def test_a_healthy_life_gives_no_warning_and_no_error(cluster):
    for member in cluster.members:
        member.restart()
        member.client.defragment()
    wait_for(lambda: not fault_warnings(from_logs(*cluster.members)), "the peers to reconnect")
    assert from_logs(*cluster.members)["errors"] == []


@pytest.mark.parametrize(("breakage", "name"), FAILED_STARTS, ids=[one.__name__ for one, _name in FAILED_STARTS])
def test_a_failed_start_is_named_first(cluster, breakage, name):
    member = cluster.members[2]
    with broken(member, breakage):
        member.process.wait(120)
        assert first(from_logs(member)) == ("critical", name), member.log()[:6000]
        assert "member_crashed" not in severities(from_logs(member))
    assert severities(from_logs(member))[name] != "critical"


def test_a_member_that_founded_its_own_cluster(cluster):
    member = cluster.members[2]
    with broken(member, failures.found_another_cluster):
        for witness in (member, cluster.members[0]):
            wait_for(lambda: first(from_logs(witness))[1] == "cluster_id_mismatch", "the refusals")  # noqa: B023
        member.client.copy(timeout=60).revision()
        live = look(cluster)
        assert first(live) == ("critical", "cluster_id_mismatch"), live["summary"]
        assert f"remedy_replace_member={member.name}" in finding(live, "cluster_id_mismatch")["remedy"]


def test_a_database_that_another_process_holds(cluster):
    member = cluster.members[2]
    with contextlib.ExitStack() as holder:

        def hold(member):
            fcntl.flock(holder.enter_context(open(member.data_dir / "member/snap/db", "rb")), fcntl.LOCK_EX)

        with broken(member, hold):
            wait_for(lambda: first(from_logs(member)) == ("critical", "database_locked"), "its complaint", interval=1)
            assert first(look(cluster)) == ("critical", "database_locked")
    assert severities(from_logs(member))["database_locked"] == "info"


def test_a_learner_that_never_starts(cluster):
    learner, voter = cluster.add_learner("late", start=False), cluster.leader()
    (listed,) = [f"{int(one['ID']):x}" for one in voter.client.members() if one.get("isLearner")]
    try:
        with pytest.raises(EtcdError) as refused:
            voter.etcdctl.run("member", "promote", listed)
        assert first(diagnose(str(refused.value))) == ("warning", "learner_stuck")
        assert severities(look(cluster))["learner_stuck"] == "info"
        # With its addition out of sight, it is no longer taken to be joining.
        time.sleep(2)
        live = Ansible().task("diagnose", cluster.connection | {"sample": 1, "since": 1})
        assert "learner_stuck" in fault_warnings(live), live["summary"]
        assert finding(live, "learner_stuck")["remedy"].endswith(f"remedy_remove_member={listed}")
        status = Ansible().playbook("remedy.etcd.status", cluster.variables).succeeded()["Summary"]["msg"]
        assert f": A LEARNER IS DOWN: {listed}. The voters are healthy." in status[0]
        assert status[-1].endswith(" remedy.etcd.diagnose")
    finally:
        voter.etcdctl.run("member", "remove", listed)
        cluster.members.remove(learner)


@pytest.mark.parametrize(("version", "logger"), SERIES)
def test_a_client_with_the_wrong_password(version, logger):
    with Cluster(1, version, password="right", flags={"logger": logger}) as cluster:
        (member,) = cluster.members
        cluster.user = ("root", "wrong")
        for _attempt in range(3):
            with pytest.raises(EtcdError) as refused:
                member.etcdctl.run("get", "/key")
        cluster.user = ("root", "right")
        assert first(diagnose(str(refused.value))) == ("warning", "auth_failed")
        assert fault_warnings(from_logs(member)) == fault_warnings(look(cluster)) == {"auth_failed"}


@pytest.mark.parametrize("version", ["3.4", "3.7"])
def test_what_a_restore_refuses(version, tmp_path):
    with Cluster(1, version) as cluster:
        (member,) = cluster.members
        member.etcdctl.run("snapshot", "save", str(tmp_path / "whole"))
        shutil.copy(tmp_path / "whole", tmp_path / "damaged")
        failures.overwrite(tmp_path / "damaged", 10_000, 16)
        tool = cluster.bin / ("etcdctl" if version == "3.4" else "etcdutl")
        for source, target in [
            (tmp_path / "whole", member.data_dir),
            (tmp_path / "damaged", tmp_path / "one"),
            (member.data_dir / "member/snap/db", tmp_path / "two"),
        ]:
            command = [tool, "snapshot", "restore", source, "--data-dir", target]
            said = subprocess.run(command, capture_output=True, text=True, check=False, env={}).stderr
            assert first(diagnose(said)) == ("warning", "bad_restore"), said


def test_the_command_for_an_applications_full_database_cures_it():
    with Cluster(1, flags={"quota-backend-bytes": 4_000_000}) as cluster:
        (member,) = cluster.members

        def overwrite():
            for _write in range(100):
                member.client.put("/one", bytes(100_000))

        with pytest.raises(EtcdError, match="space exceeded") as refused:
            overwrite()
        ticket = f"$ kubectl -n shop logs shop-etcd-0\nError: {refused.value}\n"
        outside, _dashes, inside = diagnose(ticket)["next"]["command"].partition(" -- ")
        assert outside == "kubectl exec --namespace shop shop-etcd-0"
        env = {"PATH": f"{cluster.bin}:/usr/bin", "ETCDCTL_ENDPOINTS": cluster.endpoints[0]}
        subprocess.run(["sh", "-c", inside], env=env, check=True, capture_output=True)
        member.client.put("/one", bytes(100_000))
        assert not member.client.alarms()


def test_a_request_that_is_too_large(cluster):
    member, done = cluster.members[0], threading.Event()
    with pytest.raises(EtcdError) as refused:
        member.etcdctl.run("put", "/large", stdin=bytes(1_700_000))
    assert first(diagnose(str(refused.value))) == ("warning", "request_too_large")

    def insist():
        while not done.wait(0.2):
            with contextlib.suppress(EtcdError):
                member.client.put("/large", bytes(1_700_000))

    writer = threading.Thread(target=insist)
    writer.start()
    try:
        live = Ansible().task("diagnose", cluster.connection | {"sample": 4, "since": 1})
    finally:
        done.set()
        writer.join()
    assert severities(live)["request_too_large"] == "warning"


@pytest.mark.parametrize(("version", "logger"), SERIES)
def test_a_full_disk_and_a_removed_member(version, logger):
    with Cluster(3, version, flags={"logger": logger}) as cluster:
        removed, full, other = cluster.members

        def is_removed():
            # A removal can take effect although its reply is lost.
            with contextlib.suppress(EtcdError):
                other.etcdctl.run("member", "remove", removed.hex_id)
            return len(other.client.members()) == 2

        wait_for(is_removed, "the removal", ignore=EtcdError)
        removed.process.wait(120)
        removed.log_file.write_text("")
        removed.start()
        removed.process.wait(120)
        assert first(from_logs(removed)) == ("critical", "member_removed"), removed.log()[-6000:]

        full.stop()
        failures.fill_the_disk(full)
        full.start()

        def has_ended():
            with contextlib.suppress(EtcdError):
                other.client.copy(timeout=2).put("/more", bytes(1_000_000))
            return not full.running

        wait_for(has_ended, "the disk to stop the member")
        assert first(from_logs(full)) == ("critical", "disk_full"), full.log()[-6000:]


@pytest.mark.parametrize(("newer", "older"), [("3.5", "3.4"), ("3.7", "3.6")])
def test_a_downgrade(newer, older):
    with Cluster(1, newer) as cluster:
        (member,) = cluster.members
        wait_for(lambda: f'"cluster-version":"{newer}"' in member.log(), "the cluster's version")
        member.stop()
        failures.run_version(member, older)
        member.start()
        member.process.wait(120)
        assert first(from_logs(member)) == ("critical", "version_mismatch"), member.log()[-6000:]


@pytest.mark.parametrize("version", ["3.4", "3.5", "3.6", "3.7"])
def test_alarms_on_each_series_and_corrupt_with_no_member_id(version):
    with Cluster(1, version, flags={"quota-backend-bytes": 2_000_000}) as cluster:
        (member,) = cluster.members
        with pytest.raises(EtcdError, match="space exceeded"):
            fill(member.client, "/fill/", 20)
        wait_for(member.client.alarms, "the alarm")
        # From 3.6 on, a write that would pass the quota is refused unlogged. One that only the alarm stops is logged.
        logged = from_logs(member)
        assert "nospace_alarm" in severities(logged) or "alarm is raised" in " ".join(logged["unknown"])
        member.flags["quota-backend-bytes"] = 10**8
        member.restart()
        with pytest.raises(EtcdError, match="space exceeded"):
            member.client.put("/small", b"")
        wait_for(lambda: "nospace_alarm" in severities(from_logs(member)), "the refusal in the log")
        member.client.call("maintenance/alarm", action="ACTIVATE", alarm="CORRUPT")
        forms = ("simple", "json", "fields")
        outputs = [member.etcdctl.run("endpoint", "status", "-w", form) for form in (*forms, "table")]
        # The etcdctl of 3.4 panics on an alarm list as fields.
        outputs += [member.etcdctl.run("alarm", "list", "-w", form) for form in forms[: 2 if version == "3.4" else 3]]
        for output in outputs:
            assert {"nospace_alarm", "corrupt_alarm"} <= set(severities(diagnose(output))), output[:2000]
        if version >= "3.6":
            # The gauge knows only the alarms that were raised since the member's start.
            assert "corrupt_alarm" in severities(diagnose(member.client.metrics_page()))
        live = look(cluster)
        assert live["headline"].startswith("Writes are refused.")
        assert "raised by" not in finding(live, "corrupt_alarm")["summary"]
        assert "Keys under /fill/ take" in finding(live, "nospace_alarm")["summary"]


@pytest.mark.long
def test_the_member_whose_data_differs_and_the_last_backup(tmp_path):
    with Cluster(3) as cluster:
        odd, options = cluster.members[1], cluster.connection | {"sample": 1, "backup_dest": str(tmp_path)}
        odd.client.put("/key", b"the value as written")
        odd.stop()
        database = odd.data_dir / "member/snap/db"
        database.write_bytes(database.read_bytes().replace(b"as written", b"as altered"))
        odd.start()
        odd.wait_ready()
        run = Ansible().tasks(
            [
                step("diagnose", options, name="none"),
                step("backup", cluster.connection | {"dest": str(tmp_path)}, name="backup"),
            ]
        )
        assert (run["none"]["last_backup"], "holds none" in " ".join(run["none"]["unknown"])) == (None, True)
        assert first(run["none"]) == ("critical", "data_diverged"), run["none"]["summary"]
        assert finding(run["none"], "data_diverged")["remedy"].endswith(f"remedy_replace_member={odd.name}")
        odd.client.call("maintenance/alarm", action="ACTIVATE", alarm="CORRUPT")
        variables = cluster.variables | {"remedy_sample": "1", "remedy_backup_dest": str(tmp_path)}
        planned = Ansible().playbook("remedy.etcd.remediate", variables, check=True).succeeded()
    assert "The last backup is" in planned["Summary"].msg
    (result,) = planned.of("diagnose")
    assert result["last_backup"]["path"] == run["backup"]["path"]
    assert finding(result, "corrupt_alarm")["remedy"].endswith(f"rejoin -e remedy_replace_member={odd.name}")
