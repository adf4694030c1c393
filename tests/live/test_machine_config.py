"""`machine_config` against Ignition's validator and a real apiserver. The tests play the pool's operator."""

import json
import re
import subprocess

import pytest
import yaml

from tests.lab import programs
from tests.lab.ansible import ROOT, Ansible, step
from tests.lab.control_plane import ControlPlane
from tests.lab.loopback import Cluster
from tests.lab.waiting import wait_for
from tests.lab.workloads import create, openshift_schema

pytestmark = pytest.mark.xdist_group("machine-config")

GROUP = "machineconfiguration.openshift.io"
NAME = "98-master-remedy-etcd"
POOL, CONFIGS = f"/apis/{GROUP}/v1/machineconfigpools/master", f"/apis/{GROUP}/v1/machineconfigs"
VOLUME = {"backing": "volume", "device": "/dev/disk/by-path/pci-0000:00:05.0", "format": True}
RAMDISK = {"backing": "ramdisk", "allow_data_loss": True}
RULES = [
    {"apiGroups": [GROUP], "resources": ["machineconfigs"], "verbs": ["get", "create", "update"]},
    {"apiGroups": [GROUP], "resources": ["machineconfigpools"], "verbs": ["get"]},
]


class OpenShift:
    def __init__(self, plane):
        self.plane = plane
        for kind in ("MachineConfig", "MachineConfigPool"):
            create(plane, openshift_schema(GROUP, kind))
        pool = {"apiVersion": f"{GROUP}/v1", "kind": "MachineConfigPool", "metadata": {"name": "master"}, "spec": {}}
        wait_for(lambda: self.send("POST", POOL.removesuffix("/master"), pool), "the schemas", ignore=AssertionError)
        rbac = "/apis/rbac.authorization.k8s.io/v1"
        self.send("POST", f"{rbac}/clusterroles", {"metadata": {"name": "mover"}, "rules": RULES})
        binding = {"roleRef": {"kind": "ClusterRole", "name": "mover"}, "subjects": [{"kind": "User", "name": "mover"}]}
        self.send("POST", f"{rbac}/clusterrolebindings", {"metadata": {"name": "mover"}, **binding})
        self.kubeconfig = plane.write_kubeconfig("mover", plane.authority.issue("mover", hosts=(), usages=("client",)))

    def send(self, method, path, body=None):
        status, reply = self.plane.request(method, path, body)
        assert status < 300, reply
        return reply

    def step(self, name, options, **keywords):
        return step("machine_config", {"kubeconfig": str(self.kubeconfig), **options}, name=name, **keywords)

    def config(self):
        status, reply = self.plane.request("GET", f"{CONFIGS}/{NAME}")
        return reply if status == 200 else None

    def render(self, name, *sources, **spec):
        configuration = {"name": name, "source": [{"name": source} for source in sources]}
        self.send("PATCH", POOL, {"spec": {"configuration": configuration, **spec}})

    def report(self, updated=3, total=3, condition="Updated", message=""):
        pool = self.send("GET", POOL)
        raised = {"type": condition, "status": "True", "message": message, "lastTransitionTime": "2026-01-01T00:00:00Z"}
        status = {"observedGeneration": pool["metadata"]["generation"], "conditions": [raised], "machineCount": total}
        status |= {"updatedMachineCount": updated, "readyMachineCount": updated}
        status |= {"unavailableMachineCount": total - updated, "degradedMachineCount": 0}
        status |= {"configuration": pool["spec"]["configuration"]} if updated == total else {}
        self.send("PATCH", f"{POOL}/status", {"status": status})


@pytest.fixture(scope="module")
def _openshift():
    with Cluster(1) as cluster, ControlPlane(cluster.connection) as plane:
        yield OpenShift(plane)


@pytest.fixture
def openshift(_openshift):
    _openshift.plane.request("DELETE", CONFIGS)
    _openshift.render("rendered-1", "00-master", paused=False, maxUnavailable=1)
    _openshift.report()
    return _openshift


