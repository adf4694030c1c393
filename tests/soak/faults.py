"""The faults. Healing takes a fault away and no more: it never starts a member that the collection left stopped."""

import contextlib

from tests.lab.client import EtcdError, encode
from tests.lab.hosts.machine import eventually
from tests.lab.waiting import wait_for

from .attempts import QUEUEING, has_begun

FILLER = "/var/filler"
LOCK = encode("/remedy.etcd/lock")


class Fault:
    # Whether the victim's member is surely out of service until it is healed or starts again.
    downs_member = False
    needs_running_member = False

    def __init__(self, victim, attempt, operation):
        self.victim, self.attempt, self.operation = victim, attempt, operation
        # Another operator's run of the same operation.
        self.rival = None

    def strike(self):
        """Returns False if there was nothing left to strike."""
        raise NotImplementedError

    def heal(self):
        pass


class SignalledEtcd(Fault):
    downs_member = needs_running_member = True
    signal = ""

    def strike(self):
        with contextlib.suppress(TimeoutError):
            eventually("a process to strike", self._signal, timeout=30, interval=0.05)
            return True
        return False

    def _signal(self):
        return self.victim.run(f"kill -{self.signal} $(pgrep --exact etcd)")


class KilledEtcd(SignalledEtcd):
    signal = "KILL"


class Freeze(SignalledEtcd):
    signal = "STOP"

    def heal(self):
        self.victim.thaw_etcd()


class PowerCut(Fault):
    downs_member = True

    def strike(self):
        self.victim.cut_power()
        return True

    def heal(self):
        self.victim.boot()


class Partition(Fault):
    downs_member = True

    def strike(self):
        self.victim.partition()
        return True

    def heal(self):
        self.victim.heal_network()


class FullDisk(Fault):
    def strike(self):
        # fallocate keeps what it got before it failed, and writes nothing.
        fill = f"for size in 8G 1G 64M 4M 256K 16K 4K 4K; do fallocate -l $size {FILLER}.$((n += 1)); done"
        free = self.victim.run(f"{fill}; df --output=avail /var | tail -1").stdout
        return int(free) < 64

    def heal(self):
        self.victim.run(f"rm -f {FILLER}.*")


class DroppedSsh(Fault):
    def strike(self):
        self.victim.cut_ssh()
        return True


class KilledController(Fault):
    def strike(self):
        self.attempt.kill()
        return True


class KilledJob(Fault):
    """As the out-of-memory killer would: the job on the host dies, and the controller lives."""

    def strike(self):
        return self.victim.run(f"kill -KILL $({self.operation.find_job})", check=False).returncode == 0


class SecondRun(Fault):
    """It shares no file with the first, and takes the hosts in the other order."""

    def strike(self):
        self.rival = self.operation.start(self.operation.plan.hosts[::-1], False, QUEUEING)
        with contextlib.suppress(TimeoutError):
            wait_for(lambda: has_begun(self.rival), "the second run's first step", timeout=20)
        return True


class PausedController(SecondRun):
    """A closed laptop: its lock expires, someone else takes over, and then it wakes."""

    def strike(self):
        self.heal = self.attempt.pause()
        lab = self.operation.lab
        client = lab.client(next(host for host in lab.hosts if host is not self.victim), timeout=3)
        with contextlib.suppress(EtcdError):
            for lock in client.call("kv/range", key=LOCK).get("kvs", []):
                client.call("lease/revoke", ID=lock["lease"])
        return super().strike()


BY_NAME = {
    "killed_etcd": KilledEtcd,
    "freeze": Freeze,
    "power_cut": PowerCut,
    "partition": Partition,
    "full_disk": FullDisk,
    "dropped_ssh": DroppedSsh,
    "killed_controller": KilledController,
    "paused_controller": PausedController,
    "second_run": SecondRun,
    "killed_job": KilledJob,
}
