"""A model of etcd that writes a log, and knows what each request did. tests/live has the real one."""

import contextlib
import struct

from ansible_collections.remedy.etcd.plugins.module_utils._deletions.keys import Keys
from ansible_collections.remedy.etcd.plugins.module_utils._deletions.log import Log
from ansible_collections.remedy.etcd.plugins.module_utils._deletions.replay import Moment, replay
from ansible_collections.remedy.etcd.plugins.module_utils._etcd.crc32c import crc32c
from ansible_collections.remedy.etcd.plugins.module_utils._protobuf import encode, encode_field

CLUSTER, MEMBER = 0xC1, 0xA1
METADATA, ENTRY, STATE, CRC, SNAPSHOT = range(1, 6)


def swap(key, revision, value):
    """As Kubernetes sends it. None deletes."""
    compare = encode(0, 2, key) + encode_field(6, revision)
    change = encode_field(3, encode(key)) if value is None else encode_field(2, encode(key, value))
    return encode_field(6, encode(compare, change, encode_field(1, encode(key))))


class Etcd:
    def __init__(self):
        self.revision, self.requests, self.is_full = 1, [], False
        # By key: its revision and value; and each revision that it has had.
        self.keys, self.past = {}, {}
        # For each deletion: its entry, its key, the revision and the value that it deleted, and that value's entry.
        self.deletions, self._written_in = [], {}

    def swap(self, key, revision, value):
        self.requests.append(swap(key, revision, value))
        if self.keys.get(key, (0,))[0] == revision and not (self.is_full and value):
            self._apply(key, value)

    def write(self, key, value):
        self.swap(key, self.keys.get(key, (0,))[0], value)

    def by_hand(self, key, value):
        self.requests.append(encode_field(5, encode(key)) if value is None else encode_field(4, encode(key, value)))
        if not (self.is_full and value):
            self._apply(key, value)

    def revoke(self, has_keys):
        self.requests.append(encode_field(9, encode(7)))
        self.revision += has_keys

    def alarm(self, is_full):
        self.requests.append(encode_field(10, encode(1 if is_full else 2, MEMBER, 1)))
        self.is_full = is_full

    def _apply(self, key, value):
        if value is not None:
            self.revision += 1
            self.keys[key], self._written_in[key] = (self.revision, value), len(self.requests)
            self.past.setdefault(key, []).append(self.revision)
        elif key in self.keys:
            self.revision += 1
            self.deletions.append((len(self.requests), key, *self.keys.pop(key), self._written_in[key]))

    def records(self, first=1):
        for number, request in list(enumerate(self.requests, 1))[first - 1 :]:
            yield from (entry(number, request), commit(number))

    def read(self, folder):
        return read(folder, len(self.requests), self.revision)


def entry(number, request, term=1):
    return ENTRY, encode(0, term, number, request)


def commit(number):
    return STATE, encode(1, MEMBER, number)


def write_log(folder, *files, member=MEMBER):
    """Each file is a list of records, as kinds and data."""
    crc = 0
    for number, records in enumerate(files):
        content = b""
        for kind, data in [(CRC, b""), (METADATA, encode(member, CLUSTER)), *records]:
            crc = crc32c(data, crc)
            record = encode(kind, crc, data)
            padding = -len(record) % 8
            content += struct.pack("<Q", len(record) | (padding and (0x80 | padding) << 56)) + record + bytes(padding)
        (folder / f"{number:016x}-{0:016x}.wal").write_bytes(content + bytes(1024))


def read(folder, last, revision):
    """Each deletion's key, the revision that it deleted, its fidelity and its value."""
    with contextlib.closing(Log(str(folder), f"{CLUSTER:x}", f"{MEMBER:x}")) as log:
        found = replay(log, Keys(["/registry"]), Moment(last, revision), True, last).deletions
        return [
            (one.key.encode(), one.last_revision, one.fidelity, one.versions and one.versions[0].read())
            for one in found
        ]
