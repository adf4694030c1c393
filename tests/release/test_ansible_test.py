"""ansible-test's sanity, units and integration, each of which must have run something."""

import json
import re
import sys

import pytest
import yaml

from tests.lab import programs
from tests.lab.ansible import ROOT
from tests.lab.control_plane import ControlPlane
from tests.lab.hosts.lab import HostLab
from tests.lab.loopback import Cluster
from tests.lab.waiting import wait_for
from tests.release.tools import run

PYTHON = "{}.{}".format(*sys.version_info)
TARGETS = ROOT / "tests/integration/targets"
ON_HOSTS = ("module_data_dir", "module_settings", "module_timing")

# ansible-test fetches a script from the web to get pip. This one uses ours, and so the machine's mirror.
GET_PIP = f"""\
import subprocess, sys
pins = [word for word in sys.argv if "==" in word]
subprocess.check_call([{sys.executable!r}, "-m", "pip", "--python", sys.executable, "install", "--no-compile", *pins])
"""


def test_sanity(copy):
    from ansible_test._internal.host_configs import NativePythonConfig
    from ansible_test._internal.python_requirements import get_venv_packages

    cache = programs.cache() / "tools-home/.ansible/test/cache"
    cache.mkdir(parents=True, exist_ok=True)
    pip = get_venv_packages(NativePythonConfig(version=PYTHON))["pip"]
    (cache / f"get_pip_{pip.replace('.', '_')}.py").write_text(GET_PIP)

    output = run("ansible-test", "sanity", "--local", "--python", PYTHON, cwd=copy)

    ran = set(re.findall(r'Running sanity test "([\w-]+)"', output))
    assert ran >= {"ansible-doc", "import", "pep8", "pylint", "validate-modules"}
    assert not re.search(r'"(import|pylint|validate-modules)".*\n.*No tests applicable', output)


def test_units(copy):
    output = run("ansible-test", "units", "--local", "--python", PYTHON, cwd=copy)
    assert re.search(r"\b[1-9]\d* passed", output), output
    assert not re.search(r"\d+ skipped", output), output


def test_every_public_module_has_an_integration_target():
    # A target named like one of the roles would run that role instead, against this machine.
    modules = {f"module_{path.stem}" for path in (ROOT / "plugins/modules").glob("[a-z]*.py")}
    assert modules == {path.name for path in TARGETS.iterdir()}


def integration(copy, targets, variables, prefix=()):
    (copy / "tests/integration/integration_config.yml").write_text(json.dumps(variables, default=str))
    output = run(*prefix, "ansible-test", "integration", "--local", "--python", PYTHON, *targets, cwd=copy)
    assert re.findall(r"Running (\w+) integration test role", output) == sorted(targets)
    assert output.count("All assertions passed") >= len(targets)


def test_integration(copy, tmp_path):
    with Cluster(3, tls="mutual") as cluster, ControlPlane(cluster.connection) as plane:
        plane.scheduler({})
        lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler"
        wait_for(lambda: plane.request("GET", lease)[0] == 200, "the scheduler's lease")
        cluster.fragment(4)
        variables = {"etcd_connection": cluster.connection, "kubeconfig": plane.kubeconfig, "scratch": tmp_path}
        variables["kubectl"] = programs.kubernetes_bin() / "kubectl"
        targets = [path.name for path in TARGETS.iterdir() if path.name not in ON_HOSTS]
        integration(copy, targets, variables | {"cases": ROOT / "tests/cases"})


@pytest.mark.long
@pytest.mark.root
def test_integration_on_hosts(copy):
    with HostLab("systemd") as lab:
        host, group = lab.followers()[0], yaml.safe_load(lab.inventory.read_text())["etcd"]
        variables = {"etcd_host": {"name": host.name, **group["hosts"][host.name], **group["vars"]}}
        integration(copy, ON_HOSTS, variables | {"device": host.add_disk("6G")}, lab.network.enter())
