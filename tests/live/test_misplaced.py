"""A key or a URL where a path belongs is refused: nothing is made, and nothing quotes it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from pyrage import x25519

from tests.lab.ansible import Ansible, step
from tests.live.hosts.sites import summary
from tests.live.scenarios import assert_refused

pytestmark = pytest.mark.xdist_group("misplaced")

KEY = str(x25519.Identity.generate())
MARK = KEY[-40:]
URL = f"s3://user:{MARK}@bucket/x"


@pytest.fixture
def cluster(shared_cluster):
    return shared_cluster(1, "3.6")


def assert_unseen(run):
    assert MARK.lower() not in (run.output + str(run.results)).lower()


def made_by(run):
    return [path for path in run.folder.rglob("*") if ":" in path.name]


def test_no_option_takes_a_url_for_a_path(cluster, tmp_path):
    cases = [
        ("backup", "dest", {}),
        ("backup", "staging_dir", {"dest": tmp_path}),
        ("snapshot", "dest", {}),
        ("diagnose", "report", {"sample": "1"}),
        ("diagnose", "paths", {}),
        ("diagnose", "backup_dest", {"sample": "1"}),
        ("keyspace_info", "snapshot", {}),
        ("keyspace_info", "scratch_dir", {}),
        ("deletion_info", "encryption_config", {}),
        ("undelete", "dest", {"objects": ["namespaces/shop"]}),
        ("machine_config", "dest", {"backing": "ramdisk", "allow_data_loss": True}),
        ("leader_election", "path", {"profile": "resilient"}),
        ("disk_benchmark", "path", {}),
        ("member_info", "ca_cert", {}),
    ]
    tasks = [step(one, {**cluster.connection, **more, key: URL}, name=f"{one} {key}") for one, key, more in cases]
    tasks += [step("backup", {**cluster.connection, "dest": URL}, name="check mode", check_mode=True)]
    tasks += [step("backup", {**cluster.connection, "dest": "me@nas:/backups"}, name="scp")]
    run = Ansible().tasks(tasks, verbosity=4)

    assert made_by(run) == []
    for module, option, _more in cases:
        assert_refused(run[f"{module} {option}"], f"{option} looks like a URL|{option} is neither a path nor s3://")
    assert_refused(run["check mode"], "URL")
    assert_refused(run["scp"], "neither a path")
    assert_unseen(run)


@pytest.mark.parametrize(
    ("playbook", "variable"),
    [
        ("backup", "backup_dest"),
        ("restore", "restore_from"),
        ("diagnose", "report_dir"),
        ("defrag", "snapshot_dest"),
        ("status", "metrics_dir"),
    ],
)
@pytest.mark.long_cases("restore-restore_from", "diagnose-report_dir", "defrag-snapshot_dest", "status-metrics_dir")
def test_no_playbook_takes_a_url_for_a_path(cluster, playbook, variable):
    run = Ansible().playbook(f"remedy.etcd.{playbook}", {**cluster.variables, f"remedy_{variable}": URL}, verbosity=4)
    assert made_by(run) == []
    assert re.search(rf"FAILED: remedy_{variable} (looks like a URL|is neither a path).*nothing was done", summary(run))
    assert (run.rc, run.changed) == (2, False)
    assert_unseen(run)


@pytest.mark.parametrize(
    ("playbook", "variable", "way_out"),
    [
        ("restore", "restore_identity", "path of a file"),
        ("backup", "backup_recipients", "public half"),
        ("status", "client_key", "path of a file"),
        ("keyspace", "paths", "path of a file"),
    ],
)
@pytest.mark.long_cases(
    "backup-backup_recipients-public half", "status-client_key-path of a file", "keyspace-paths-path of a file"
)
def test_a_private_key_in_a_variable_is_never_printed(cluster, tmp_path, playbook, variable, way_out):
    needed = {"backup": {"remedy_backup_dest": tmp_path / "backups"}, "restore": {"remedy_restore_from": tmp_path}}
    variables = {**cluster.variables, **needed.get(playbook, {}), f"remedy_{variable}": KEY}
    run = Ansible().playbook(f"remedy.etcd.{playbook}", variables, verbosity=4)
    assert_unseen(run)
    assert f"{variable} holds a private key" in run.output
    assert way_out in run.output
    assert (run.rc, list(tmp_path.iterdir())) == (2, [])


def test_a_secret_on_the_command_line_is_not_listed_with_the_arguments(cluster, tmp_path):
    given = [f"remedy_backup_recipients={KEY}", f'{{"remedy_password": "{MARK}"}}', f"remedy_backup_dest={tmp_path}"]
    args = [word for one in given for word in ("-e", one)]
    run = Ansible().playbook("remedy.etcd.backup", cluster.variables, args=args, verbosity=4)
    assert_unseen(run)
    assert given[2] in run.output
    assert "remedy_backup_recipients holds a private key" in summary(run)


@pytest.mark.long
def test_a_private_key_from_a_vault_is_never_printed(cluster, tmp_path):
    (tmp_path / "password").write_text("open")
    unlock = ["--vault-password-file", tmp_path / "password"]
    vault = [Path(sys.executable).with_name("ansible-vault"), "encrypt_string", *unlock, KEY]
    sealed = subprocess.run(
        [*vault, "--name", "remedy_restore_identity"], input="", capture_output=True, text=True, check=True
    )
    (tmp_path / "vault.yml").write_text(sealed.stdout)
    args = [*unlock, "-e", f"@{tmp_path / 'vault.yml'}"]
    run = Ansible().playbook("remedy.etcd.restore", cluster.variables, args=args, verbosity=4)
    assert_unseen(run)
    assert "remedy_restore_identity holds a private key" in summary(run)
