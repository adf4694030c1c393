"""The operations under test: how to give each some work, its task, and how to see for ourselves that it is done."""

import os

from tests.lab.ansible import step
from tests.lab.hosts.host import DATA_DIR

DATABASE = f"{DATA_DIR}/member/snap/db"
UNUSED_MEGABYTES = 3


class Operation:
    # Whether it leaves mounts and disks behind, so that the next run needs new hosts.
    wears_out_the_lab = False

    def __init__(self, lab, plan):
        self.lab, self.plan = lab, plan
        self.hosts = [lab[name] for name in plan.hosts]

    def prepare(self):
        """Make sure that there is work to do."""

    def task(self, **options):
        raise NotImplementedError

    def left_undone(self):
        """What the running members show to be still missing."""
        raise NotImplementedError


class Defrag(Operation):
    strategy = "online"

    @property
    def members(self):
        return self.lab.hosts

    def prepare(self):
        self.lab.fragment(UNUSED_MEGABYTES)

    def task(self, **options):
        due = {"min_db_size": "2MB", "min_unused_percent": 20, "settle": 0}
        return step("defrag", {"strategy": self.strategy, **due, **options})

    def left_undone(self):
        sizes = {host: int(self.lab.client(host).status()["dbSize"]) for host in self.members}
        return [f"{host}'s database still has {size} bytes" for host, size in sizes.items() if size > 2e6]


class Drain(Defrag):
    strategy = "drain"

    @property
    def members(self):
        return self.hosts


class Timing(Operation):
    @property
    def _wanted(self):
        # Unlike that of a new lab, and of the runs just before.
        return {"heartbeat_interval": 200, "election_timeout": 3000 + self.plan.seed % 1000}

    def task(self, **options):
        return step("timing", {**{name: f"{value}ms" for name, value in self._wanted.items()}, **options})

    def left_undone(self):
        settings = [f"ETCD_{name.upper()}={value}" for name, value in self._wanted.items()]
        running = {host: host.read(f"/proc/{host.etcd_pid()}/environ").split("\0") for host in self.hosts}
        return [f"{host} runs without {one}" for host in self.hosts for one in settings if one not in running[host]]


class Move(Operation):
    wears_out_the_lab = True

    def prepare(self):
        start = self.plan.move[0]
        self._devices = {host.name: host.add_disk("8G") for host in self.hosts if "volume" in self.plan.move}
        if start != "original":
            task = {**self._task(start), "throttle": 1}
            run = self.lab.ansible.tasks([task], hosts=",".join(self.plan.hosts))
            assert not any(result.failed for result in run.results), run.output

    def task(self, **options):
        return self._task(self.plan.move[1], **options)

    def _task(self, backing, **options):
        device = f"{{{{ {self._devices}[inventory_hostname] }}}}"
        needs = {
            "volume": {"device": device, "format": "ext4", "allow_slow_device": True},
            "ramdisk": {"allow_data_loss": True},
            "original": {},
        }
        return step("data_dir", {"backing": backing, **needs[backing], **options})

    def left_undone(self):
        found = {host: self._backing(host) for host in self.hosts}
        return [f"{host}'s database is on {where}" for host, where in found.items() if where != self.plan.move[1]]

    def _backing(self, host):
        """Where the file that etcd has open lies."""
        opened = f"find /proc/{host.etcd_pid()}/fd -lname {DATABASE}"
        number, kind = host.run(f"file=$({opened}); stat -Lc %d $file; stat -fc %T $file").stdout.split()
        disks = {"original": host.var_device, "volume": self._devices.get(host.name)}
        names = {os.stat(device).st_rdev: name for name, device in disks.items() if device}
        return "ramdisk" if kind == "tmpfs" else names.get(int(number), "an unknown device")


BY_NAME = {"defrag": Defrag, "drain": Drain, "timing": Timing, "move": Move}
