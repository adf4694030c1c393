"""Every playbook at -vvvv over SSH, really at work, on a cluster that is full of marked secrets."""

import json

import pytest
import yaml
from pyrage import x25519

from tests.lab.ansible import ROOT, step
from tests.lab.client import fill
from tests.lab.hosts.disasters import crash
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.lab import FORMS, HostLab
from tests.lab.hosts.machine import eventually, on_each
from tests.live.hosts.sites import summary
from tests.live.leaks import ControllerDisk, Secrets

SETTINGS = {"systemd": "/etc/etcd.env", "kubeadm": "/etc/kubernetes/manifests/etcd.yaml"}
CREDENTIALS = {
    "systemd": ("/etc/ssl/etcd/ssl", "ca.pem", "admin-{host}.pem", "admin-{host}-key.pem"),
    "kubeadm": ("/etc/kubernetes/pki/etcd", "ca.crt", "healthcheck-client.crt", "healthcheck-client.key"),
}
FORMS_AND_MARKS = [pytest.param(form, marks=[pytest.mark.cgroup_v1] * (form == "kubeadm")) for form in FORMS]


def plant_in_environment(host, variables):
    """etcd logs a variable of its own prefix that it does not know, with the value."""
    path, before = SETTINGS[host.lab.form.name], host.etcd_pid()
    if host.lab.form.name == "systemd":
        host.write(path, host.read(path) + "".join(f"{name}={value}\n" for name, value in variables.items()), 0o640)
        host.run("systemctl restart --no-block etcd")
    else:
        pod = yaml.safe_load(host.read(path))
        pod["spec"]["containers"][0]["env"] = [{"name": name, "value": value} for name, value in variables.items()]
        host.write(path, yaml.safe_dump(pod), 0o600)
    eventually("etcd's restart", lambda: host.etcd_pid() not in (None, before), 120)


def delete_a_secret(lab, value):
    if lab.form.name == "kubeadm":
        lab.kubectl("create", "namespace", "shop")
        lab.kubectl("-n", "shop", "create", "secret", "generic", "database", f"--from-literal=password={value}")
        lab.kubectl("-n", "shop", "delete", "secret", "database")
        return
    key, metadata = "/registry/secrets/shop/database", {"name": "database", "namespace": "shop"}
    lab.etcd.put(
        key, json.dumps({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"password": value}})
    )
    lab.etcd.delete(key)


def plant(lab, marked):
    """Returns an inventory in which only node2 and node3 have pipelining."""
    environment = {name: marked.new(name) for name in ("ETCD_ROOT_PASSWORD", "S3_ACCESS")}
    on_each(lab.hosts, lambda host: plant_in_environment(host, environment))
    lab.wait_healthy()
    # The keyspace playbook is there to name the largest keys, so the marked one is not among those.
    lab.etcd.put(f"/sessions/{marked.new('a key in etcd')}", "small")
    lab.etcd.put("/values/large", marked.new("a value") * 10000)
    fill(lab.etcd, "/live/", 2)
    delete_a_secret(lab, marked.new("a deleted Secret"))

    inventory = yaml.safe_load(lab.inventory.read_text())
    folder, *files = CREDENTIALS[lab.form.name]
    for host in lab.hosts:
        for path in host.run(["grep", "-rl", "PRIVATE KEY", folder]).stdout.split():
            marked.add_key(f"{path} of {host.name}", host.read(path))
        paths = [f"{folder}/{name.format(host=host.name)}" for name in files]
        own = dict(zip(("remedy_ca_cert", "remedy_client_cert", "remedy_client_key"), paths, strict=True))
        inventory["etcd"]["hosts"][host.name] |= own | {"ansible_pipelining": host.name != "node1"}
    inventory["etcd"]["vars"] |= {"remedy_username": "root", "remedy_password": marked.new("remedy_password")}
    return inventory


