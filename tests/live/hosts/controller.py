"""Makes a lab host an Ansible controller, so that its systemd can run playbooks."""

import contextlib
import shutil
import sys

import yaml

from tests.release.tools import copy_checkout, run

PREFIX = "/opt/ansible"
ANSIBLE_PLAYBOOK = f'#!/bin/sh\nPYTHONPATH={PREFIX}/lib exec python3 -m ansible playbook "$@"\n'


@contextlib.contextmanager
def controller_on(host, user, scratch):
    """Ansible is in /opt/ansible, the inventory in /etc/ansible, and the collection and key with a new `user`."""
    home = f"/home/{user}"
    host.run(["useradd", "--create-home", user])
    try:
        _copy(_libraries(host, scratch), host, f"{PREFIX}/lib")
        host.write(f"{PREFIX}/bin/ansible-playbook", ANSIBLE_PLAYBOOK, mode=0o755)
        _copy(scratch / "checkout", host, f"{home}/.ansible/collections/ansible_collections/remedy/etcd")
        host.write(f"{home}/.ssh/id_ed25519", (host.lab.folder / "key").read_text(), mode=0o600)
        host.write(f"{home}/.ssh/known_hosts", (host.lab.folder / "known_hosts").read_text())
        host.run(["chown", "-R", f"{user}:", home])
        login = yaml.safe_load(host.lab.inventory.read_text())["etcd"]["vars"]["ansible_user"]
        hosts = "".join(f"{one.name} ansible_user={login}\n" for one in host.lab.hosts)
        host.write("/etc/ansible/inventory", f"[etcd]\n{hosts}")
        yield
    finally:
        host.run(f"userdel --force {user}; rm -rf {home} {PREFIX} /etc/ansible")


def _libraries(host, scratch):
    """Wheels for the host's Python, which need not be the tests' own."""
    series = host.run(["python3", "-c", "import sys; print(*sys.version_info[:2], sep='.')"]).stdout.strip()
    wanted = ["-r", copy_checkout(scratch / "checkout") / "requirements.txt", "ansible-core<2.20"]
    options = ["--only-binary=:all:", f"--python-version={series}", "--no-compile", "--target", scratch / "lib"]
    run(sys.executable, "-m", "pip", "install", *options, *wanted)
    return scratch / "lib"


def _copy(folder, host, target):
    with open(shutil.make_archive(folder, "tar", folder), "rb") as archive:
        host.run(f"mkdir -p {target} && tar -x --no-same-owner -C {target}", input=archive.read(), text=False)
