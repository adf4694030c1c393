"""Seeded sequences of writes, faults and repairs. What the model decides is checked against the truth."""

import random
import re
from collections import Counter
from dataclasses import asdict, replace

from ansible_collections.remedy.etcd.plugins.module_utils._recovery.examine import branch_of
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.lineage import place_in_line
from ansible_collections.remedy.etcd.plugins.plugin_utils._backup.retention import choose_surplus
from ansible_collections.remedy.etcd.plugins.plugin_utils._copies.loss import find_loss
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.discarding import objection
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore import backups, planning, survivors
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.model import (
    ChoiceNeededError,
    RestoreOptions,
    Source,
)

from tests.unit.copies.world import Data, host

SEQUENCES, STEPS = 3000, 22
DAY = 86400


class World:
    """Three hosts and a folder of backups."""

    def __init__(self, seed, tally):
        self.random, self.tally = random.Random(seed), tally
        self.is_kubernetes = self.random.random() < 0.5
        self.now, self.clock_error, self.restores = 1_800_000_000, 0, 0
        self.disks = dict.fromkeys("abc", self.new_cluster("abc"))
        self.old = {name: [] for name in "abc"}
        self.journals = {name: {} for name in "abc"}
        # The backups by path: what the product knows of each, and its data.
        self.folder, self.cut_short = {}, set()
        self.acknowledged, self.served = set(), set()
        # Writes whose loss the user has been told of, and has consented to.
        self.given_up = set()
        self.replaced, self.clock_was_wrong = set(), False

    def run(self):
        steps = {self.write: 9, self.compact: 2, self.wipe: 3, self.restart_empty: 3, self.damage: 1}
        steps |= {self.back_up: 5, self.damage_backup: 1, self.set_clock: 1, self.reinstall: 0.5}
        steps |= {self.diagnose: 1, self.rejoin: 2, self.restore_survivors: 2, self.restore_folder: 1.5}
        for step in self.random.choices(list(steps), steps.values(), k=STEPS):
            self.now += DAY
            step()

    def new_cluster(self, voters):
        data = Data.founded(voters=voters, began_at=self.now)
        # Every new cluster writes these, each with a new uid.
        for key in range(8 * self.is_kubernetes):
            data = data.append(1, f"/registry/{key}".encode(), self.random.randbytes(8))
        return data.committed()

    def peers_of(self, name):
        """Those that share its log's first entry."""
        ours = self.disks[name]
        intact = {other: data for other, data in self.disks.items() if data and not data.is_damaged}
        return [other for other, data in intact.items() if name in intact and data.log[0] == ours.log[0]]

    def clusters(self):
        groups = {tuple(self.peers_of(name)) for name in self.disks if self.disks[name]}
        return sorted(group for group in groups if group and 2 * len(group) > len(self.disks[group[0]].voters))

    def elect(self):
        """A majority, which a partition may have parted from the rest, catches up with its newest log."""
        if not (clusters := self.clusters()):
            return []
        group = self.random.choice(clusters)
        least = len(self.disks[group[0]].voters) // 2 + 1
        majority = self.random.sample(group, self.random.randint(least, len(group)))
        leader = max((self.disks[name] for name in majority), key=lambda data: data.end)
        term = max(self.disks[name].end.term for name in group) + 1
        self.share(majority, leader.append(term).committed())
        return majority

    def share(self, names, data):
        self.disks |= {name: replace(data, began_at=self.disks[name].began_at) for name in names}
        if data.log[0] in self.replaced and self.clock_was_wrong:
            # The plan has warned of members that it left out. Only a date shows that they wrote after it.
            self.given_up |= data.writes - self.acknowledged
        self.acknowledged |= data.writes
        self.served.add(data.committed().database.revision)

    def write(self):
        if not (majority := self.elect()):
            return
        data = self.disks[majority[0]]
        for _write in range(self.random.choice((1, 2, 5, 12))):
            value = None if self.random.random() < 0.1 else self.random.randbytes(8)
            data = data.append(data.end.term, f"/key/{self.random.randrange(200)}".encode(), value)
        # The last writes may still be in the logs alone, and one may have reached only the leader.
        self.share(majority, data if self.random.random() < 0.3 else data.committed())
        if self.random.random() < 0.2 and len(majority) > 1:
            self.disks[majority[0]] = self.disks[majority[0]].append(data.end.term, b"/unacknowledged", b"x")

    def compact(self):
        if majority := self.elect():
            self.share(majority, self.disks[majority[0]].compact())

    def wipe(self):
        self.disks |= dict.fromkeys(self.random.sample("abc", self.random.choice((1, 1, 2, 2, 3))))

    def restart_empty(self):
        wiped = [name for name, data in self.disks.items() if not data]
        if "a" in wiped and self.random.random() < 0.4:
            self.disks["a"] = self.new_cluster("a")
        elif len(wiped) > 1:
            self.disks |= dict.fromkeys(wiped, self.new_cluster("abc"))
        elif wiped:
            self.disks[wiped[0]] = Data.founded(began_at=self.now)

    def damage(self):
        name = self.random.choice("abc")
        self.disks[name] = self.disks[name] and replace(self.disks[name], is_damaged=True)

    def damage_backup(self):
        self.cut_short.update(self.random.sample(sorted(self.folder), min(1, len(self.folder))))

    def set_clock(self):
        self.clock_error = self.random.choice((0, 0, -400 * DAY, 400 * DAY))
        self.clock_was_wrong |= bool(self.clock_error)

    def reinstall(self):
        self.disks, self.old = dict.fromkeys("abc"), {name: [] for name in "abc"}
        self.journals = {name: {} for name in "abc"}

    def hosts(self, names="abc", serving=()):
        return [
            host(
                name,
                self.disks[name],
                [data.as_member(name, given_up=given_up) for data, given_up in self.old[name]],
                restore=self.journals[name],
                serving=[f"https://{name}:2379"] * (name in serving),
            )
            for name in names
        ]

    def at_stake(self, data, kept):
        return (data.writes & self.acknowledged) - kept.writes - self.given_up

    def diagnose(self):
        if not (serving := self.elect()):
            return
        loss = find_loss([one.as_holding() for one in self.hosts(serving=serving)], [], set())
        served = self.disks[serving[0]]
        lacking = [data for data in self.disks.values() if data and self.at_stake(data, served)]
        assert loss or not lacking, "a cluster that lacks a host's writes was called whole"
        everything = [*filter(None, self.disks.values()), *(data for old in self.old.values() for data, _mark in old)]
        is_outdated = any(data.writes - served.writes or data.branches != served.branches for data in everything)
        # Beside an empty cluster, a logged request cannot be told from a first write, though it may change nothing.
        is_outdated |= not served.writes and any(data.as_member("").pending for data in everything)
        assert is_outdated or not (loss and loss.of_the_cluster), "a false alarm"
        self.tally["losses found"] += bool(lacking)

    def back_up(self):
        is_confirmed = self.random.random() < 0.8
        names = self.elect() if is_confirmed else [name for name in "abc" if self.disks[name]]
        if not names:
            return
        data, taken_at = self.disks[self.random.choice(names)], self.now + self.clock_error
        data = replace(data, log=data.log[: data.applied], is_damaged=False)
        earlier = [stored for stored, _data in self.folder.values()]
        accepted = self.random.choice([one.copy.label for one in earlier if one.lost] + [""] * 3)
        new = place_in_line(data.as_backup(self.now, taken_at), is_confirmed, earlier, [], accepted)
        new = replace(new, confirmed=is_confirmed)

        left = [old for stored, old in self.folder.values() if stored.copy.label in new.left_behind]
        assert all(accepted or not self.at_stake(old, data) or stored.lost for stored, old in self.newly(new))
        self.given_up.update(*(old.writes - data.writes for old in left))
        if is_confirmed and self.is_kubernetes and not new.lost:
            assert not any(self.at_stake(old, data) for _stored, old in self.folder.values()), "a loss went unnoticed"
        self.tally["failed backups"] += bool(new.lost)

        keep = self.random.choice((1, 1, 2, 3))
        pruning = choose_surplus(new, earlier, keep, taken_at, lambda path: path not in self.cut_short)
        sealed = data.as_backup(self.now, taken_at, sealed=self.random.random() < 0.5)
        self.folder[new.copy.path] = (replace(new, copy=sealed), data)
        for stored, old in [self.folder.pop(copy.path) for copy in pruning.removed]:
            good = [data for path, (_stored, data) in self.folder.items() if path not in self.cut_short]
            if stored.copy.path not in self.cut_short and stored.copy.keys:
                assert any(old.writes <= data.writes for data in good), "the last good backup was pruned"
        self.tally["pruned"] += len(pruning.removed)

    def newly(self, new):
        """The backups that this one is the first to leave behind."""
        known = {label for stored, _data in self.folder.values() for label in stored.left_behind}
        return [pair for pair in self.folder.values() if pair[0].copy.label in set(new.left_behind) - known]

    def rejoin(self):
        serving, name = self.elect(), self.random.choice("abc")
        if not serving or name in serving or len(self.disks[serving[0]].voters) == 1:
            return
        data, served = self.disks[name], self.disks[serving[0]]
        if data and objection(data.as_member(name), served.as_member("cluster", log=None), False, False):
            self.tally["refused rejoins"] += 1
            if self.random.random() < 0.5:
                return
            self.given_up |= data.writes - served.writes
        assert not (data and self.at_stake(data, served)), "a rejoin set aside what the cluster lacks"
        self.tally["rejoins"] += 1
        self.old[name] += [(data, True)] if data and data.writes else []
        self.disks[name] = replace(served, began_at=self.now)

    def restore_survivors(self):
        hosts = self.hosts(sorted(self.random.sample("abc", self.random.choice((1, 2, 3, 3, 3)))))
        try:
            source, was_named = survivors.choose(hosts, None), False
        except ChoiceNeededError as refusal:
            if not (choices := survivors.choices(hosts)) or not refusal.result["choices"]:
                return
            source, was_named = survivors.choose(hosts, self.random.choice(choices).where), True
        reachable = {one.host: self.disks[one.host] for one in hosts if self.disks[one.host]}
        reachable |= {
            f"{one.host}:/remedy-old-{n}": data for one in hosts for n, (data, _mark) in enumerate(self.old[one.host])
        }
        chosen = reachable[source.host if source.path == "/var/lib/etcd" else f"{source.host}:{source.path}"]

        for where, data in reachable.items():
            if self.at_stake(data, chosen):
                told = " ".join([source.loss, *source.remarks])
                assert re.search(rf"\b{where}( \(|,|\.| and)|\d more\b", told), "writes were lost in silence"
                replaced = survivors.replaced_clusters(hosts) | chosen.as_member("").replaced_clusters
                assert was_named or data.cluster_id in replaced, "a history was chosen unasked"
        if source.loss.startswith("No acknowledged write is lost"):
            peers = [data for data in self.disks.values() if data and data.log[0] == chosen.log[0]]
            assert not any(self.at_stake(data, chosen) for data in peers), "the promise was broken"
            self.tally["promises"] += 1
        self.tally["named survivors" if was_named else "chosen survivors"] += 1
        self.switch(hosts, source, chosen, reachable.values())

    def restore_folder(self):
        if not self.folder:
            return
        hosts, stored = self.hosts(), [one for one, _data in reversed(self.folder.values())]
        try:
            chosen = backups.choose(stored, {}, hosts).copy
            data = self.folder[chosen.path][1]
            assert not any(self.at_stake(old, data) for _one, old in self.folder.values()), "a better backup was there"
            self.tally["chosen backups"] += 1
        except ChoiceNeededError as refusal:
            paths = [one["path"] for one in refusal.result["choices"] if one["kind"] == "backup"]
            stored_one, data = self.folder[self.random.choice(paths)]
            chosen = stored_one.copy
            self.tally["named backups"] += 1
        highest = max(one.copy.revision for one in stored)
        fields = {"size": 0, "version": "", "alarms": [], "members": chosen.members, "highest_revision": highest}
        source = Source("", chosen.revision, list(chosen.applied), loss="", cluster_id=chosen.cluster_id, **fields)
        others = [*filter(None, self.disks.values()), *(old for _one, old in self.folder.values())]
        self.switch(hosts, source, data, others)

    def switch(self, hosts, source, data, known):
        """The plan has told what is lost of the copies that it knew, and that later writes of this history are."""
        self.restores += 1
        plan = planning.new_plan("x", RestoreOptions(""), hosts, source, self.now + self.clock_error)
        assert plan.revision < 10**14
        assert plan.revision > max(self.served, default=0) or self.clock_was_wrong, "a revision was served twice"
        backed_up = [old for _one, old in self.folder.values()]
        everything, branch = [*self.disks.values(), *backed_up], branch_of(asdict(plan))
        later = [other for other in everything if other and other.writes & data.writes]
        unseen = set() if branch.is_rollback else set().union(*(old.writes for old in backed_up))
        self.given_up.update(*(other.writes - data.writes - unseen for other in (*known, *later)))

        new = replace(data.restored(f"id{self.restores}", plan.revision, branch), began_at=self.now)
        new = replace(new, voters="".join(one.host for one in hosts))
        self.served.add(plan.revision)
        self.replaced.update(other.log[0] for other in (*everything, data) if other)
        self.given_up -= new.writes
        for one in hosts:
            old = self.disks[one.host]
            self.old[one.host] += [(old, False)] if old and old.writes else []
            self.disks[one.host] = new
            self.journals[one.host] = asdict(plan) | {"cluster_id": new.cluster_id, "step": "done"}


def test_no_write_is_lost_unsaid_and_no_last_good_backup_is_pruned():
    tally = Counter()
    for seed in range(SEQUENCES):
        try:
            World(seed, tally).run()
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {error}") from error
    # Or a model that refuses everything would pass.
    assert len(+tally) == 10, tally
    assert min(tally.values()) >= 30, tally
