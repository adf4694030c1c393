"""A lab host's firmware: builds its view of the world, starts systemd, and does so again after a reboot."""

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

from .cgroups import Cgroup
from .machine import ENVIRONMENT, run

CLONE_NEWCGROUP = 0x02000000
# The kernel ends a PID namespace's init with SIGHUP when it asks for a reboot.
REBOOT = (-signal.SIGHUP, 128 + signal.SIGHUP)
# kubelet insists on these values. It is shown files, so the real kernel keeps its own.
KERNEL_SETTINGS = {"vm/overcommit_memory": "1", "kernel/panic": "10", "kernel/panic_on_oops": "1"}
# Left to itself, ext4 commits every 5 s and flushes a file that replaces another, which would hide a missing fsync.
EXT4_OPTIONS = "discard,commit=600,noauto_da_alloc"


def supervise(folder, settings):
    cgroup = Cgroup(settings["cgroup"])
    cgroup.join()
    namespaces = ["--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"]
    while True:
        (cgroup / "system").remove(keep_top=True)
        status = subprocess.call(["unshare", *namespaces, sys.executable, "-m", __spec__.name, folder])
        if status not in REBOOT:
            return


def start_systemd(folder, settings):
    libc = ctypes.CDLL(None, use_errno=True)
    cgroup = Cgroup(settings["cgroup"]) / "system"
    cgroup.join()
    if libc.unshare(CLONE_NEWCGROUP) != 0:
        raise OSError(ctypes.get_errno(), "cannot make a cgroup namespace")
    socket.sethostname(folder.name)

    root = folder / "root"
    _mount_disks(root, folder, settings)
    _mount_dev(root, Path(settings["dev"]))
    _mount_proc(root, folder)
    _mount_sys(root, cgroup)

    os.chdir(root)
    run("pivot_root", ".", "mnt")
    os.chdir("/")
    run("umount", "--lazy", "/mnt")
    run("mount", "--make-rshared", "/")
    # The clock, the kernel's modules and its log are the real machine's.
    drop = "--bounding-set=-sys_time,-sys_module,-sys_rawio,-syslog"
    os.execvpe("setpriv", ["setpriv", drop, "/lib/systemd/systemd"], {**ENVIRONMENT, "container": "lab"})


def _mount(source, target, *options):
    if not target.exists():
        target.mkdir(parents=True)
    run("mount", "--no-mtab", *options, source, target)


def _mount_disks(root, folder, settings):
    disk = folder / "root-disk"
    _mount(settings["root_device"], disk, "-t", "ext4", "-o", EXT4_OPTIONS)
    layers = f"lowerdir={':'.join(settings['layers'])},upperdir={disk / 'upper'},workdir={disk / 'work'}"
    _mount("overlay", root, "-t", "overlay", "-o", layers)
    _mount(settings["var_device"], root / "var", "-t", "ext4", "-o", EXT4_OPTIONS)
    # Logs and images stay off /var's device, which tests fill and throttle.
    _mount(folder / "log", root / "var/log", "--bind")
    _mount(folder / "containerd", root / "var/lib/containerd", "--bind")
    _mount("tmpfs", root / "run", "-t", "tmpfs", "-o", "mode=755,size=512M")
    # A power cut needs a path to each filesystem, and the overlay gives none to its upper layer.
    _mount(disk, root / "run/root-disk", "--bind")


def _mount_dev(root, dev):
    _mount(dev, root / "dev", "--bind")
    _mount("devpts", root / "dev/pts", "-t", "devpts", "-o", "newinstance,ptmxmode=666,mode=620,gid=5")
    _mount("tmpfs", root / "dev/shm", "-t", "tmpfs", "-o", "size=64M")


def _mount_proc(root, folder):
    proc = root / "proc"
    _mount("proc", proc, "-t", "proc")
    for shared in ("sys", "sysrq-trigger", "irq", "bus"):
        if (proc / shared).exists():
            _mount(proc / shared, proc / shared, "--bind", "-o", "ro")
    _mount(proc / "sys/net", proc / "sys/net", "--bind")
    run("mount", "--no-mtab", "-o", "remount,bind,rw", proc / "sys/net")
    for name, value in {**KERNEL_SETTINGS, "kernel/random/boot_id": uuid.uuid4()}.items():
        stand_in = folder / Path(name).name
        stand_in.write_text(f"{value}\n")
        _mount(stand_in, proc / "sys" / name, "--bind")


def _mount_sys(root, cgroup):
    _mount("sysfs", root / "sys", "-t", "sysfs", "-o", "ro")
    top = root / "sys/fs/cgroup"
    if list(cgroup.folders) == [""]:
        _mount("cgroup2", top, "-t", "cgroup2")
        return
    _mount("tmpfs", top, "-t", "tmpfs", "-o", "mode=755")
    for controllers in cgroup.folders:
        name = controllers.removeprefix("name=")
        if controllers == "":
            _mount("cgroup2", top / "unified", "-t", "cgroup2")
        # Throttles are not inherited. With no blkio to subdivide, one covers the whole host, across restarts.
        elif controllers != "blkio":
            _mount("cgroup", top / name, "-t", "cgroup", "-o", controllers)
        if "," in name:
            for alias in name.split(","):
                (top / alias).symlink_to(name)
    run("mount", "--no-mtab", "-o", "remount,bind,ro", top)


if __name__ == "__main__":
    host_folder = Path(sys.argv[1])
    stage = start_systemd if os.getpid() == 1 else supervise
    stage(host_folder, json.loads((host_folder / "boot.json").read_text()))
