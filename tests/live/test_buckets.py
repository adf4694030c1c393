"""Backups in a bucket, against two real S3 servers. All of it runs in a network that has only loopback."""

import errno
import hashlib
import json
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.lab import buckets
from tests.lab.ansible import Ansible, step
from tests.lab.buckets import KINDS, READER, BucketServer
from tests.lab.client import fill
from tests.lab.faults import Proxy
from tests.lab.hosts.network import loopback_only
from tests.lab.loopback import Cluster
from tests.lab.programs import etcd_bin, python39
from tests.live.hosts.sites import summary
from tests.live.scenarios import assert_refused
from tests.live.test_backup import new_identity

pytestmark = [pytest.mark.root, pytest.mark.xdist_group("buckets")]
MEGABYTES = 20


@pytest.fixture(scope="module")
def cluster():
    buckets.fetch_programs(), etcd_bin("3.6"), python39()
    with loopback_only(), Cluster(1, "3.6", tls="mutual") as made:
        fill(made.members[0].client, "/live/", MEGABYTES)
        yield made


@pytest.fixture(scope="module", params=KINDS)
def server(request, cluster):
    with BucketServer(request.param) as made:
        yield made


class Place:
    """A prefix in a new bucket."""

    def __init__(self, server, cluster, folder, **bucket):
        self.server, self.cluster, self.bucket = server, cluster, server.new_bucket(**bucket)
        self.url, self.identity = f"s3://{self.bucket}/site é/etcd", folder / "identity"
        self.recipients, self.ansible = [new_identity(self.identity)], Ansible(env=server.env)

    def backup(self, name, check_mode=False, environment=None, **options):
        given = {**self.cluster.connection, "dest": self.url, "recipients": self.recipients, **options}
        return step("backup", given, name=name, check_mode=check_mode, environment=environment or {})

    def take(self, name="take", **options):
        result = self.ansible.tasks([self.backup(name, **options)])[name]
        assert not result.failed, result.output
        return result

    @property
    def objects(self):
        return self.server.objects(self.bucket)

    @property
    def backups(self):
        """Every folder that has an object, hidden ones too."""
        return {f"s3://{self.bucket}/{key.rpartition('/')[0]}" for key in self.objects}


@pytest.fixture
def place(server, cluster, tmp_path):
    return Place(server, cluster, tmp_path)


@pytest.fixture
def proxy(server):
    made = Proxy(server.port + 20000, server.port)
    made.env = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{made.port}", "AWS_MAX_ATTEMPTS": "2"}
    yield made
    made.close()


def test_no_other_address_can_be_reached(cluster):
    buckets.require_no_way_out()
    # An address for documentation. Connecting a datagram socket looks for a route, and sends nothing.
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        assert probe.connect_ex(("192.0.2.1", 9)) == errno.ENETUNREACH


def test_check_apply_repeat_prune(place, server, cluster):
    # The keys come only from the task, as in a play that takes them from a vault.
    keys = {"environment": server.env}
    tasks = [place.backup("plan", True, **keys), place.backup("take", **keys)]
    tasks += [place.backup("again", max_age="1h", dest=f"{place.url}/", **keys), place.backup("second", **keys)]
    tasks += [place.backup("planned prune", True, keep=2, **keys), place.backup("prune", keep=2, **keys)]
    run = Ansible(env={"AWS_EC2_METADATA_DISABLED": "true"}).tasks(tasks, verbosity=4)

    assert [(one.changed, one.failed) for one in run.results] == [(name != 2, False) for name in range(6)], run.output
    assert run["planned prune"]["removed"] == run["prune"]["removed"] == [run["take"]["path"]] == [run["again"]["path"]]
    assert place.backups == {run["second"]["path"], run["prune"]["path"]}
    assert server.uploads(place.bucket) == []
    assert server.env["AWS_SECRET_ACCESS_KEY"] not in run.output
    assert [path for path in run.folder.rglob("*") if ":" in path.name] == []

    sealed, manifest = server.read(run["prune"]["snapshot"]), server.read(f"{run['prune']['path']}/manifest.json")
    assert json.loads(manifest)["snapshot"]["sha256"] == hashlib.sha256(sealed).hexdigest()
    clear = subprocess.check_output(["age", "-d", "-i", place.identity], input=sealed)
    assert (hashlib.sha256(clear[:-32]).digest(), len(clear)) == (clear[-32:], run["prune"]["size"])


