"""The faults. Healing takes a fault away and no more: it never starts a member that the collection left stopped."""

import contextlib

from tests.lab.hosts.machine import eventually

FILLER = "/var/filler"


class Fault:
    # Whether the victim's member is surely out of service until it is healed or starts again.
    downs_member = False
    needs_running_member = False

    def __init__(self, victim, attempt):
        self.victim, self.attempt = victim, attempt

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
        self.victim.kill()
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
        pid = """$(sed -n 's/^  "pid": \\([0-9]*\\).*/\\1/p' /var/lib/remedy-etcd/journal-*.json)"""
        return self.victim.run(f"kill -KILL {pid}", check=False).returncode == 0


BY_NAME = {
    "killed_etcd": KilledEtcd,
    "freeze": Freeze,
    "power_cut": PowerCut,
    "partition": Partition,
    "full_disk": FullDisk,
    "dropped_ssh": DroppedSsh,
    "killed_controller": KilledController,
    "killed_job": KilledJob,
}
