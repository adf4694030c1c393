"""etcd's data in memory, with the truth about every write. The product's own code samples it."""

import functools
import itertools
import struct
from dataclasses import dataclass, replace

from ansible_collections.remedy.etcd.plugins.module_utils._copies.copy import BACKUP, Copy, Position
from ansible_collections.remedy.etcd.plugins.module_utils._copies.sampling import take_sample
from ansible_collections.remedy.etcd.plugins.module_utils._protobuf import encode
from ansible_collections.remedy.etcd.plugins.module_utils._recovery.entries import Entries
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.model import Host

PEERS = {name: [f"https://{name}:2380"] for name in "abc"}
MIB = 2**20
# The field 100 of a request, which is its header.
HEADER = b"\xa2\x06"
_unique = itertools.count(1000)


def members(names="abc"):
    return [
        {"id": name, "name": name, "peer_urls": [f"https://{name}:2380"], "client_urls": [], "is_learner": False}
        for name in names
    ]


@dataclass(frozen=True)
class Database:
    """Each row is a revision, a key, its creation, its version and a value."""

    table: tuple = ()
    revision: int = 1
    compacted: int = 0
    # The request ids of all writes that have led to it.
    writes: frozenset = frozenset()

    def apply(self, request, key, value):
        """A value of None deletes."""
        last = next((row for row in reversed(self.table) if row[1] == key), None)
        exists, revision = last and last[2], self.revision + 1
        if value is None and not exists:
            return self
        life = (0, 0) if value is None else (last[2], last[3] + 1) if exists else (revision, 1)
        row = (revision, key, *life, value or b"")
        return Database((*self.table, row), revision, self.compacted, self.writes | {request})

    def compact(self):
        current = {row[1]: row for row in self.table}
        return replace(self, table=tuple(sorted(row for row in current.values() if row[2])), compacted=self.revision)

    def rows(self, _bucket, backwards=False):
        numbers = range(len(self.table))
        return ((*_encoded(self.table[number]), number) for number in (reversed(numbers) if backwards else numbers))

    def read(self, offset, _size):
        return _encoded(self.table[offset])[1]

    def get(self, _bucket, _key):
        return struct.pack(">Q", self.compacted)


@functools.lru_cache(2**12)
def _encoded(row):
    revision, key, created, version, value = row
    return struct.pack(">QcQ", revision, b"_", 0), encode(key, created, revision, version, value)


@dataclass(frozen=True)
class Data:
    """A data directory. Each entry of its log is a term, a request id, a key and a value; the first has the index 1."""

    cluster_id: str = "old"
    voters: str = "abc"
    began_at: float | None = 0
    database: Database = Database()
    log: tuple = ()
    applied: int = 0
    branches: tuple = ()
    # Its log has a hole.
    is_damaged: bool = False

    @classmethod
    def founded(cls, **fields):
        return cls(**fields).append(1).committed()

    @property
    def end(self):
        return Position(self.log[-1][0], len(self.log)) if self.log else Position()

    @property
    def writes(self):
        return (self if self.is_damaged else self.committed()).database.writes

    def append(self, term, key=None, value=None):
        return replace(self, log=(*self.log, (term, next(_unique), key, value)))

    def committed(self):
        database = self.database
        for _term, request, key, value in self.log[self.applied :]:
            database = database.apply(request, key, value) if key else database
        return replace(self, database=database, applied=len(self.log))

    def put(self, count=1, prefix="/key", value=None, term=None):
        data = self
        for _write in range(count):
            number = next(_unique)
            data = data.append(term or self.end.term, f"{prefix}/{number}".encode(), value or str(number).encode())
        return data.committed()

    def compact(self):
        return replace(self, database=self.database.compact())

    def restored(self, cluster_id, revision, branch):
        data = self if self.is_damaged else self.committed()
        database = replace(data.database, revision=revision).compact()
        return Data.founded(cluster_id=cluster_id, database=database, branches=(*self.branches, branch))

    def as_member(self, host, **fields):
        return replace(_as_copy(self), host=host, member_id=host, path="/var/lib/etcd", **fields)

    def as_backup(self, name, taken_at=0, sealed=False):
        copy = _as_copy(self)
        witness = copy.witness.for_storing() if sealed else copy.witness
        times = {"began_at": taken_at, "written_at": taken_at}
        return replace(copy, kind=BACKUP, path=f"/backups/{name}", witness=witness, log=None, pending=None, **times)


@functools.lru_cache(2**8)
def _as_copy(data):
    sample, entries = take_sample(data.database, data.database.revision, True), Entries()
    entries.prepend([_entry(index, *entry) for index, entry in enumerate(data.log, 1)])
    return Copy(
        cluster_id=data.cluster_id,
        members=members(data.voters),
        revision=data.database.revision,
        applied=Position(data.log[data.applied - 1][0], data.applied) if data.applied else Position(),
        witness=sample.witness,
        branches=data.branches,
        log=None if data.is_damaged else entries.as_log(data.applied),
        pending=None if data.is_damaged else entries.newest_write(data.applied),
        problem="Its log has a hole." * data.is_damaged,
        keys=sample.keys,
        size=MIB,
        version="3.5.0",
        began_at=data.began_at,
    )


@functools.lru_cache(2**12)
def _entry(index, term, request, key, _value):
    header = encode(request)
    put = b"\x22\x00" * bool(key)
    return encode(0, term, index, put + HEADER + bytes([len(header)]) + header)


def host(name, data, old=(), **fields):
    """As a restore sees it. `data` and each of `old` is a Data or a Copy."""
    copy = data.as_member(name) if isinstance(data, Data) else data
    set_aside = [
        replace(one.as_member(name) if isinstance(one, Data) else one, kind="set_aside", path=f"/remedy-old-{number}")
        for number, one in enumerate(old)
    ]
    room = {"path": "/var/lib/etcd", "device": 1, "free": 1000 * MIB}
    usual = {
        "host": name,
        "hostname": name,
        "name": name,
        "peer_urls": [f"https://{name}:2380"],
        "endpoint": f"https://{name}:2379",
        "configured": PEERS,
        "site": {"member": {"name": name}},
        "version": "3.5.16",
        "can_bump": True,
        "authority": "ca",
        "running": False,
        "asked": [f"https://{one}:2379" for one in PEERS],
        "serving": [],
        "unknown": "",
        "data": copy and copy.as_json(),
        "set_aside": [one.as_json() for one in set_aside],
        "bytes": {"/var/lib/etcd": 65 * MIB},
        "restore": {},
        "fenced_by": None,
        "fenced_by_other": False,
        "staged_for": None,
        "disk": room,
        "inbox": room,
        "ramdisk_size": None,
    }
    return Host(**usual | fields)