def test_every_reader_finds_the_backup_behind_a_thousand_other_names(place, server, cluster, tmp_path):
    def put(number):
        server.client.put_object(Bucket=place.bucket, Key=f"site é/etcd/a-{number}{'/x' * (number % 50 == 0)}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(1100)))
    others, first = place.objects, place.take()
    given = {**cluster.variables, "remedy_backup_dest": place.url, "remedy_metrics_dir": tmp_path}
    status = summary(place.ansible.playbook("remedy.etcd.status", given))
    assert re.search(r"The last backup is \d+ (second|minute)s? old", status)
    (metrics,) = tmp_path.glob("*.prom")
    (line,) = [line for line in metrics.read_text().splitlines() if line.startswith("remedy_etcd_last_backup_time")]
    assert float(line.split()[-1]) > 1e9

    tasks = [
        step("diagnose", {**cluster.connection, "backup_dest": place.url, "sample": 1}, name="diagnose"),
        step("keyspace_info", {"snapshot": place.url, "identity": place.identity}, name="keyspace"),
        step("keyspace_info", {"snapshot": first["path"]}, name="without the key"),
        place.backup("prune", keep=1),
    ]
    run = place.ansible.tasks(tasks)
    assert run["diagnose"]["last_backup"]["path"] == first["path"], run.output
    assert (run["keyspace"]["snapshot"], run["keyspace"]["revision"]) == (first["snapshot"], first["revision"])
    assert run["keyspace"]["live_bytes"] > MEGABYTES * 1e6 * 0.9
    assert_refused(run["without the key"], "remedy_restore_identity")
    assert run["prune"]["removed"] == [first["path"]]
    assert others.items() < place.objects.items()


def test_a_run_that_is_killed_in_mid_upload_is_not_seen_and_the_next_cleans_up(place, server, proxy):
    first = place.take()
    proxy.allowance = MEGABYTES * 0.9e6
    run = place.ansible.tasks([place.backup("killed", environment=proxy.env)], background=True)
    run.wait_until(lambda: proxy.allowance <= 0, "most of the upload")
    # A run that is still at work keeps its upload.
    beside = place.take("beside")
    assert len(server.uploads(place.bucket)) == 1
    run.kill()

    read = place.ansible.task("keyspace_info", {"snapshot": place.url, "identity": place.identity})
    assert read["snapshot"] == beside["snapshot"], read.output
    last = place.take("next")
    assert place.backups == {one["path"] for one in (first, beside, last)}
    assert server.uploads(place.bucket) == []


def test_a_removal_that_is_killed_is_finished_by_the_next_run(place, proxy):
    first = place.take()
    path = first["path"].removeprefix("s3:/").replace(" é", "%20%C3%A9")
    proxy.stall(f"DELETE {path}/snapshot".encode())
    run = place.ansible.tasks([place.backup("killed", environment=proxy.env, keep=1)], background=True)
    manifest = f"{first['path']}/manifest.json".split("/", 3)[3]
    run.wait_until(lambda: manifest not in place.objects, "the removal to begin", interval=0.3)
    assert first["path"] in place.backups
    run.kill()
    again = place.take(max_age="1h")
    assert (again["taken"], place.backups) == (False, {again["path"]})


def test_a_failure_says_why_and_leaves_the_earlier_backups(place, server, proxy):
    place.take()
    before, proxy.request_limit = place.objects, 1e6
    nobody = {"AWS_ENDPOINT_URL": "http://127.0.0.1:9", "AWS_MAX_ATTEMPTS": "1"}
    cases = {
        "in the clear": ({"recipients": []}, "remedy_backup_allow_unencrypted"),
        "missing bucket": ({"dest": "s3://no-such-bucket/etcd"}, "bucket does not exist"),
        "missing bucket, in check mode": ({"dest": "s3://no-such-bucket", "check_mode": True}, "bucket does not exist"),
        "wrong secret": ({"environment": {"AWS_SECRET_ACCESS_KEY": "wrong"}}, "secret key is wrong"),
        "wrong key": ({"environment": {"AWS_ACCESS_KEY_ID": "wrong"}}, "does not know the access key"),
        "no key": ({"environment": dict.fromkeys(READER, "")}, "no access key was found"),
        "no profile": ({"environment": {"AWS_PROFILE": "gone"}}, "profile (gone) could not be found"),
        "no URL": ({"environment": {"AWS_ENDPOINT_URL": "127.0.0.1:9"}}, "AWS_ENDPOINT_URL"),
        "no server": ({"environment": nobody}, "cannot be reached"),
        "dropped": ({"environment": proxy.env}, "connection was lost"),
        **({"denied": ({"environment": READER}, "access was denied")} if server.kind == "seaweedfs" else {}),
    }
    run = place.ansible.tasks([place.backup(name, keep=1, **options) for name, (options, _words) in cases.items()])
    for name, (_options, words) in cases.items():
        assert_refused(run[name], words)
    assert (place.objects, server.uploads(place.bucket)) == (before, [])


def test_a_download_that_breaks_off_does_not_make_a_backup_count_as_damaged(place, proxy):
    place.take()
    before, proxy.reply_limit = place.objects, 1e6
    run = place.ansible.tasks([place.backup(str(age), environment=proxy.env, max_age=age, keep=1) for age in ("1h", 0)])
    for result in run.results:
        assert_refused(result, "GetObject", "connection was lost")
    assert place.objects == before


@pytest.mark.parametrize("server", ["seaweedfs"], indirect=True)
def test_object_lock_keeps_an_old_backup_and_the_run_goes_on(server, cluster, tmp_path):
    place = Place(server, cluster, tmp_path, ObjectLockEnabledForBucket=True)
    free, rule = place.take(), {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 1}}
    lock = {"ObjectLockEnabled": "Enabled", "Rule": rule}
    server.client.put_object_lock_configuration(Bucket=place.bucket, ObjectLockConfiguration=lock)
    locked = place.take()
    given = {"remedy_backup_dest": place.url, "remedy_backup_recipients": place.recipients, "remedy_backup_keep": 1}
    run = place.ansible.playbook("remedy.etcd.backup", cluster.variables | given).succeeded()
    tomorrow = f"{datetime.now(UTC) + timedelta(days=1, minutes=-1):%Y}"
    assert f"Not removed: {locked['path']}, since object lock keeps it until {tomorrow}" in summary(run)
    assert f"Removed {free['path']}" in summary(run)
    assert place.backups == {locked["path"], run.of("backup")[0]["path"]}


