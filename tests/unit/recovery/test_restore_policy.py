"""The restore's gate, its choice of survivor, and what a second run does."""

import functools
import json
from dataclasses import asdict, replace
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._copies.copy import Branch, Position
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.module_utils._recovery import encryption, wal
from ansible_collections.remedy.etcd.plugins.plugin_utils._base.report import Report
from ansible_collections.remedy.etcd.plugins.plugin_utils._fleet import variables
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.outcome import ClusterRun
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore import (
    gate,
    outside,
    planning,
    stored,
    survivors,
)
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.model import RestoreOptions
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.outcome import outcome
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.progress import Progress
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.workflow import HostPhases, decide

from tests.unit.copies import world
from tests.unit.copies.world import MIB, PEERS, Data, members

MEMBERS = members()
OPTIONS = RestoreOptions("survivors", allow_data_loss=True)
ROLLBACK = replace(OPTIONS, allow_rollback=True)
NOW = 1_800_000_000
DATA = Data.founded().put(30)
LATER = DATA.put(10, term=2)
EMPTIED = Data.founded(began_at=1).put(50, term=9)


def host(name, data=DATA, **fields):
    return world.host(name, data, **fields)


def plan_for(hosts, now=NOW):
    return planning.new_plan("x", OPTIONS, hosts, survivors.choose(hosts, None), now)


PLAN = plan_for([host(name) for name in "abc"])
RESTORED = DATA.restored("new", PLAN.revision, Branch("old", 31, DATA.end, ("old",)))


def at(name, step, **fields):
    """A host at this step of PLAN."""
    if step == "staged":
        return host(name, fenced_by="x", staged_for="x", **fields)
    record = asdict(PLAN) | {"step": step, "cluster_id": "new"}
    usual = {"data": RESTORED, "fenced_by": "x" if step in ("set_aside", "install") else None}
    return host(name, restore=record, **usual | fields)


def serving(name, data, **fields):
    return host(name, data, running=True, serving=[f"https://{name}:2379"], **fields)


def test_a_hard_state_is_framed_as_etcd_frames_it():
    assert wal.state_frame(0, 2, 0, 1148).hex() == "1100000000000087080310b483cfa40f1a070802100018fc0800000000000000"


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


@pytest.mark.parametrize(
    ("hosts", "options", "words"),
    [
        ([host("a")], replace(OPTIONS, source=""), "Set remedy_restore_from"),
        ([host("a")], replace(OPTIONS, allow_data_loss=False), "remedy_allow_data_loss=true"),
        ([host("a")], replace(OPTIONS, survivor="z"), "z is none of the hosts"),
        ([host("a")], replace(OPTIONS, survivor="a:/nowhere"), "no data that was set aside. a has none"),
        ([host("a"), host("b", None)], replace(OPTIONS, survivor="b"), "b cannot be restored from: it has no data"),
        ([host("a", None), host("b", Data.founded())], OPTIONS, "Restore from a backup"),
        ([serving("a", DATA), serving("b", DATA)], OPTIONS, "has quorum"),
        ([serving("a", EMPTIED), serving("b", EMPTIED), host("c")], OPTIONS, "a and b restarted empty"),
        ([host("a", unknown="the certificate has expired")], OPTIONS, "not known whether"),
    ],
)
def test_a_refusal_touches_no_host_and_promises_nothing(tmp_path, hosts, options, words):
    calls, told = play(tmp_path, {one.host: one for one in hosts}, options=options)
    assert (calls, words in told.failure, "loses nothing" in told.failure) == ([], True, False), told.failure


@pytest.mark.parametrize("options", [OPTIONS, ROLLBACK])
def test_no_second_cluster_is_founded_beside_hosts_outside_the_play(tmp_path, options):
    calls, told = play(tmp_path, {"a": host("a")}, options=options, others=[serving("b", DATA), serving("c", DATA)])
    assert (calls, "quorum on b, c, outside this play" in told.failure) == ([], True)


def test_newer_data_outside_the_play_is_not_passed_over(tmp_path):
    assert "b has newer data than a" in play(tmp_path, {"a": host("a")}, others=[host("b", LATER)])[1].failure


def test_quorum_that_returns_outside_the_play_stops_the_switch(tmp_path):
    calls, told = play(tmp_path, {"a": host("a")}, others=[host("b"), host("c")], later=[serving("b", DATA)])
    assert ("switch" in dict(calls), calls[-1], "quorum on b" in told.failure) == (False, ("abandon", "a"), True)


@pytest.mark.parametrize(
    ("inventory", "asked"),
    [
        ({"b": {}, "c.example.com": {}, "worker": {}}, ["b", "c.example.com"]),
        ({"two": {"ansible_host": "b"}, "three": {"ansible_host": "c"}, "worker": {}}, ["two", "three"]),
        ({"x": {}, "y": {}, "staging": {"remedy_cluster": "staging"}}, ["x", "y"]),
    ],
)
def test_the_hosts_that_limit_left_out_are_found_in_the_inventory(inventory, asked):
    inventory = {"a": {}, **inventory}
    assert outside.hosts_to_ask([host("a")], ["a"], inventory, list(inventory)) == asked
    assert outside.hosts_to_ask([host(name) for name in "abc"], list("abc"), inventory, list(inventory)) == []


