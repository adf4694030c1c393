"""What the model says of two copies."""

from dataclasses import replace

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._copies.copy import Branch, Copy
from ansible_collections.remedy.etcd.plugins.module_utils._copies.relations import Relation, relation

from tests.unit.copies.world import Data, members

OLD = Data.founded().put(200)
NEWER = OLD.put(300, term=2)
RESTORED = OLD.restored("new", 10**13, Branch("old", OLD.database.revision, OLD.end, ("old",))).put(5)
SIBLING = OLD.restored("sibling", 2 * 10**13, Branch("old", OLD.database.revision, OLD.end, ("new", "old")))
MIRROR = {Relation.AHEAD: Relation.BEHIND, Relation.BEHIND: Relation.AHEAD}


def overwritten(data, times):
    for number in range(times):
        data = data.append(1, b"/counter", str(number).encode())
    return data.committed().compact()


def with_keys(values):
    data = Data.founded()
    for number, value in enumerate(values):
        data = data.append(1, b"/key/%d" % number, value.encode())
    return data.committed()


CASES = {
    "equal": (OLD, OLD, Relation.SAME),
    "later": (NEWER, OLD, Relation.AHEAD),
    "later and compacted": (NEWER.compact(), OLD, Relation.AHEAD),
    "empty": (Data.founded(), OLD, Relation.BEHIND),
    "wiped": (Data.founded().put(3), OLD, Relation.OTHER_HISTORY),
    "wiped and overtaken": (Data.founded().put(500), OLD, Relation.OTHER_HISTORY),
    "wiped, overtaken and compacted": (overwritten(Data.founded(), 500), OLD, Relation.OTHER_HISTORY),
    "no sampled write in common": (overwritten(Data.founded(), 500), OLD.compact(), Relation.UNKNOWN),
    "the same keys with other values": (with_keys("abcdefgh"), with_keys("stuvwx"), Relation.OTHER_HISTORY),
    "parted": (OLD.put(3), OLD.put(4), Relation.OTHER_HISTORY),
    "a counter goes on": (overwritten(Data.founded(), 90), overwritten(Data.founded(), 40), Relation.AHEAD),
    "restored from it": (RESTORED, OLD, Relation.AHEAD),
    "rolled back": (RESTORED, NEWER, Relation.OTHER_HISTORY),
    "two restores of one backup": (SIBLING, RESTORED, Relation.OTHER_HISTORY),
    "restored without a record": (replace(RESTORED, branches=()), NEWER, Relation.UNKNOWN),
}


@pytest.mark.parametrize("sealed", [False, True], ids=["in the clear", "encrypted"])
@pytest.mark.parametrize(("first", "second", "expected"), CASES.values(), ids=CASES)
def test_backups_with_the_same_ids(first, second, expected, sealed):
    copies = [Copy.from_json(data.as_backup("x", sealed=sealed).as_json()) for data in (first, second)]
    assert (relation(*copies), relation(*copies[::-1])) == (expected, MIRROR.get(expected, expected))


def test_an_encrypted_backup_of_release_1_1_0_is_unknown():
    assert relation(replace(OLD.as_backup("x"), witness=None), NEWER.as_backup("y")) is Relation.UNKNOWN


def test_logs_tell_histories_apart_before_the_database_has_a_write():
    ours, theirs = (Data.founded().append(1, b"/key", b"value") for _cluster in range(2))
    assert relation(ours.as_member("a"), theirs.as_member("b")) is Relation.OTHER_HISTORY
    assert relation(ours.append(1, b"/key", b"later").as_member("a"), ours.as_member("b")) is Relation.AHEAD


def test_a_forced_new_cluster_has_left_the_history_of_a_member_that_was_ahead():
    forced = OLD.append(2).committed().put(400).compact()
    assert relation(OLD.put(3).as_member("a"), forced.as_member("b")) is Relation.OTHER_HISTORY


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"began_at": 50}, Relation.UNKNOWN),
        ({"began_at": 200}, Relation.OTHER_HISTORY),
        ({"members": members("a")}, Relation.OTHER_HISTORY),
        ({"members": members("a"), "removed_members": ["c"]}, Relation.UNKNOWN),
    ],
    ids=["no sign", "a younger directory", "it never knew the other", "it has removed the other"],
)
def test_without_a_write_in_common_weaker_signs_count(fields, expected):
    serving = overwritten(Data.founded(), 500).as_member("a", log=None, **fields)
    assert relation(OLD.compact().as_member("c", written_at=100), serving) is expected


def test_a_manifest_cannot_confirm_a_guess_of_a_value():
    def stored(value):
        return str(with_keys([value]).as_backup("x", sealed=True).witness)

    assert len({stored(f"{pin:04}") for pin in range(500)}) == 16