def test_a_profile_a_private_ca_and_a_full_disk(cluster, tmp_path):
    with BucketServer("rclone", tls=True, disk_size=f"{MEGABYTES * 1.7:.0f}m") as server:
        place = Place(server, cluster, tmp_path)
        settings = {name.lower().removeprefix("aws_"): value for name, value in server.env.items()}
        settings |= {name.lower(): server.env[name] for name in READER}
        (tmp_path / "config").write_text("\n".join(["[profile ops]", *(f"{k}={v}" for k, v in settings.items())]))
        chosen = {"AWS_CONFIG_FILE": tmp_path / "config", "AWS_PROFILE": "ops", "AWS_MAX_ATTEMPTS": 1}
        place.ansible = Ansible(env={**chosen, "AWS_EC2_METADATA_DISABLED": "true"})
        first = place.take(recipients=[], allow_unencrypted=True)
        before, other_ca = place.objects, {"AWS_CA_BUNDLE": str(cluster.authority.cert)}
        run = place.ansible.tasks([place.backup("full", keep=1), place.backup("other CA", environment=other_ca)])
        assert_refused(run["full"], "disk is full")
        assert_refused(run["other CA"], "AWS_CA_BUNDLE")
        assert (place.objects, place.backups) == (before, {first["path"]})