@pytest.mark.parametrize(
    "text",
    [
        "resources:\r\n- providers:\r\n  - aescbc: # was kms:\r\n      keys:\r\n      - name: key2\r\n"
        "        secret: c2VjcmV0\r\n#     - name: key1\r\n  - kms:\r\n      name: 'my vault'\r\n  - identity: {}",
        '\ufeff{"providers":[{"aescbc":{"keys":[{"secret":"c2VjcmV0","name":"key2"}]}},{"kms":{"name":"my vault"}}]}',
        "providers: [aescbc: {keys: [{name: key2, secret: c2VjcmV0}]}, kms: {name: my vault }]",
    ],
)
def test_data_that_the_apiserver_could_not_decrypt_needs_its_own_consent(text):
    configured = {"a": encryption.key_names(text)}
    assert configured["a"] == ["aescbc:key2", "kms:my vault"]
    source = replace(survivors.choose([host("a")], None), encryption_keys=["aescbc:key1", "aescbc:key2"])
    with pytest.raises(RemedyError, match="key aescbc:key1, which the apiserver on a does not have"):
        gate.require_encryption_keys(source, configured, OPTIONS)
    gate.require_encryption_keys(source, configured, replace(OPTIONS, allow_unreadable_secrets=True))
    gate.require_encryption_keys(replace(source, encryption_keys=["aescbc:key2"]), configured, OPTIONS)


def test_hosts_of_two_clusters_are_never_merged():
    gate.require_one_cluster([host("a", None, configured={}), host("b", None), host("new", None)])
    with pytest.raises(RemedyError, match="a, b and z do not know each other"):
        gate.require_one_cluster([host("a"), host("b"), host("z", None, configured={})])
    with pytest.raises(RemedyError, match="Several hosts"):
        gate.require_one_cluster([host("a"), replace(host("a"), host="clone")])


@pytest.mark.parametrize("seen", [{"serving": ["https://c:2379"]}, {"unknown": "the certificate has expired"}])
def test_a_quorum_that_is_present_or_unknown_needs_its_own_consent(seen):
    with pytest.raises(RemedyError, match="has quorum"):
        gate.require_no_quorum([host("a"), host("b", **seen)], OPTIONS)
    gate.require_no_quorum([host("b", **seen)], ROLLBACK)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"version": "3.4.23"}, "Upgrade its etcd"),
        ({"ramdisk_size": 100 * MIB}, "The ramdisk of b"),
        ({"inbox": {"path": "/var/tmp", "device": 2, "free": 10}}, "/var/tmp on b"),
        # Enough for the new data, but not for the snapshot on the same filesystem too.
        ({"disk": {"path": "/data", "device": 1, "free": 129.5 * MIB}}, "/data on b"),
    ],
)
def test_a_host_that_cannot_hold_the_data_is_refused(fields, reason):
    hosts = [host("a"), host("b", None, **fields)]
    with pytest.raises(RemedyError, match=reason):
        gate.require_fit(hosts, survivors.choose(hosts, None))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "there is no file"),
        (b"", "not an etcd snapshot"),
        (b"text\n" * 999, "not an etcd snapshot"),
        (b"PK\3\4cut", "zip file that is damaged"),
        (b"age-encryption.org/v1\n-> X25519 ", "remedy_restore_identity"),
    ],
)
def test_a_file_that_is_no_snapshot_is_refused(tmp_path, content, reason):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(RemedyError, match=reason):
        stored.open_source(RestoreOptions(str(tmp_path / "file")), [host("a")], str(tmp_path), Report(print))


def test_the_revision_rises_above_every_record_and_keeps_to_14_digits_whatever_the_clock():
    assert PLAN.revision == NOW * 10**4
    hosts = [at("a", "done", data=None), at("b", "done")]
    assert all(PLAN.revision < plan_for(hosts, now).revision < 10**14 for now in (0, NOW, NOW + 9, 100 * NOW))


def test_a_restore_that_finds_no_record_gets_past_one_of_five_minutes_earlier():
    second = plan_for([at("a", "done")], NOW + 30)
    assert plan_for([host("a")], NOW + 330).revision > second.revision + 10**6


def test_a_cluster_that_release_1_1_0_restored_goes_on_from_its_long_revision():
    long = DATA.restored("new", NOW * 10**6, Branch("old", 31, Position(), ("old",)))
    assert plan_for([host("a", long)], NOW + 3600).revision == (NOW + 3600) * 10**6


def test_those_left_out_are_named_and_a_majority_of_them_is_noticed():
    two, one = plan_for([host("a"), host("b")]), plan_for([host("a"), host("new", None)])
    assert (two.left_out, two.left_out_can_elect) == (["c"], False)
    assert (one.left_out, one.left_out_can_elect) == (["b", "c"], True)


