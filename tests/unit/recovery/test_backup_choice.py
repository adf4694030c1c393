"""Which backup of a folder a restore takes, what a new backup makes of the others, and which are pruned."""

from dataclasses import replace

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._copies.copy import Branch, Copy
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.lineage import Stored, place_in_line
from ansible_collections.remedy.etcd.plugins.plugin_utils._backup.retention import choose_surplus
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore import backups

from tests.unit.copies.world import Data, host

DATA = Data.founded().put(30)
LATER = DATA.put(10)
EMPTIED = Data.founded().put(50)
ROLLED_BACK = DATA.restored("new", 10**13, Branch("old", 31, DATA.end, ("old",), restored_at=2.5))
LAGGED = replace(ROLLED_BACK, branches=(replace(ROLLED_BACK.branches[0], is_rollback=False),))
WIPED = [host("a", None)]


def folder(*contents, **options):
    """Oldest first, as nightly runs take them."""
    stored = []
    for night, data in enumerate(contents, 1):
        stored.insert(0, place_in_line(data.as_backup(night, night), True, stored, [], options.get("accept", "")))
    return stored


def labels(copies):
    return "".join(sorted(copy.label for copy in copies))


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        (folder(DATA, LATER), "2"),
        (folder(DATA, Data.founded()), "1"),
        (folder(DATA, LATER, ROLLED_BACK), "3"),
        (folder(DATA, EMPTIED, EMPTIED.put(), accept="2"), "3"),
        (folder(DATA, EMPTIED, ROLLED_BACK), "3"),
        ([Stored(DATA.as_backup("lagged", 2), confirmed=False), Stored(LATER.as_backup("good", 1))], "good"),
        ([Stored(DATA.as_backup("future", 4e9)), Stored(LATER.as_backup("good", 1))], "good"),
    ],
    ids=["newest", "emptied", "after a rollback", "accepted", "restored since", "lagged", "a wrong date"],
)
def test_the_backup_with_the_most_of_the_present_history_is_taken(stored, name):
    assert backups.choose(stored, {}, WIPED).copy.label == name


@pytest.mark.parametrize(
    ("stored", "unreadable", "words", "choices"),
    [
        (folder(DATA, EMPTIED), {}, "different histories", "12"),
        (folder(DATA, EMPTIED)[:1], {}, "had lost its history", "2"),
        (folder(DATA, ROLLED_BACK, LATER), {}, "different histories", "23"),
        ([Stored(replace(DATA.as_backup(name), witness=None)) for name in "12"], {}, "cannot be shown", "12"),
        (folder(DATA), {"Its manifest is cut.": LATER.as_backup(2)}, "cut. That backup may be the newest", "12"),
        (folder(DATA), {"Its format is newer.": Copy()}, "newer. That backup may be the newest", "1"),
    ],
    ids=["overtaken", "only the lost", "the old cluster went on", "unknown", "cut", "sealed"],
)
def test_in_doubt_no_backup_is_taken(stored, unreadable, words, choices):
    with pytest.raises(RemedyError, match=words) as refusal:
        backups.choose(stored, unreadable, WIPED)
    assert labels(map(Copy.from_json, refusal.value.result["choices"])) == choices


def test_an_older_backup_without_its_manifest_is_in_nobodys_way():
    assert backups.choose(folder(LATER), {"cut": DATA.as_backup(0)}, WIPED).copy.label == "1"


def test_a_backup_of_the_emptied_cluster_does_not_replace_a_survivor_unasked():
    with pytest.raises(RemedyError, match="holds another history, and a has revision 31, 30 keys"):
        backups.require_same_history(EMPTIED.as_backup("x", 5), [host("a", DATA)])
    backups.require_same_history(DATA.as_backup("x", 5), [host("a", replace(EMPTIED, began_at=6))])


@pytest.mark.parametrize(
    ("stored", "lost", "removed"),
    [
        (folder(DATA, LATER), "", "1"),
        (folder(DATA, LATER, Data.founded()), "12", ""),
        (folder(DATA, LATER, EMPTIED, EMPTIED.put()), "12", "3"),
        (folder(DATA, LATER, EMPTIED, EMPTIED.put(), accept="3"), "", "13"),
        (folder(DATA, Data.founded(), Data.founded(), EMPTIED, accept="2"), "", "23"),
        (folder(DATA, Data.founded(), EMPTIED, Data.founded().put(), accept="2"), "3", "2"),
        (folder(DATA, LATER, ROLLED_BACK), "", "1"),
        (folder(LATER, DATA), "1", ""),
        (folder(DATA, LATER, LAGGED), "2", ""),
    ],
    ids=[
        "as usual",
        "wiped",
        "overtaken",
        "accepted",
        "accepted empty",
        "lost again",
        "restored",
        "gone back",
        "lagged",
    ],
)
def test_a_lost_history_fails_until_it_is_accepted_and_its_last_backup_stays(stored, lost, removed):
    newest, *older = stored
    pruning = choose_surplus(newest, older, 1, 100, lambda _path: True)
    assert ("".join(newest.lost), labels(pruning.removed)) == (lost, removed)


def test_a_backup_of_a_lost_history_takes_no_good_ones_place():
    newest, *older = folder(DATA, DATA, EMPTIED, ROLLED_BACK)
    pruning = choose_surplus(newest, older, 2, 100, lambda _path: True)
    assert (labels(pruning.removed), labels(pruning.spared)) == ("1", "3")


def test_a_member_without_quorum_may_lag_but_not_have_another_history():
    lost = [place_in_line(data.as_backup("x"), False, folder(LATER), [], "").lost for data in (DATA, EMPTIED)]
    assert lost == [[], ["1"]]
