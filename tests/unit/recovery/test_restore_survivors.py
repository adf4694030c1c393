"""Which survivor a restore starts from, and when it leaves the choice to the user."""

from dataclasses import replace

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore import survivors

from tests.unit.copies.world import Data
from tests.unit.recovery.hosts import DATA, EMPTIED, LATER, MEMBERS, at, host
from tests.unit.recovery.scripted import play


def test_the_survivor_has_the_highest_term_then_index_whatever_its_commit_index():
    longer, newer = DATA.append(1, b"/never-acknowledged", b"x").append(1), DATA.append(2, b"/in-the-log", b"x")
    hosts = [host("a", longer), host("b", newer), host("c")]
    source = survivors.choose(hosts, None)
    assert (source.host, source.loss[:29]) == ("b", "No acknowledged write is lost")
    assert "b (revision 31 and its log" in survivors.choose(hosts, "c").loss


def test_a_member_whose_only_write_is_in_its_log_is_a_survivor():
    assert survivors.choose([host("a", None), host("b", Data.founded().append(1, b"/k", b"v"))], None).host == "b"


@pytest.mark.parametrize(
    "other",
    [
        host("b", None),
        host("b", Data.founded().append(9).committed()),
        host("b", fenced_by_other=True),
        host("b", replace(DATA, is_damaged=True)),
    ],
    ids=["wiped", "restarted empty", "being replaced", "damaged"],
)
def test_a_host_that_is_no_survivor_is_neither_chosen_nor_counted(other):
    source = survivors.choose([other, host("a")], None)
    assert (source.host, "may have lagged" in source.loss) == ("a", True)


def test_a_host_that_missed_a_restore_is_used_only_by_name():
    returned = host("c", LATER)
    chosen = survivors.choose([at("a", "done"), returned], None)
    assert (chosen.host, "only c (revision 41" in chosen.loss) == ("a", True)
    hosts = [at("a", "done", data=None), returned]
    with pytest.raises(RemedyError, match=r"c: its data is from before the last restore.*remedy_restore_survivor"):
        survivors.choose(hosts, None)
    assert survivors.choose(hosts, "c").host == "c"


def test_a_cluster_that_was_set_up_anew_after_a_restore_is_not_stale():
    assert survivors.choose([at("a", "done", data=EMPTIED), at("b", "done", data=None)], None).host == "a"


LEARNER = [member | {"is_learner": member["id"] == "b"} for member in MEMBERS]


@pytest.mark.parametrize(
    ("other", "reason", "where"),
    [
        (host("b", EMPTIED), "different histories", "b"),
        (host("b", EMPTIED.put(5).compact()), "different histories", "b"),
        (host("b", replace(EMPTIED, voters="b")), "different histories", "b"),
        (host("b", replace(LATER, is_damaged=True)), "b has newer data than a, but is damaged", "b"),
        (host("b", LATER.as_member("b", members=LEARNER)), "b has newer data than a", "b"),
        (host("b", LATER.as_member("b", alarms=["CORRUPT"])), "CORRUPT", "b"),
        (host("b", None, old=[EMPTIED]), "different histories", "b:/remedy-old-0"),
        (host("b", None, old=[LATER]), "b:/remedy-old-0 has newer data", "b:/remedy-old-0"),
    ],
)
def test_in_doubt_the_user_sees_the_copies_and_a_command_for_each(tmp_path, other, reason, where):
    told = play(tmp_path, {"a": host("a"), "b": other})[1]
    assert (reason in told.failure, told.verdict) == (True, "Nothing was changed.")
    assert told.table[0].split() == ["WHERE", "LAST", "WRITTEN", "REVISION", "KEYS", "MEMBERS", "NOTE"]
    assert {"a", where} <= {row.split()[0] for row in told.table}
    for name in ("a", where):
        assert any(
            f"-e remedy_restore_survivor={name} -e remedy_allow_data_loss=true" in one for one in told.next_steps
        )
    assert survivors.choose([host("a"), other], where).host == "b"


def test_old_data_that_the_cluster_has_or_has_done_without_asks_for_nothing():
    old = [DATA, replace(EMPTIED, voters="a"), LATER.put(1).as_member("a", given_up=True)]
    assert survivors.choose([host("a", LATER, old=old)], None).path == "/var/lib/etcd"
    after_a_rollback = survivors.choose([at("a", "done", old=[LATER])], None)
    assert (after_a_rollback.path, "a:/remedy-old-0" in after_a_rollback.remarks[0]) == ("/var/lib/etcd", True)
