"""A restore's steps: what they write, their order, and what a failure puts back."""

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._recovery import wal

from tests.unit.recovery.scripted import play


def test_a_hard_state_is_framed_as_etcd_frames_it():
    assert wal.state_frame(0, 2, 0, 1148).hex() == "1100000000000087080310b483cfa40f1a070802100018fc0800000000000000"


def test_no_data_is_touched_before_every_member_is_stopped_and_has_its_new_data(tmp_path):
    calls, told = play(tmp_path)
    first_switch = calls.index(("switch", "a"))
    assert {(step, name) for step in ("hold", "stage") for name in "abc"} <= set(calls[:first_switch])
    assert (told.verdict, told.failure) == ("Restored 3 members: a, b, c.", "")


@pytest.mark.parametrize("failing", [("begin", "b"), ("hold", "c"), ("extract", "a"), ("stage", "c")])
def test_a_failure_before_the_switch_puts_every_member_back(tmp_path, failing):
    calls, told = play(tmp_path, failing=failing)
    assert calls[-3:] == [("abandon", name) for name in "abc"]
    assert "switch" not in dict(calls)
    assert (told.failure, told.verdict[:28]) == (f"{failing[1]}: It broke.", "No member's data was changed")


@pytest.mark.parametrize("failing", [("switch", "b"), ("prove", "c")])
def test_after_a_later_failure_no_member_goes_back_or_counts_as_done(tmp_path, failing):
    calls, told = play(tmp_path, failing=failing)
    assert not {"abandon", "finish"} & set(dict(calls))
    assert told.failure
    assert "unfinished" in told.verdict
