"""The ways in which an inventory reaches a host, with nothing said about pipelining or Python."""

import re

import pytest
import yaml

from tests.lab.ansible import Ansible
from tests.lab.hosts.lab import USER
from tests.live.hosts.sites import summary


def status(lab, **variables):
    inventory = yaml.safe_load(lab.inventory.read_text())
    given = inventory["etcd"]["vars"]
    del given["ansible_pipelining"], given["ansible_python_interpreter"]
    given |= variables
    ansible = Ansible(inventory, prefix=lab.network.enter(), env={"ANSIBLE_PIPELINING": None})
    return ansible.playbook("remedy.etcd.status", verbosity=3, args=["--limit=node1"])


def files_sent(run):
    return len(re.findall(r"SSH: EXEC .* dd of=", run.output))


@pytest.fixture
def sudoers(systemd_lab):
    host, path = systemd_lab["node1"], "/etc/sudoers.d/zz-test"
    yield lambda text: host.write(path, text, mode=0o440)
    host.run(["rm", "-f", path])


def test_a_task_is_one_command_unless_the_user_has_turned_pipelining_off(systemd_lab):
    piped, in_files = status(systemd_lab).succeeded(), status(systemd_lab, ansible_pipelining=False).succeeded()
    assert (piped.output.count("> SESSION "), piped.output.count("SSH: EXEC")) == (1, 0)
    assert (files_sent(piped), files_sent(in_files) > 0) == (0, True)


def test_a_sudo_that_wants_a_terminal_needs_no_setting(systemd_lab, sudoers):
    sudoers("Defaults requiretty\n")
    run = status(systemd_lab).succeeded()
    assert ("Healthy." in summary(run), files_sent(run) > 0) == (True, True)
    assert systemd_lab["node1"].run(f"find /home/{USER} -name remedy-etcd-call").stdout == ""


def test_a_sudo_password_is_given_and_a_missing_one_is_named(systemd_lab, sudoers):
    systemd_lab["node1"].run(f"echo {USER}:letmein | chpasswd")
    sudoers(f"{USER} ALL=(ALL) PASSWD: ALL\n")
    assert "Healthy." in summary(status(systemd_lab, ansible_become_password="letmein").succeeded())
    refused = status(systemd_lab)
    assert (refused.rc, "password" in summary(refused), "Python" in summary(refused)) == (2, True, False)
