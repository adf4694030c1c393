"""The census agrees with a plain replay of the changes, and a bad file only ever gives a clear error."""

import contextlib
import gzip
import json
import os
import struct
from collections import Counter

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.module_utils._etcd.bbolt import BadDatabaseError
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.catalogue import store_at
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.transit import Transit
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.unpacking import Unpacker
from ansible_collections.remedy.etcd.plugins.plugin_utils._base.report import Report
from ansible_collections.remedy.etcd.plugins.plugin_utils._keyspace.workflow import of_file, snapshot_at
from hypothesis import given, settings
from hypothesis import strategies as st
from pyrage import encrypt, x25519

from tests.unit.keyspace.databases import PAGE, census, database, protobuf_object, record, snapshot

JSON_OBJECT = json.dumps({"metadata": {"managedFields": [{"manager": "a", "time": "2025-01-01T00:00:00Z"}]}}).encode()
KEYS = st.builds(
    bytes.__add__,
    st.sampled_from([b"/registry/pods/a/", b"/registry/pods/b/", b"/registry/minions/", b"/app/", b"x" * 200, b"k"]),
    st.sampled_from([b"one", b"two", b"three", b"\xff"]),
)
VALUES = st.sampled_from([None, None, b"x" * 1500, JSON_OBJECT, protobuf_object(("a", 1))]) | st.binary(max_size=40)
CHANGES = st.lists(st.tuples(KEYS, VALUES), max_size=40)
SOME = [(b"/registry/pods/a/%d" % (n % 7), [JSON_OBJECT, protobuf_object(("a", n)), None][n % 3]) for n in range(20)]


@given(CHANGES, st.integers(2, 6))
def test_the_census_agrees_with_a_replay(changes, fan_out):
    live = sorted(len(record(key, value)) for key, value in dict(changes).items() if value is not None)
    history = sum(len(record(*change)) for change in changes) - sum(live)
    revisions = sorted(count for count in Counter(key for key, _value in changes).values() if count > 1)

    found = census(snapshot(changes, fan_out), top=3)

    totals = {"keys": len(live), "live_bytes": sum(live), "history_bytes": history}
    assert {name: found[name] for name in totals} == totals
    assert {name: sum(group[name] for group in found["groups"]) for name in totals} == totals
    sizes = [group["live_bytes"] + group["history_bytes"] for group in found["groups"]]
    assert sizes == sorted(sizes, reverse=True)
    assert [key["live_bytes"] for key in found["largest"]] == live[::-1][:3]
    assert [key["revisions"] for key in found["busiest"]] == revisions[::-1][:3]
    assert found["revision"] == len(changes) + 1


@given(st.data())
def test_a_snapshot_that_is_cut_or_changed_anywhere_is_refused(data):
    content = bytearray(snapshot(SOME))
    place = data.draw(st.integers(0, len(content) - 1))
    # Without exactly its checksum, a snapshot is a whole database file.
    if place != len(content) - 32:
        with pytest.raises(BadDatabaseError):
            census(content[:place])
    content[place] ^= data.draw(st.integers(1, 255))
    with pytest.raises(BadDatabaseError):
        census(content)


@settings(max_examples=500)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, PAGE - 1), st.binary(min_size=1, max_size=4)), max_size=4))
def test_damage_that_no_checksum_covers_never_crashes_the_reader(edits):
    content = bytearray(database(SOME))
    for page, place, replacement in edits:
        start = (page * PAGE + place) % (len(content) - 4)
        content[start : start + len(replacement)] = replacement
    with contextlib.suppress(BadDatabaseError):
        assert json.loads(json.dumps(census(content)))["keys"] <= len(SOME)


def test_a_page_that_leads_back_to_itself_is_refused():
    content = bytearray(database(SOME))
    page = next(n for n in range(2, len(content) // PAGE) if content[n * PAGE + 8] == 1)
    struct.pack_into("=Q", content, page * PAGE + 24, page)
    with pytest.raises(BadDatabaseError, match=f"page at byte {page * PAGE}"):
        census(content)


@pytest.mark.parametrize(("page", "keys"), [(0, 5), (1, 0)])
def test_a_torn_header_falls_back_to_the_other_as_in_etcd(page, keys):
    content = bytearray(database(SOME))
    content[page * PAGE + 40] ^= 1
    assert (census(content)["keys"], census(content)["checksum_verified"]) == (keys, False)


def read_file(path, identity=None):
    store, unpacker = store_at(str(path)), Unpacker(identity, Transit(str(path.parent), "key"), Report(print))
    return of_file(store, snapshot_at(store), unpacker, ["/registry"], 10)


def test_a_compressed_and_encrypted_file_gives_the_same_census_and_leaves_nothing(tmp_path):
    identity = x25519.Identity.generate()
    (tmp_path / "identity").write_text(str(identity))
    (tmp_path / "plain").write_bytes(snapshot(SOME))
    (tmp_path / "packed").write_bytes(encrypt(gzip.compress(snapshot(SOME)), [identity.to_public()]))
    assert read_file(tmp_path / "packed", str(tmp_path / "identity")) == read_file(tmp_path / "plain")
    assert {path.name for path in tmp_path.iterdir()} == {"identity", "plain", "packed"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is not an etcd snapshot"),
        (b"<html>403 Forbidden</html>" * 999, "is not an etcd snapshot"),
        (gzip.compress(snapshot(SOME))[:-9], "gzip file that is cut short"),
        (b"age-encryption.org/v1\n", "remedy_restore_identity"),
        (database(SOME, bucket=b"containers"), "not etcd's"),
        (snapshot(SOME)[:3000], "cut short"),
        (snapshot(SOME) + b"\n", "bytes added"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named(tmp_path, content, cause):
    (tmp_path / "etcd.db").write_bytes(content)
    with pytest.raises(RemedyError, match=f"etcd.db .*{cause}"):
        read_file(tmp_path / "etcd.db")


@pytest.mark.parametrize(("make", "cause"), [(os.mkfifo, "not a file"), (os.mkdir, "not a file"), (str, "No such")])
def test_what_is_not_a_file_is_refused(tmp_path, make, cause):
    make(tmp_path / "etcd.db")
    with pytest.raises(RemedyError, match=cause):
        read_file(tmp_path / "etcd.db")