class Sweep:
    def __init__(self, lab, disk, folder):
        self.marked, self.played, self.surprises = Secrets(), set(), {}
        self._disk, self._reports = disk, folder / "reports"
        self._reports.mkdir()
        self.ansible = disk.ansible(plant(lab, self.marked))

    def leaks(self, run):
        places = {
            "output": self.marked.found_in(run.output + str(run.results)),
            "reports": self.marked.found_under(self._reports),
            "temporary files": self._disk.holds(self.marked),
        }
        return {place: names for place, names in places.items() if names}

    def play(self, name, says, changes=True, limit=None, rc=0, **variables):
        """A member that restarts takes the same steps as the next, so most runs are limited to one."""
        variables |= {"metrics_dir": self._reports}
        variables |= {"report_dir": self._reports, "sample": "1s"} if name in ("diagnose", "remediate") else {}
        given = {f"remedy_{key}": value for key, value in variables.items()}
        args = ["--limit", limit] if limit else []
        log = {"ANSIBLE_LOG_PATH": self._reports / "ansible.log"}
        run = self.ansible.playbook(f"remedy.etcd.{name}", given, diff=True, verbosity=4, args=args, env=log)
        assert self.leaks(run) == {}, name
        assert "SSH: EXEC" in run.output or "SESSION ssh" in run.output
        if (run.rc, run.changed, says in summary(run)) != (rc, changes, True):
            self.surprises[name] = run.rc, run.changed, summary(run)
        self.played.add(name)
        print(name, self.surprises.get(name, ""), flush=True)


def play_all(lab, play, backups, identity_file):
    at_once, thresholds = {"settle": "0s"}, {"min_db_size": "1MB", "min_unused_percent": 10}
    play("status", "ealthy", changes=False)
    play("keyspace", "/live/", changes=False, top=3)
    play("certificates", "node1", changes=False)
    play("leases", "", changes=False, rc=2)
    play("upgrade_check", "3.6", changes=False, rc=2)
    play("undelete", "secrets/shop/database", changes=False)
    lab.fragment(4)
    play("defrag", "node1", limit="node1", **thresholds, **at_once)
    lab.fragment(4)
    play("remediate", "", limit="node2", **thresholds, **at_once)
    play("timing", "node2", limit="node2", heartbeat_interval="200ms", election_timeout="4s", **at_once)
    play("settings", "node1", limit="node1", settings={"snapshot-count": 20000}, **at_once)
    volume = {"device": lab["node2"].add_disk("600M"), "format": True, "allow_slow_device": True}
    play("storage", "node2", limit="node2", backing="volume", **volume, **at_once)
    crash(lab["node1"])
    lab["node1"].run(f"rm -r {DATA_DIR}/member")
    play("diagnose", "node1", changes=False)
    play("rejoin", "node1", replace_member="node1")
    consents = {"allow_data_loss": True, "allow_rollback": True}
    play("restore", "Restored 3", restore_from=backups, restore_identity=identity_file, **consents)


def play_on_kubernetes(play):
    """Those that have nothing to change without it, and one that edits a manifest."""
    play("undelete", "secrets/shop/database", undelete="secrets/shop/database")
    play("certificates", "node1", limit="node1", renew=True, renew_within="9000h")
    play("leases", "kube-scheduler", limit="node2", leases_apply=True)
    play("settings", "node3", limit="node3", settings={"max-txn-ops": 256}, settle="0s")


@pytest.mark.long
@pytest.mark.parametrize("form", FORMS_AND_MARKS)
def test_no_playbook_shows_a_secret_or_writes_one_to_the_controllers_disk(form, tmp_path):
    identity, backups = x25519.Identity.generate(), tmp_path / "reports/backups"
    (tmp_path / "identity").write_text(str(identity))
    with HostLab(form) as lab, ControllerDisk(lab, tmp_path) as disk:
        sweep = Sweep(lab, disk, tmp_path)
        sweep.marked["the identity"] = str(identity)
        sweep.play("backup", ", encrypted", backup_dest=backups, backup_recipients=[str(identity.to_public())])
        if form == "kubeadm":
            play_on_kubernetes(sweep.play)
        else:
            play_all(lab, sweep.play, backups, tmp_path / "identity")
            assert sweep.played == {path.stem for path in (ROOT / "playbooks").glob("[!_]*.yml")}

        # The search itself: Ansible's own modules do leak, and a file counts also after it is removed.
        copy, report = disk.path / "copy", tmp_path / "reports/copy"
        fetches = [
            step("ansible.builtin.fetch", {"src": SETTINGS[form], "dest": dest, "flat": True})
            for dest in (copy, report)
        ]
        remove = step("ansible.builtin.set_fact", {"gone": f"{{{{ lookup('pipe', 'rm {copy}') }}}}"})
        found = sweep.leaks(sweep.ansible.tasks([*fetches, remove], hosts="node1", verbosity=4))
        caught = [place for place in found if "S3_ACCESS" in str(found[place])]
    assert (caught, sweep.surprises) == (["output", "reports", "temporary files"], {})
