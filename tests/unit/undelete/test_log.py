"""The log's reader, on random histories and on damaged files."""

import tempfile
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._deletions.log import BadLogError
from ansible_collections.remedy.etcd.plugins.module_utils._etcd.crc32c import crc32c
from ansible_collections.remedy.etcd.plugins.module_utils._protobuf import encode
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.undelete.logs import SNAPSHOT, Etcd, commit, entry, read, swap, write_log

A, B, C = KEYS = [f"/registry/configmaps/shop/{name}".encode() for name in "abc"]
LEASE = b"/registry/leases/kube-node-lease/node"
ACTS = ("write", "write", "delete", "create", "stale write", "stale delete", "renew", "renew", "revoke", "other")
BY_HAND = ("put by hand", "delete by hand", "alarm")


def histories(acts):
    return st.lists(st.tuples(st.sampled_from(acts), st.sampled_from(KEYS)), min_size=10, max_size=60)


def lived(history, etcd=None):
    etcd = etcd or Etcd()
    for number, (act, key) in enumerate(history):
        value = b"value %d" % number
        # An apiserver's cache can be one write behind.
        stale = etcd.past.get(key, [])[-2:-1] if key in etcd.keys else etcd.past.get(key, [])[-1:]
        if act == "write" or (act == "delete" and key in etcd.keys):
            etcd.write(key, value if act == "write" else None)
        elif act == "create":
            etcd.swap(key, 0, value)
        elif act.startswith("stale") and stale:
            etcd.swap(key, stale[0], value if act == "stale write" else None)
        elif act in ("renew", "other"):
            etcd.write(LEASE if act == "renew" else b"/elsewhere", value)
        elif act == "revoke":
            etcd.revoke(has_keys=key == A)
        elif act.endswith("by hand"):
            etcd.by_hand(key, value if act.startswith("put") else None)
        elif act == "alarm":
            etcd.alarm(not etcd.is_full)
    return etcd


