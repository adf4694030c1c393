"""What the cluster's hosts show together, and when a rejoin or a removal is refused for it."""

import contextlib
from dataclasses import replace

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._copies.copy import Branch
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.module_utils._host.services import SystemdService
from ansible_collections.remedy.etcd.plugins.module_utils._storage import calls, data_dir_mount, layout
from ansible_collections.remedy.etcd.plugins.plugin_utils._copies.loss import loss_in
from ansible_collections.remedy.etcd.plugins.plugin_utils._fleet.places import places
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.cluster import Cluster, Member
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.installation import Installation, Setting
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.discarding import objection
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.rejoin import Rejoin, find_peers
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.rejoin_operation import OPERATION as REJOIN
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.rejoin_target import find_target
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.removal import require_removable
from ansible_collections.remedy.etcd.plugins.plugin_utils._status.operation import OPERATION as STATUS

from tests.unit.copies.world import PEERS, Data, host, members
from tests.unit.fleet.scripted import run_role, summary_of

DATA = Data.founded().put(30)
LATER = DATA.put(10, term=2)
EMPTIED = Data.founded(began_at=1).put(50)
FOUNDER = replace(EMPTIED, voters="a")
RESTORED = DATA.restored("new", 10**13, Branch("old", 31, DATA.end, ("old",)))


def stopped(name, data, written_at=0):
    holding = replace(host(name, data).as_holding(), unit="etcd.service", written_at=written_at)
    return {"error": "down", "discovery": {"member": name}, "peers": PEERS, "holding": holding.as_json()}


def serving(name, data, **fields):
    holding = host(name, data, running=True, serving=[f"https://{name}:2379"], **fields).as_holding()
    unmeasured = dict.fromkeys(("version", "db_size", "unused_percent", "endpoint", "reachable", "is_leader"))
    seen = {"cluster_id": data.cluster_id, "members": [one | unmeasured for one in members(data.voters)], "leader": "a"}
    seen |= {"healthy": True, "has_quorum": True, "problems": [], "discovery": {"member": name, "member_id": name}}
    return seen | {"holding": holding.as_json()}


def looks(*hosts):
    return {look["holding"]["name"]: look for look in hosts}


LOST = looks(serving("a", EMPTIED), serving("b", EMPTIED), stopped("c", DATA))
SURVIVOR = "restore -e remedy_restore_from=survivors -e remedy_restore_survivor=c -e remedy_allow_data_loss=true"


@pytest.mark.parametrize(
    ("hosts", "command"),
    [
        (LOST, f"{SURVIVOR} -e remedy_allow_rollback=true"),
        (looks(serving("a", FOUNDER), stopped("b", None), stopped("c", DATA)), f"{SURVIVOR} -e remedy_allow_rollback"),
        (looks(serving("a", LATER), serving("b", LATER), stopped("c", LATER.put(2))), SURVIVOR),
        (looks(serving("a", EMPTIED), serving("b", EMPTIED), serving("c", DATA)), SURVIVOR),
        (looks(serving("a", DATA), serving("b", DATA), serving("c", EMPTIED)), "rejoin -e remedy_replace_member=c"),
        (looks(serving("a", LATER), serving("b", LATER), stopped("c", RESTORED.put())), "replace_member=c"),
        (looks(stopped("a", EMPTIED), stopped("b", EMPTIED), stopped("c", DATA)), SURVIVOR),
        (looks(stopped("a", None), stopped("b", None), stopped("c", DATA)), "survivors -e remedy_allow_data_loss=true"),
        (
            looks(*(serving(name, EMPTIED) for name in "ab"), serving("c", EMPTIED, old=[DATA])),
            "survivor=c:/remedy-old-0",
        ),
        (looks(stopped("a", None), stopped("b", DATA), stopped("c", DATA)), "b,c --become"),
        (looks(serving("a", DATA), serving("b", DATA), stopped("c", None)), "rejoin -e remedy_replace_member=c"),
        (looks(serving("a", FOUNDER), serving("b", RESTORED), serving("c", RESTORED)), "remedy_discard_data_of=a"),
    ],
)
def test_status_judges_from_all_hosts_and_gives_one_command(hosts, command):
    text, failing = summary_of(run_role(STATUS, hosts, status_require_healthy=True)[0])
    assert (text.count("== "), "Healthy" in text, bool(failing)) == (1, False, True), text
    assert [command in line for line in text.splitlines() if line.startswith("ansible")] == [True], text


@pytest.mark.parametrize(
    "hosts",
    [
        looks(serving("a", LATER), serving("b", DATA), stopped("c", DATA)),
        looks(serving("a", LATER), serving("b", LATER), stopped("c", LATER.put(2), written_at=4e9)),
        looks(*(serving(name, RESTORED, old=[LATER, EMPTIED]) for name in "abc")),
        looks(stopped("a", DATA), stopped("b", LATER), stopped("c", DATA)),
        looks(stopped("a", None)),
    ],
    ids=["one lags", "one was read last", "after a restore", "all are stopped", "the others are not in the play"],
)
def test_no_loss_is_claimed_that_is_not_shown(hosts):
    assert loss_in(hosts) is None