def test_files_for_an_installation_are_valid(openshift, tmp_path):
    wanted = {"volume": VOLUME, "ramdisk": RAMDISK, "original": {"backing": "original"}}
    saves = {name: {**options, "dest": str(tmp_path / name)} for name, options in wanted.items()}
    refusals = {
        "allow_data_loss": {"backing": "ramdisk", "dest": str(tmp_path)},
        "would fill up": {**RAMDISK, "size": "2G", "dest": str(tmp_path)},
        "cannot go into a systemd unit": {**VOLUME, "device": "/dev/sd* %h", "dest": str(tmp_path)},
        "does not exist": {**VOLUME, "dest": str(tmp_path / "absent" / "file")},
        "not the name of a": {**VOLUME, "pool": "../x", "dest": str(tmp_path)},
        "Give kubeconfig": VOLUME,
    }
    run = Ansible().tasks(
        [
            step("machine_config", {**VOLUME, "dest": str(tmp_path)}, name="check", check_mode=True),
            *(step("machine_config", options, name=name) for name, options in (saves | refusals).items()),
            step("machine_config", saves["volume"], name="repeat"),
        ]
    )
    assert (run["check"].changed, run["volume"].changed, run["repeat"].changed) == (True, True, False), run.output
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(wanted)
    for cause in refusals:
        assert (run[cause].failed, cause in run[cause].msg) == (True, True), run[cause]
        assert "manifest" not in run[cause]
    for name in wanted:
        manifest = yaml.safe_load((tmp_path / name).read_text())
        assert manifest == run[name]["manifest"]
        config = json.dumps(manifest["spec"]["config"])
        validator = programs.packaged("ignition-validate", "ignition", "/usr/bin/ignition-validate")
        verdict = subprocess.run([validator, "-"], input=config, capture_output=True, text=True, check=False)
        assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")
        stored = openshift.send("POST", f"{CONFIGS}?dryRun=All&fieldValidation=Strict", manifest)
        assert stored["spec"]["config"] == manifest["spec"]["config"]


def test_the_guides_plays_run_as_written(openshift, tmp_path):
    volume, ramdisk = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/machine-config.md").read_text(), re.S)
    for folder in (".kube", "install/openshift"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / ".kube/config").write_text(openshift.kubeconfig.read_text())
    (tmp_path / "play.yml").write_text(volume + ramdisk)
    run = Ansible(env={"HOME": tmp_path}).playbook(tmp_path / "play.yml", background=True)
    run.wait_until("has not rendered")
    openshift.render("rendered-2", "00-master", NAME)
    openshift.report()
    assert [result.changed for result in run.succeeded().of("machine_config")] == [True, True]
    assert (tmp_path / f"install/openshift/{NAME}.yaml").exists()


def test_the_pool_is_followed_until_it_has_really_rolled_out(openshift):
    assert Ansible().tasks([openshift.step("check", VOLUME)], check=True)["check"].changed
    assert openshift.config() is None

    tasks = [openshift.step("apply", VOLUME), openshift.step("repeat", VOLUME)]
    tasks += [
        openshift.step("other", {**VOLUME, "device": "/dev/vdc"}),
        openshift.step("back", {"backing": "original"}),
    ]
    run = Ansible().tasks(tasks, background=True)
    # All this time the pool says Updated=True.
    run.wait_until("has not rendered")
    version = openshift.config()["metadata"]["resourceVersion"]
    openshift.render("rendered-2", "00-master", NAME)
    run.wait_until("not current yet")
    openshift.report(updated=1, condition="Updating")
    run.wait_until("1 of 3 nodes")
    openshift.plane.apiserver.kill()
    run.wait_until("does not answer")
    openshift.plane.apiserver.start()
    openshift.plane.wait_ready()
    assert openshift.config()["metadata"]["resourceVersion"] == version
    openshift.report()

    # After a change, the pool already lists the config by name, and looks finished.
    run.wait_until(lambda: "has not rendered" in run.output.partition("TASK [back]")[2])
    openshift.render("rendered-3", "00-master", NAME)
    openshift.report(updated=0, condition="NodeDegraded", message="node1 failed to drain")
    run.wait()
    assert (run["apply"].changed, run["apply"]["pool"]["configuration"]) == (True, "rendered-2"), run.output
    assert (run["repeat"].failed, run["repeat"].changed, run["repeat"]["pool"]["rolled_out"]) == (False, False, True)
    assert "Roll out backing: original first" in run["other"].msg
    assert (run["back"].failed, run["back"].changed, "failed to drain" in run["back"].msg) == (True, True, True)


@pytest.mark.parametrize(
    ("cause", "options", "spec", "status"),
    [
        ("installation only", RAMDISK, {}, {}),
        ("is paused", VOLUME, {"paused": True}, {}),
        ("2 nodes at a time", VOLUME, {"maxUnavailable": 2}, {}),
        ("2 of 3 nodes are ready", VOLUME, {}, {"updated": 2}),
        ("allow_downtime", VOLUME, {}, {"updated": 1, "total": 1}),
    ],
)
def test_an_unsafe_rollout_is_refused(openshift, cause, options, spec, status):
    openshift.render("rendered-1", "00-master", **spec)
    openshift.report(**status)
    result = Ansible().tasks([openshift.step("apply", options)])["apply"]
    assert (result.failed, result.changed, cause in result.msg, openshift.config()) == (True, False, True, None), result
