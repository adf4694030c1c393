"""Defrag under real faults. Each scenario meets both etcd versions and both routes, though not every pairing."""

import time

import pytest

from tests.lab.ansible import Ansible, step
from tests.lab.client import fill
from tests.lab.faults import SlowDefrag, fill_disk, lagging, on_small_disks
from tests.lab.load import Load
from tests.lab.loopback import Cluster
from tests.live import scenarios
from tests.live.scenarios import EAGER, IMPATIENT, Site, actions, assert_each_once_in_turn, assert_refused, assert_says

pytestmark = pytest.mark.xdist_group("defrag-safety")

STRAIGHT = ("3.4-gateway", "3.5-etcdctl")
CROSSED = ("3.5-gateway", "3.4-etcdctl")
# A variable beside its flag is fatal to etcdctl, and the others would spoil its answers.
INHERITED = {
    "ETCDCTL_API": "2",
    "ETCDCTL_COMMAND_TIMEOUT": "1ms",
    "ETCDCTL_WRITE_OUT": "table",
}


def on(*pairings):
    return pytest.mark.parametrize("site", pairings, indirect=True)


def site_of(cluster, route):
    inherited = {**INHERITED, "ETCDCTL_ENDPOINTS": cluster.endpoints[0]}
    return Site(cluster, Ansible(path=[cluster.bin], env=inherited), {**cluster.connection, "route": route})


@pytest.fixture
def site(request, shared_cluster):
    version, route = request.param.split("-")
    cluster = shared_cluster(3, version, tls="mutual" if version == "3.5" else False, proxied=True)
    yield site_of(cluster, route)
    cluster.heal()
    # A run that fails with a defrag still going leaves its lock to expire.
    cluster.leader().client.delete("/remedy.etcd/")


@pytest.mark.long_cases("3.4-gateway", "3.5-etcdctl", "3.4-etcdctl")
@on(*STRAIGHT, *CROSSED)
def test_check_apply_repeat(site):
    scenarios.check_apply_repeat(site)


@pytest.mark.long_cases("3.4-gateway")
@on(*STRAIGHT)
def test_three_hosts_run_the_task_at_once(site):
    history = site.fragment()
    hosts = Ansible(hosts=("a", "b", "c"), path=[site.cluster.bin])
    tasks = [step("defrag", {**site.options, **EAGER, "endpoints": "{{ urls[inventory_hostname] }}"})]
    urls = dict(zip("abc", site.cluster.endpoints, strict=True))
    with Load(site.clients, interval=0.5) as load:
        holds = {member.name: SlowDefrag(member.client) for member in site.members}
        run = hosts.tasks(tasks, variables={"urls": urls}, background=True)
        run.wait_until(history.defrags, "the first defrag")
        time.sleep(3)
        for hold in holds.values():
            hold.release()
        results = run.wait().results
    assert [result.failed for result in results] == [False] * 3, run.output
    assert sum(list(actions(result).values()).count("defragmented") for result in results) == 3
    assert_each_once_in_turn(site, history)
    load.verify()


@pytest.mark.long
@pytest.mark.parametrize("pairing", CROSSED)
def test_five_members_and_a_learner(pairing):
    version, route = pairing.split("-")
    with Cluster(5, version, learners=1) as cluster:
        site = site_of(cluster, route)
        history, leader = site.fragment(), cluster.leader()
        with Load(site.clients, interval=1) as load:
            tasks = [site.defrag_step(), site.defrag_step("again"), step("member_info", site.options, name="info")]
            run = site.ansible.tasks([*tasks, step("leader", {**site.options, "member": "learner-1"}, name="lead")])
        assert not run["defrag"].failed, run.output
        assert actions(run["defrag"]) == {
            m.name: "skipped" if m.is_learner else "defragmented" for m in cluster.members
        }
        assert "learner" in next(m["reason"] for m in run["defrag"]["members"] if m["name"] == "learner-1")
        assert_each_once_in_turn(site, history)
        assert history.defragmented()[-1] == leader.name
        load.verify()
        assert (run["again"].changed, run["again"].failed) == (False, False)
        assert (run["info"]["healthy"], run["info"]["fault_tolerance"]) == (True, 2)
        assert [m["name"] for m in run["info"]["members"] if m["is_learner"]] == ["learner-1"]
        assert_refused(run["lead"], "learner-1")


@pytest.mark.long_cases("3.4-gateway")
@on(*STRAIGHT)
def test_dead_member(site):
    scenarios.dead_member(site)


@pytest.mark.long_cases("3.5-gateway")
@on(*CROSSED)
def test_frozen_member(site):
    scenarios.frozen_member(site)


@pytest.mark.long_cases("3.4-gateway")
@on(*STRAIGHT)
def test_lagging_member(site):
    history, victim, leader = site.fragment(), site.cluster.followers()[0], site.cluster.leader()
    with lagging(victim):
        fill(leader.client, "/ahead/", 0.002, value_size=10)
        assert int(leader.client.status()["raftIndex"]) >= int(victim.client.status()["raftIndex"]) + 200
        assert_refused(site.defrag(**IMPATIENT), victim.name, "behind|lag|caught up")
    assert history.defrags() == history.transfers() == []


@pytest.mark.long_cases("3.5-gateway")
@on(*CROSSED)
def test_no_leader(site):
    scenarios.no_leader(site)