@pytest.mark.parametrize(("replace_member", "remove_member"), [("c", ""), ("a", ""), ("", "c")])
def test_no_member_is_replaced_or_removed_while_another_host_has_the_real_data(replace_member, remove_member):
    def target(*discard):
        return find_target(LOST, places(LOST, {}), replace_member, remove_member, discard)

    names = {"replace_member": replace_member, "remove_member": remove_member}
    text, failing = summary_of(run_role(REJOIN, LOST, discard_data_of=["b"], **names)[0])
    assert failing
    assert all(words in text for words in ("The data is on c", "KEYS", SURVIVOR, "-e remedy_discard_data_of=c")), text
    assert target("c")["host"] == (replace_member or "a")


def with_one_value_altered(data):
    first, *rest = data.database.table
    return replace(data, database=replace(data.database, table=((*first[:4], b"rotten"), *rest)))


@pytest.mark.parametrize(
    ("member", "cluster", "follows", "needs_consent"),
    [
        (DATA, LATER.compact(), False, False),
        (DATA.append(1, b"/never-acknowledged", b"x"), LATER, False, False),
        (Data.founded(), DATA, False, False),
        (replace(DATA, is_damaged=True), LATER, False, False),
        (with_one_value_altered(DATA), LATER, False, False),
        (DATA.put(3), LATER, True, False),
        (DATA, RESTORED, False, False),
        (LATER, DATA, False, True),
        (DATA.put(3), LATER, False, True),
        (LATER, RESTORED, False, True),
        (FOUNDER, DATA, False, True),
        (DATA, EMPTIED, False, True),
        (DATA, EMPTIED, True, True),
    ],
    ids=[
        *("stale", "an orphaned entry", "empty", "a hole", "an altered value", "diverged under the leader", "left out"),
        *("ahead", "parted", "rolled back", "a founder", "the only good copy", "the same under the empty leader"),
    ],
)
def test_a_rejoin_needs_consent_only_for_data_that_the_cluster_lacks(member, cluster, follows, needs_consent):
    assert bool(objection(member.as_member("c"), cluster.as_member("a", log=None), follows, False)) == needs_consent


def installation(**settings):
    given = {"name": "c", "initial-advertise-peer-urls": "https://c:2380", **settings}
    return Installation(
        "systemd", "systemd", "etcd.service", settings={k: Setting(v, "", "its unit") for k, v in given.items()}
    )


@pytest.mark.parametrize("flag", ["force-new-cluster", "discovery", "discovery-srv", "wal-dir"])
def test_a_member_that_would_not_join_on_an_empty_directory_is_refused(flag):
    rejoin = Rejoin.__new__(Rejoin)
    vars(rejoin).update(_installation=installation(**{flag: "true"}), _name="c")
    with pytest.raises(RemedyError, match=flag):
        rejoin.first_look()


def test_a_lone_member_is_reached_at_its_own_address_and_not_on_loopback():
    lone = members("a")[0] | {"endpoint": "https://127.0.0.1:2379", "client_urls": ["https://a:2379"]}
    look = {"cluster_id": "new", "members": [lone], "is_own": True}
    assert find_peers(installation(), [], [look]) == ["https://a:2379"]


@pytest.mark.parametrize(
    ("serving_reads", "words"), [("---", "without quorum"), ("++-", "Remove or mend 2 first"), ("+", "only voter")]
)
def test_a_removal_that_would_cost_quorum_is_refused(serving_reads, words):
    voters = tuple(Member(str(n), str(n), serves_reads=sign == "+") for n, sign in enumerate(serving_reads))
    with pytest.raises(RemedyError, match=words):
        require_removable(Cluster("id", voters), voters[0])


@pytest.mark.parametrize("peer_dies", [False, True])
def test_the_turn_is_confirmed_after_the_fence_and_a_refusal_takes_that_down(monkeypatch, tmp_path, peer_dies):
    commands = []

    def require_turn(*_arguments):
        if peer_dies and ("systemctl", "daemon-reload") in commands:
            raise RemedyError("b no longer serves reads")

    for module in (data_dir_mount.__name__, SystemdService.__module__):
        monkeypatch.setattr(f"{module}.run", lambda *command: commands.append(command))
    monkeypatch.setattr(layout, "UNIT_FOLDER", str(tmp_path / "units"))
    monkeypatch.setattr(calls.journal, "STATE_FOLDER", str(tmp_path))
    monkeypatch.setattr(calls, "require_turn", require_turn)
    member = dict.fromkeys(("name", "endpoint", "runs_under", "unit"), "etcd") | {"container_data_dir": "/data"}
    with pytest.raises(RemedyError) if peer_dies else contextlib.nullcontext():
        calls.hold_member(member | {"data_dir": "/data"}, [], {}, {})
    is_stopped, is_fenced = any("stop" in command for command in commands), any(tmp_path.rglob("*.held"))
    assert (is_stopped, is_fenced) == (not peer_dies, not peer_dies)
