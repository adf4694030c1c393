"""A move that is killed, with or without its host. REMEDY_CRASH_STRIDE=1 kills it before every single act."""

import os

import pytest

from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.machine import eventually
from tests.lab.hosts.storage import MoveJob, our_files, serving_from, wait_blocked

pytestmark = pytest.mark.xdist_group("storage")

STRIDE = int(os.environ.get("REMEDY_CRASH_STRIDE", "8"))
NEXT = {"original": "volume", "volume": "ramdisk", "ramdisk": "original"}


class Victim:
    def __init__(self, lab):
        self.lab, self.host = lab, lab["node1"]
        self.job, self.device = MoveJob(self.host), self.host.add_disk("8G")
        self._places = {self.host.var_device: "original", self.device: "volume", "tmpfs": "ramdisk"}

    def move(self, backing, killed_at=None):
        return self.job.move(backing, self.device, killed_at)

    @property
    def backing(self):
        return self._places[serving_from(self.host)[1]]

    def write_alone(self):
        """A write that only the log in use has."""
        client = self.lab.client(self.host)
        eventually("a write", lambda: client.put("/alone", b"") or True)

    def check_whole(self, backing, load):
        load.verify([self.lab.client(self.host)])
        assert self.backing == backing
        assert not [path for path in our_files(self.host) if backing == "original" or "fence" in path or "held" in path]
        assert ".remedy" not in self.host.read("/proc/1/mountinfo")
        # etcd panics like this when it starts on a log that lacks what it has acknowledged.
        assert "out of range" not in self.host.etcd_log()


@pytest.mark.timeout(900 + 1800 // STRIDE)
def test_a_move_killed_between_any_two_acts_is_finished_or_undone(lab):
    victim, backing = Victim(lab), "original"
    moments, outcomes = dict.fromkeys(NEXT, 1), set()
    with lab.write_load() as load:
        while moments:
            record = victim.move(NEXT[backing], moments.get(backing))
            if record.get("killed"):
                moments[backing] += STRIDE
                record = victim.job.recover_job()
                outcomes.add((backing, record.get("applied")))
            else:
                assert record.get("applied"), record
                moments.pop(backing, None)
            assert record.get("step") == "done", (backing, moments, record)
            backing = NEXT[backing] if record["applied"] else backing
            victim.check_whole(backing, load)
    assert outcomes > {(source, False) for source in NEXT}
    load.verify()


@pytest.mark.long
def test_an_undo_carries_back_what_the_member_wrote_meanwhile(lab):
    victim = Victim(lab)
    with lab.write_load() as load:
        assert victim.move("ramdisk", "start:released")["killed"]
        victim.host.start_etcd()
        victim.write_alone()
        victim.host.stop_etcd()
        log = f"cat {DATA_DIR}/member/wal/*.wal | grep -c /alone"
        # The undo is killed too, once with its host shut down, and resumed.
        assert victim.job.recover_job("undo:target")["killed"]
        victim.host.reboot()
        wait_blocked(victim.host)
        assert victim.job.recover_job("undo:source")["killed"]
        assert (victim.host.etcd_pid(), victim.host.run(log).stdout) == (None, "1\n")
        assert victim.job.recover_job()["applied"] is False
        victim.check_whole("original", load)


@pytest.mark.long
def test_power_lost_during_a_move_never_starts_a_stale_member(lab):
    victim = Victim(lab)

    def lose_power(backing, moment):
        assert victim.move(backing, moment)["killed"]
        victim.host.cut_power()
        victim.host.boot()

    with lab.write_load() as load:
        lose_power("ramdisk", "apply:both")
        wait_blocked(victim.host)
        assert victim.job.recover_job()["applied"] is False
        victim.check_whole("original", load)

        # The ramdisk is gone, and is filled again from the verified copy.
        assert victim.move("ramdisk")["applied"]
        lose_power("volume", "apply:both")
        wait_blocked(victim.host)
        assert victim.job.recover_job()["applied"] is False
        victim.check_whole("ramdisk", load)

        lose_power("volume", "start:released")
        lab.wait_healthy()
        assert victim.job.recover_job()["applied"]
        victim.check_whole("volume", load)

        # Here the only current data was in memory. The volume looks whole, and must not be used.
        lose_power("ramdisk", "start:released")
        assert victim.job.recover_job()["left_stopped"]
        victim.host.reboot()
        wait_blocked(victim.host)
        lab.ansible.playbook("remedy.etcd.rejoin", {"remedy_replace_member": "node1"}).succeeded()
        victim.check_whole("volume", load)

        # No journal can put this one back, and it must not stand in the rejoin's way.
        assert victim.move("ramdisk")["applied"]
        lose_power("original", "stop:source")
        assert victim.job.recover_job()["left_stopped"]
        lab.ansible.playbook("remedy.etcd.rejoin", {"remedy_replace_member": "node1"}).succeeded()
        victim.check_whole("ramdisk", load)
