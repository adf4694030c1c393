"""Over a local connection, the controller is also the host."""

import hashlib
import os
from pathlib import Path

import pyrage
import pytest

from tests.lab.ansible import Ansible, step
from tests.lab.loopback import Cluster
from tests.lab.waiting import wait_for
from tests.live.leaks import Secrets

pytestmark = pytest.mark.xdist_group("local-secrets")


@pytest.mark.parametrize(("series", "route"), [("3.6", "auto"), ("3.4", "auto"), ("3.7", "auto"), ("3.5", "gateway")])
@pytest.mark.long_cases("3.4-auto", "3.7-auto", "3.5-gateway")
def test_a_killed_encrypted_backup_leaves_nothing_in_the_clear(series, route, tmp_path):
    marked, identity = Secrets(), pyrage.x25519.Identity.generate()
    with Cluster(1, series, tls="mutual") as cluster:
        cluster.members[0].client.put("/marked", marked.new("a value"))
        marked.add_key("the CA's key", cluster.authority.key.read_text())
        options = {**cluster.connection, "route": route, "dest": tmp_path / "backups", "staging_dir": tmp_path}
        options |= {"rehearse": True, "recipients": [str(identity.to_public())]}
        ansible = Ansible(path=[cluster.bin], env={"ANSIBLE_LOCAL_TEMP": tmp_path, "TMPDIR": tmp_path})
        others = set(Path("/dev/shm").iterdir())

        def folders():
            return [tmp_path, *(set(Path("/dev/shm").glob("remedy-etcd-backup-*")) - others)]

        run = ansible.tasks([step("backup", options)], background=True)
        run.wait_until(
            lambda: any("scratch.log" in files for one in folders() for _at, _folders, files in os.walk(one)),
            interval=0.005,
        )
        run.kill()
        assert marked.found_under(tmp_path) == {}
        wait_for(lambda: not marked.found_under(*folders()), "the scratch etcd's data to go", 20)

        result = ansible.task("backup", options)
    assert (result.get("rehearsed"), folders()) == (True, [tmp_path]), result.output
    opened = {path.name: pyrage.decrypt(path.read_bytes(), [identity]) for path in Path(result["path"]).glob("*.age")}
    assert hashlib.sha256(opened["snapshot.db.age"][:-32]).digest() == opened["snapshot.db.age"][-32:]
    assert marked.found_in(b"".join(opened.values())) == list(marked)


def test_a_password_in_the_tasks_environment_works_and_is_not_shown(tmp_path):
    marked = Secrets()
    with Cluster(1, "3.5", password=marked.new("the password")) as cluster:
        environment = {"ETCDCTL_USER": "root", "ETCDCTL_PASSWORD": marked["the password"]}
        environment["https_proxy"] = f"http://me:{marked.new('that of a proxy')}@127.0.0.1:9"
        tasks = [
            step("snapshot", {"endpoints": cluster.endpoints, "dest": tmp_path}, name=name, environment=given)
            for name, given in (("with", environment), ("without", {}))
        ]
        run = Ansible(env={"ANSIBLE_PIPELINING": False}).tasks(tasks, verbosity=4)
    assert marked.found_in(run.output) == []
    assert (run["with"].failed, run["without"].failed) == (False, True), run.output
