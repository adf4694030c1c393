"""Which history is proposed where a cluster's hosts have two."""

from dataclasses import replace

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._copies.copy import Copy
from ansible_collections.remedy.etcd.plugins.plugin_utils._copies.loss import find_loss

from tests.unit.copies.world import Data, host

REAL = Data.founded(began_at=1).put(30)
EMPTIED = Data.founded(began_at=2).put(50)


def holdings(serving, **disks):
    return [host(name, data, serving=[f"https://{name}:2379"] * serving).as_holding() for name, data in disks.items()]


def loss_of(hosts):
    return find_loss(hosts, [], set())


@pytest.mark.parametrize("serving", [True, False])
def test_the_older_data_is_the_real_one_although_a_majority_has_the_other(serving):
    loss = loss_of(holdings(serving, a=EMPTIED, b=EMPTIED, c=REAL))
    assert (loss.playbook, loss.variables["restore_survivor"], loss.hosts) == ("restore", "c", ["a", "b"])


@pytest.mark.parametrize("serving", [True, False])
def test_the_survivor_is_named_before_an_empty_member_has_its_first_write(serving):
    empty = Data.founded(began_at=2)
    loss = loss_of(holdings(serving, a=empty, b=empty) + holdings(False, c=REAL))
    assert (loss.playbook, loss.variables["restore_survivor"]) == ("restore", "c")


def test_a_member_that_could_not_be_read_has_no_age():
    first, *others = holdings(True, a=EMPTIED, b=EMPTIED, c=REAL)
    unread = Copy(host="a", cluster_id="old", member_id="a", members=first.copy.members, revision=51)
    assert loss_of([replace(first, copy=unread), *others]).variables["restore_survivor"] == "c"


def test_a_younger_member_with_other_data_is_refilled():
    loss = loss_of(holdings(True, a=REAL, b=REAL, c=EMPTIED))
    assert (loss.playbook, loss.variables) == ("rejoin", {"replace_member": "c"})


@pytest.mark.parametrize("serving", [True, False])
@pytest.mark.parametrize("majority", [REAL, EMPTIED], ids=["real", "emptied"])
def test_without_birth_times_neither_is_proposed(serving, majority):
    most, other = (replace(data, began_at=None) for data in (majority, EMPTIED if majority is REAL else REAL))
    loss = loss_of(holdings(serving, a=most, b=most, c=other))
    assert (loss.playbook, loss.variables) == ("restore", {"restore_from": "survivors"})
    assert "a and c hold different data" in loss.summary


def test_a_request_that_changed_nothing_is_no_data_to_lose():
    """Such as a delete of no key, which c has in its log and the others have applied."""
    behind = Data.founded().append(1, b"/absent")
    applied = replace(behind, applied=len(behind.log))
    assert loss_of(with_c_stopped(applied, behind)) is None
    assert loss_of(with_c_stopped(Data.founded(began_at=2).append(1).committed(), behind)).playbook == "restore"


def with_c_stopped(served, of_c):
    return [*holdings(True, a=served, b=served), replace(holdings(False, c=of_c)[0], written_at=-60)]