def found_in(etcd, first=1):
    with tempfile.TemporaryDirectory() as folder:
        records = list(etcd.records(first))
        write_log(Path(folder), records[: len(records) // 2], records[len(records) // 2 :])
        return etcd.read(Path(folder))


@settings(max_examples=400)
@given(histories(ACTS) | histories(ACTS[:-2] + BY_HAND))
def test_a_whole_log_gives_each_deletion_with_the_value_that_it_deleted(history):
    etcd = lived(history)
    truth = [(key, "exact", value) for _entry, key, _revision, value, _written in etcd.deletions]
    assert [(key, fidelity, value) for key, _revision, fidelity, value in found_in(etcd)] == truth


@settings(max_examples=1000)
@given(histories(ACTS), st.integers(2, 30))
def test_a_purged_log_misses_no_deletion_and_calls_no_other_value_exact(history, first):
    etcd = lived(history)
    if first > len(etcd.requests):
        return
    found = {(key, revision): rest for key, revision, *rest in found_in(etcd, first)}
    for number, key, revision, value, _written in etcd.deletions:
        if number >= first:
            fidelity, copy = found[key, revision]
            assert copy == value or fidelity != "exact"


def purged(*before):
    """An etcd whose log begins after these keys were written, and which has renewed a Lease since."""
    etcd = Etcd()
    for key in (LEASE, *before):
        etcd.write(key, b"old")
    first = len(etcd.requests) + 1
    for _renewal in range(3):
        etcd.write(LEASE, b"renewed")
    return etcd, first


@settings(max_examples=400)
@given(histories(ACTS))
def test_once_a_lease_has_been_renewed_a_purged_log_has_each_value_that_was_written_in_it(history):
    etcd, first = purged(A, B)
    found = {(key, revision): copy for key, revision, _fidelity, copy in found_in(lived(history, etcd), first)}
    truth = {
        (key, revision): value if written >= first else [] for _entry, key, revision, value, written in etcd.deletions
    }
    assert found == truth


def test_a_create_that_failed_is_not_taken_for_an_object_older_than_the_log():
    etcd, first = purged(A)
    etcd.swap(A, 0, b"refused")
    etcd.write(B, b"new")
    etcd.write(A, None)
    etcd.write(B, None)
    assert [one[2:] for one in found_in(etcd, first)] == [("", []), ("exact", b"new")]


@pytest.mark.parametrize("error", [-3, -1, 1, 10**9])
def test_a_request_that_names_a_revision_which_the_key_never_had_has_failed(error):
    etcd, first = purged()
    etcd.write(A, b"first")
    etcd.write(A, b"real")
    revision = etcd.revision
    etcd.write(B, b"other")
    etcd.swap(A, revision + error, b"refused")
    etcd.write(A, None)
    assert found_in(etcd, first) == [(A, revision, "exact", b"real")]


def test_the_count_recovers_from_a_write_that_was_refused_for_no_reason_in_the_log():
    etcd, first = purged()
    etcd.by_hand(b"/denied", b"x")
    etcd.revision -= 1
    for _renewal in range(6):
        etcd.write(LEASE, b"renewed")
    etcd.write(A, b"real")
    etcd.write(A, None)
    assert [one[2:] for one in found_in(etcd, first)] == [("exact", b"real")]


def test_entries_that_a_new_leader_replaced_or_that_are_not_committed_do_not_count(tmp_path):
    start = [entry(1, swap(A, 0, b"real")), commit(1)]
    lost = [entry(2, swap(A, 2, b"lost")), entry(3, swap(B, 0, b"lost"))]
    write_log(tmp_path, [*start, *lost], [entry(2, swap(A, 2, None), term=2), entry(3, swap(C, 1, None), term=2)])
    assert read(tmp_path, 2, 3) == [(A, 2, "exact", b"real")]


def test_no_value_from_before_a_snapshot_of_the_leader_is_called_exact(tmp_path):
    behind = [entry(1, swap(A, 0, b"overwritten since")), commit(1), entry(2, swap(A, 2, None))]
    write_log(tmp_path, [*behind, (SNAPSHOT, encode(50, 2)), commit(50), entry(51, swap(A, 40, None), term=2)])
    assert read(tmp_path, 51, 45) == [(A, 40, "", [])]


SAMPLE = lived([(act, key) for act in ("write", "write", "stale write", "delete") for key in KEYS])


@settings(max_examples=600)
@given(st.integers(0, 1), st.integers(0, 1000), st.binary(min_size=1, max_size=40), st.booleans())
def test_damage_gives_an_error_or_the_same_answer(file, offset, noise, cut):
    with tempfile.TemporaryDirectory() as name:
        records = list(SAMPLE.records())
        write_log(Path(name), records[:12], records[12:])
        path = sorted(Path(name).iterdir())[file]
        content = path.read_bytes()
        path.write_bytes(content[:offset] + noise + (b"" if cut else content[offset + len(noise) :]))
        try:
            found = SAMPLE.read(Path(name))
        except BadLogError:
            return
        assert found == found_in(SAMPLE)


def test_the_errors_name_the_file_and_the_fault(tmp_path):
    records = list(SAMPLE.records())
    with pytest.raises(BadLogError, match="holds no log"):
        SAMPLE.read(tmp_path)
    write_log(tmp_path, records, member=0xB2)
    with pytest.raises(BadLogError, match=r"0\.wal is a foreign log: it is from the member b2"):
        SAMPLE.read(tmp_path)
    write_log(tmp_path, records[:8], records[8:16], records[16:])
    first, second, _third = sorted(tmp_path.iterdir())
    second.unlink()
    with pytest.raises(BadLogError, match="does not follow from the log file before it"):
        SAMPLE.read(tmp_path)
    first.write_bytes(first.read_bytes().replace(b"value 1", b"value 9"))
    with pytest.raises(BadLogError, match=r"0\.wal is damaged at byte \d+"):
        SAMPLE.read(tmp_path)
    first.write_text("a note\n")
    with pytest.raises(BadLogError, match="is not a file of etcd's log"):
        SAMPLE.read(tmp_path)


def test_the_crc_is_castagnolis_at_every_size():
    assert crc32c(b"123456789") == 0xE3069283
    text = bytes(number * number % 251 for number in range(500_003))
    # Pieces this short are not folded.
    piecewise = 0
    for start in range(0, len(text), 100):
        piecewise = crc32c(text[start : start + 100], piecewise)
    assert crc32c(text) == crc32c(text[20_001:], crc32c(text[:20_001])) == piecewise