@on("3.5-etcdctl")
def test_no_leader_where_the_member_list_needs_quorum(site):
    scenarios.no_leader(site, called=lambda member: member.url)


@pytest.mark.long_cases("3.4-gateway")
@on(*STRAIGHT)
def test_corrupt_alarm(site):
    scenarios.corrupt_alarm(site)


@pytest.mark.long_cases("3.4-gateway")
@on(*STRAIGHT)
def test_frozen_mid_defrag_past_the_timeout(site):
    scenarios.frozen_mid_defrag(site)


@pytest.mark.long
@on(*CROSSED)
def test_defrag_outlasts_its_timeout(site):
    scenarios.defrag_outlasts_its_timeout(site)


@pytest.mark.long_cases("3.5-gateway")
@on(*CROSSED)
def test_controller_killed_and_run_again(site):
    scenarios.controller_killed_and_run_again(site)


@pytest.mark.long_cases("3.5-gateway")
@on(*CROSSED)
def test_member_dies_between_two_defrags(site):
    scenarios.member_dies_between_two_defrags(site)


@pytest.mark.parametrize("route", ["gateway", pytest.param("etcdctl", marks=pytest.mark.long)])
def test_a_member_that_dies_in_its_defrag_is_to_be_started(route):
    with Cluster(3, "3.6") as cluster:
        scenarios.member_dies_in_its_defrag(site_of(cluster, route))


@pytest.mark.long_cases("3.5-etcdctl")
@on(*STRAIGHT)
def test_a_lost_reply_is_waited_out_and_never_sent_again(site):
    history = site.fragment()
    with site.caught_in_first_defrag(history) as (run, victim):
        victim.client_proxy.cut()
        time.sleep(4)
        assert history.defragmented() == [victim.name]
    result = run.wait()["defrag"]
    assert not result.failed, result.output
    assert set(actions(result).values()) == {"defragmented"}
    assert_each_once_in_turn(site, history)


@pytest.mark.long_cases("3.4-etcdctl")
@on(*CROSSED)
def test_failed_dials_are_retried(site):
    history = site.fragment()
    for member in site.members:
        member.client_proxy.resets_due = 1
    with site.caught_in_first_defrag(history) as (run, _member):
        proxies = [member.client_proxy for member in site.members]
        assert [proxy.resets_due for proxy in proxies] == [0, 0, 0]
        for proxy in proxies:
            proxy.refuse()
    time.sleep(3)
    for proxy in proxies:
        proxy.listen()
    result = run.wait()["defrag"]
    assert not result.failed, result.output
    assert_each_once_in_turn(site, history)


@pytest.mark.long_cases("3.4-gateway")
@on(*STRAIGHT)
def test_the_leader_is_read_again_and_members_get_their_pause(site):
    history, old_leader = site.fragment(), site.cluster.leader()
    with site.caught_in_first_defrag(history, settle="2s", move_leader=False) as (run, first):
        (new_leader,) = set(site.members) - {first, old_leader}
        old_leader.client.move_leader(new_leader.id)
    assert not run.wait()["defrag"].failed, run.output
    one, two, three = history.defrags()
    assert [one.member, two.member, three.member] == [first.name, old_leader.name, new_leader.name]
    assert min(two.start - one.end, three.start - two.end) >= 2
    assert history.transfers() == [old_leader.name], "only the test's own"


@on("3.5-gateway")
def test_the_default_pause_is_three_times_the_stall(site):
    history = site.fragment()
    with site.caught_in_first_defrag(history, settle=None) as (run, _first):
        time.sleep(1.5)
    assert not run.wait()["defrag"].failed, run.output
    one, two, _three = history.defrags()
    assert two.start - one.end >= 3 * (one.end - one.start) >= 4.5


@pytest.mark.long_cases("1-3.4-gateway")
@pytest.mark.parametrize(("size", "pairing"), [(1, "3.4-gateway"), (1, "3.5-etcdctl"), (2, "3.5-gateway")])
def test_a_cluster_with_no_member_to_spare_needs_consent(size, pairing):
    version, route = pairing.split("-")
    with Cluster(size, version) as cluster:
        site = site_of(cluster, route)
        history = site.fragment()
        run = site.ansible.tasks([site.defrag_step("refused"), site.defrag_step("allowed", allow_downtime=True)])
        assert_refused(run["refused"], "allow_downtime", "etcd-1|etcd-2")
        assert not run["allowed"].failed, run.output
        assert_each_once_in_turn(site, history)


@pytest.mark.long_cases("3.5-gateway")
@pytest.mark.root
@pytest.mark.parametrize("pairing", CROSSED)
def test_full_disk(pairing):
    version, route = pairing.split("-")
    with on_small_disks(Cluster(3, version)) as cluster:
        site = site_of(cluster, route)
        fill(site.clients[0], "/live/", 4)
        history, victim = site.fragment(), cluster.followers()[0]
        fill_disk(victim)

        result = site.defrag(wait_timeout=3)

        assert result.failed, result.output
        assert_says(result, victim.name, "space|free")
        assert history.defragmented()[-1:] in ([], [victim.name]), "nothing is touched after the failure"
        assert history.overlaps() == []
        cluster.leader().client.put("/still", "writable")
        assert len(cluster.leader().client.items("/live/")) == 8
