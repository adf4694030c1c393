"""What the members' own logs say happened. Reads etcd's JSON log format, with or without a prefix on each line."""

import json
import math
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple


class Defrag(NamedTuple):
    start: float
    end: float
    member: str


class History:
    """Everything that the members log from now on. A member needs a `name` and a `log()`."""

    def __init__(self, members):
        self._members = list(members)
        self._offsets = [member.log().rfind("\n") + 1 for member in self._members]

    def entries(self):
        for member, offset in zip(self._members, self._offsets, strict=True):
            for line in member.log()[offset:].splitlines():
                try:
                    entry = json.loads(line[line.index('{"level"') :])
                except ValueError:
                    continue
                yield member.name, datetime.fromisoformat(entry["ts"]).timestamp(), entry["msg"]

    def defrags(self):
        """Each request that reached a member, oldest first. One that is still running ends at infinity."""
        found = []
        for name, moment, message in self.entries():
            if message == "starting defragment":
                found.append(Defrag(moment, math.inf, name))
            elif message in ("finished defragment", "failed to defragment"):
                running = [index for index, d in enumerate(found) if d.member == name and d.end == math.inf]
                if running:
                    found[running[0]] = found[running[0]]._replace(end=moment)
        return sorted(found)

    def defragmented(self):
        return [defrag.member for defrag in self.defrags()]

    def overlaps(self):
        return [(first, second) for first, second in pairwise(self.defrags()) if second.start < first.end]

    def transfers(self):
        """The members that handed over leadership on request."""
        return [name for name, _moment, message in self.entries() if message == "leadership transfer starting"]

    def leaders(self):
        """The members that became leader, for whatever reason."""
        return [name for name, _moment, message in self.entries() if "became leader at term" in message]