@pytest.mark.parametrize(("configured", "members"), [(PEERS, []), ({}, MEMBERS)])
def test_a_member_whose_name_the_data_lacks_is_left_out_once_and_by_name(configured, members):
    nameless = [*MEMBERS[:2], MEMBERS[2] | {"id": "3f", "name": ""}]
    lists = {"a": nameless, "b": members or nameless}
    plan = plan_for([host(name, DATA.as_member(name, members=lists[name]), configured=configured) for name in "ab"])
    assert (plan.left_out, plan.left_out_can_elect) == (["c"], False)


@pytest.mark.parametrize(
    ("hosts", "finishing"),
    [
        ([at("a", "staged"), at("b", "staged"), at("c", "staged")], None),
        ([at("a", "set_aside"), at("b", "staged"), at("c", "staged")], "abc"),
        ([at("a", "done"), at("b", "done"), at("c", "staged")], "abc"),
        ([at("a", "done"), at("b", "start"), at("c", "start", data=None)], "ab"),
        ([at("a", "start"), at("b", "start"), at("c", "install", fenced_by=None, fenced_by_other=True)], "ab"),
        ([at("a", "done"), at("b", "done"), at("c", "install", fenced_by=None)], None),
        ([at("a", "done"), at("b", "done"), at("c", "done")], None),
        ([at("a", "start")], None),
    ],
    ids=["untouched", "begun", "one behind", "one wiped", "one in a rejoin", "one rejoined", "finished", "a minority"],
)
def test_a_second_run_finishes_only_what_has_begun_and_only_on_the_restored_data(hosts, finishing):
    found = planning.interrupted(hosts, OPTIONS)
    assert (found and "".join(one.host for one in found[1])) == finishing
    assert found is None or found[0] == PLAN
    assert planning.interrupted(hosts, RestoreOptions("/another/source")) is None


@pytest.mark.parametrize(
    ("hosts", "is_resumed"),
    [
        ([at("a", "start"), at("b", "start"), at("c", "start")], False),
        ([at("a", "start", data=RESTORED.put()), at("b", "start"), at("c", "staged")], False),
        ([at("a", "start"), at("b", "start"), at("c", "staged")], True),
    ],
    ids=["all have started", "clients have written", "still switching"],
)
def test_a_rollback_is_not_answered_by_finishing_an_old_restore(hosts, is_resumed):
    assert bool(planning.interrupted(hosts, ROLLBACK)) == is_resumed


def test_a_journal_of_release_1_1_0_is_finished():
    record = json.loads((Path(__file__).parents[2] / "compatibility/1.1.0/restore-journal.json").read_text())["restore"]
    data = replace(RESTORED, cluster_id=record["cluster_id"])
    plan, _hosts = planning.interrupted([host(name, data, restore=record) for name in "abc"], OPTIONS)
    assert (plan.id, plan.revision) == (record["id"], record["revision"])


class Transfer:
    def login_uid(self):
        return 1000

    def upload(self, local, remote):
        pass

    download = upload


def looked_at(one):
    return {"value": {"member": asdict(one), "client_urls": [one.endpoint], "apiservers": []}}


def play(tmp_path, hosts=None, failing=None, options=OPTIONS, others=(), later=()):
    """The role's tasks over scripted hosts. Returns the calls that were made, and the summary's outcome."""
    hosts = hosts or {name: host(name, None if name == "c" else DATA) for name in "abc"}
    registered = {"_remedy_restore_look": {name: looked_at(one) for name, one in hosts.items()}}
    for variable, asked in (("outside", others), ("outside_again", later)):
        loop = {"results": [{"item": one.host, **looked_at(one)} for one in asked]}
        registered[f"_remedy_restore_{variable}"] = dict.fromkeys(hosts, loop)
    calls, report, folder = [], Report(print), str(tmp_path / "private")

    def by_host(variable):
        return registered.get(variable, {})

    def agent(function, site, *arguments):
        name = site["member"]["name"]
        calls.append((function.__name__, name))
        if calls[-1] == failing:
            raise RemedyError("It broke.")
        replies = {"hold": hosts[name].data, "extract": hosts["a"].data, "stage": "new", "prove": {}}
        return replies.get(function.__name__)

    def attempt(work, result):
        try:
            work()
        except RemedyError as error:
            result.update(error.result, error=str(error))

    attempt(lambda: decide(Progress(by_host), options, report, folder), report.result)
    registered["_remedy_plan"] = dict.fromkeys(hosts, report.result)
    for phase in report.result.get("phases", []):
        results = {}
        for name in hosts:
            step = Report(print)
            phases = HostPhases(name, Progress(by_host), options, agent, Transfer(), step, {}, folder, 60)
            attempt(functools.partial(phases.run, phase), step.result)
            results[name] = step.result | {"run": report.result["run"]}
        registered[f"_remedy_restore_{phase}"] = results
    given = variables.defaults(variables.options_of("restore")) | {"restore_from": options.source}
    return calls, outcome(ClusterRun("a", False, given, {}, "a", False, by_host))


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
