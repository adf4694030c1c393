"""Running a member's own programs: on a processor that etcd calls unsupported, and out of its image."""

import os
import subprocess
from types import SimpleNamespace

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.module_utils._host import flags
from ansible_collections.remedy.etcd.plugins.module_utils._recovery import tools

# As etcd 3.4 behaves there.
ON_ARM = """#!/bin/sh
[ "$ETCD_UNSUPPORTED_ARCH" = arm64 ] || { echo 'etcd on unsupported platform'; exit 1; }
echo 'etcd Version: 3.4.23'
"""
OLD, NEW = (f"sha256:{digit * 64}" for digit in "12")
STORED = {
    "registry.example/etcd:3.6": NEW,
    f"registry.example/etcd@{OLD}": OLD,
    "docker.io/library/etcd:latest": NEW,
    "docker.io/team/etcd:3.6": NEW,
    "localhost:5000/etcd:latest": NEW,
}


def install(path, script):
    path.write_text(script)
    path.chmod(0o755)


@pytest.fixture
def arm_host(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(machine="aarch64"))
    install(tmp_path / "etcd", ON_ARM)
    install(tmp_path / "etcdctl", "#!/bin/sh\necho 'version 3.4.23 --initial-cluster-token'\n")
    return tmp_path


def test_the_tools_of_3_4_are_found_on_arm(arm_host):
    with tools.member_tools({"etcdctl": f"{arm_host}/etcdctl"}, None, None) as found:
        assert found.version == "3.4.23"


def test_the_flags_of_3_4_are_checked_on_arm(arm_host, monkeypatch):
    real = subprocess.run

    def run_the_script(command, env, **_options):
        return real([arm_host / "etcd", *command[1:]], env=env, capture_output=True, text=True, check=False)

    monkeypatch.setattr(subprocess, "run", run_the_script)
    assert flags.vet_settings(os.getpid(), "/", {"max-wals": "7"})["invalid"] == {}


def test_a_member_that_exits_during_the_check_is_named_as_the_cause():
    with subprocess.Popen(["true"]) as gone:
        gone.wait()
    with pytest.raises((RemedyError, OSError), match=r"exited while .* a restore or another run"):
        flags.vet_settings(gone.pid, "/", {"max-wals": "7"})


def mounted_for(image, monkeypatch, folder):
    mounted = []

    def ctr(*command):
        verb, *arguments = command[3:]
        mounted.extend(arguments[:1] if verb == "mount" else [])
        return "REF TYPE DIGEST SIZE\n" + "".join(f"{name} type {digest} 20 MiB\n" for name, digest in STORED.items())

    monkeypatch.setattr(tools, "run", ctr)
    monkeypatch.setattr(tools, "_IMAGE_MOUNT", f"{folder}/image")
    (folder / "etcd.yaml").write_text(f"spec:\n  containers:\n  - image: {image}\n")
    with tools._mounted_image(f"{folder}/etcd.yaml"):
        return mounted


@pytest.mark.parametrize(
    ("image", "stored"),
    [
        ("registry.example/etcd:3.6", "registry.example/etcd:3.6"),
        (f"registry.example/etcd:3.6@{NEW}", "registry.example/etcd:3.6"),
        (f"registry.example/etcd:3.6@{OLD}", f"registry.example/etcd@{OLD}"),
        ("etcd", "docker.io/library/etcd:latest"),
        ("team/etcd:3.6", "docker.io/team/etcd:3.6"),
        ("localhost:5000/etcd", "localhost:5000/etcd:latest"),
    ],
)
def test_an_image_is_mounted_by_its_stored_name(monkeypatch, tmp_path, image, stored):
    assert mounted_for(image, monkeypatch, tmp_path) == [stored]


def test_a_tag_does_not_stand_in_for_a_digest(monkeypatch, tmp_path):
    with pytest.raises(RemedyError, match="containerd has no image"):
        mounted_for(f"registry.example/etcd:3.6@sha256:{'3' * 64}", monkeypatch, tmp_path)
