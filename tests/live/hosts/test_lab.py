"""The host lab itself: it spares the real machine, its faults are real, and it leaves nothing behind."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.lab.client import EtcdError
from tests.lab.hosts import disks, power
from tests.lab.hosts.host import CHECKOUT
from tests.lab.hosts.lab import GIB, HostLab
from tests.lab.hosts.machine import LabError
from tests.lab.waiting import wait_for


@pytest.mark.cgroup_v1
def test_a_host_cannot_change_the_real_kernel_or_see_its_disks(systemd_lab):
    host = systemd_lab.hosts[0]
    shared = ("/proc/sys/vm/swappiness", "/proc/sys/kernel/core_pattern", "/proc/sysrq-trigger", "/sys/kernel")
    assert [path for path in shared if host.run(["test", "-w", path], check=False).returncode == 0] == []
    assert host.run("findmnt -no FSTYPE /proc/sys/kernel/panic").stdout.strip() not in ("", "proc")
    assert host.run("stat -c %t:%T /dev/kmsg").stdout == host.run("stat -c %t:%T /dev/null").stdout
    assert host.var_device in (seen := set(host.run("find /dev -type b").stdout.split()))
    assert seen <= set(disks.attached_under(systemd_lab.folder / "memory" / host.name))
    with pytest.raises(LabError, match="not a disk of node1"):
        host.throttle(iops=1, device=systemd_lab.hosts[1].var_device)


def test_there_is_no_route_out_of_the_lab(systemd_lab):
    for routes in (systemd_lab.run("ip", "route"), systemd_lab.hosts[0].run("ip route")):
        assert [line.split()[0] for line in routes.stdout.splitlines()] == ["198.51.100.0/24"]


def test_hosts_are_reached_over_ssh_and_have_no_python_packages(host_lab):
    script = "import importlib.metadata as m, os; print(os.getuid(), os.environ['SUDO_USER'], list(m.distributions()))"
    run = host_lab.ansible.tasks([{"ansible.builtin.command": {"argv": ["python3", "-c", script]}}])
    assert [result.get("stdout") for result in run.results] == ["0 ops []"] * 3, run.output


def test_under_kubeadm_etcd_has_no_shell_and_the_host_no_etcd_tools(kubeadm_lab):
    execute = ("exec", "--namespace=kube-system", "etcd-node2", "--")
    assert "etcdutl version" in kubeadm_lab.kubectl(*execute, "etcdutl", "version")
    with pytest.raises(LabError, match="executable file not found"):
        kubeadm_lab.kubectl(*execute, "sh", "-c", "true")
    assert kubeadm_lab.hosts[1].run("command -v etcdctl || command -v etcdutl", check=False).stdout == ""


@pytest.mark.long
@pytest.mark.cgroup_v1
def test_a_disk_and_its_throttle_outlast_a_reboot_and_a_power_cut(systemd_lab):
    host = systemd_lab.followers()[0]
    disk = host.add_disk("16M")
    host.run(f"printf kept > {disk} && touch /run/lost")
    host.throttle(iops=10, device=disk)
    host.reboot()
    assert not host.exists("/run/lost")
    host.cut_power()
    with pytest.raises(EtcdError):
        systemd_lab.client(host, timeout=1).status()
    host.boot()
    assert host.run(f"head -c 4 {disk}").stdout == "kept"
    start = time.monotonic()
    host.run(f"dd if=/dev/zero of={disk} bs=4k count=15 oflag=direct")
    assert time.monotonic() - start > 1
    host.remove_disk(disk)
    assert not host.exists(disk)


def test_a_power_cut_drops_what_was_not_synced(systemd_lab):
    host = systemd_lab.followers()[0]
    disk = host.add_disk("64M")
    host.run(f"mkfs.ext4 -q {disk}")

    def survivors():
        host.run(f"mount {disk} /mnt")
        for folder in ("/etc", "/var", "/mnt"):
            host.write(f"{folder}/synced", "whole")
        host.run("for folder in /etc /var /mnt; do printf whole > $folder/unsynced; done")
        host.cut_power()
        host.boot()
        files = "/etc/*synced /var/*synced /mnt/*synced"
        return host.run(f"mount {disk} /mnt; grep -l whole {files}; rm {files}; umount /mnt").stdout.split()

    # A sync(2) anywhere on the machine flushes these disks too, so one try may keep more.
    tries = (survivors() for _try in range(3))
    assert ["/etc/synced", "/var/synced", "/mnt/synced"] in tries
    host.remove_disk(disk)


def test_a_power_cut_refuses_a_filesystem_that_is_not_on_the_hosts_disks(systemd_lab):
    first, second = systemd_lab.followers()
    with pytest.raises(LabError, match="not on one of the host's disks"):
        power.shut_down(f"/proc/{first._init_pid()}/root/var", {os.stat(second.var_device).st_rdev})
    first.write("/var/tmp/still-mounted", "")


def test_kill_reaches_only_the_hosts_processes(systemd_lab):
    host = systemd_lab.hosts[0]
    assert not host.exists(f"/proc/{os.getpid()}")
    assert host.run(["kill", "-0", os.getpid()], check=False).returncode != 0


@pytest.mark.cgroup_v1
def test_a_labs_memory_is_bounded(systemd_lab):
    limit = int((systemd_lab.cgroup.folders["memory"] / "memory.limit_in_bytes").read_text())
    assert (limit, shutil.disk_usage(systemd_lab.folder / "memory").total) == (6 * GIB, 3 * GIB)


def test_a_command_that_runs_during_a_shutdown_does_not_hold_it_up(systemd_lab):
    """systemd stops every process for a moment. That once left nsenter stopped, and the host half down."""
    host = systemd_lab.followers()[0]
    with subprocess.Popen([*host.enter(), "sleep", "600"]) as command:
        try:
            wait_for(lambda: host.pids("sleep"), "the command")
            host.run("systemctl reboot", check=False)
            assert command.wait(100) != 0
        finally:
            command.kill()
    wait_for(lambda: not host.pids("sleep"), "the new boot", ignore=LabError)


def test_a_lab_goes_when_its_owner_is_killed():
    name = f"doomed-{os.getpid()}"
    script = f"from tests.lab.hosts.lab import HostLab; lab = HostLab(name={name!r}).start(); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], cwd=CHECKOUT, **pipes) as owner:
        owner.stdout.readline()
        lab = HostLab.attach(name)

        def traces():
            paths = [lab.folder, *lab.cgroup.folders.values(), *Path("/run/netns").glob(f"*.{name}.*")]
            return [*filter(Path.exists, paths), *disks.attached_under(lab.folder), *lab.cgroup.pids()]

        assert len(traces()) > 10
        owner.kill()
    wait_for(lambda: not traces(), "the lab to be removed")


@pytest.mark.long
@pytest.mark.cgroup_v1
def test_systemd_hosts_run_where_there_is_only_cgroup_v2():
    script = f"""
from tests.lab.hosts.lab import HostLab
with HostLab(name="unified-{os.getpid()}") as lab:
    host = lab.followers()[0]
    host.cut_power()
    host.boot()
    lab.wait_healthy()
    lab.ansible.playbook("remedy.etcd.timing", {{"remedy_timing_profile": "slower", "remedy_settle": 0}}).succeeded()
    print(host.run("stat --file-system --format=%T /sys/fs/cgroup").stdout)
"""
    hide_v1 = ["unshare", "--mount", "sh", "-c", 'mount -t cgroup2 none /sys/fs/cgroup && exec "$@"', "-"]
    run = subprocess.run(
        [*hide_v1, sys.executable, "-c", script], cwd=CHECKOUT, capture_output=True, text=True, check=False
    )
    assert run.stdout.split() == ["cgroup2fs"], run.stderr
