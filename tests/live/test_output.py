"""What a playbook prints, and how it reads its variables."""

import json
import re
import socket

import pytest

from tests.lab.ansible import Ansible, step
from tests.lab.loopback import Cluster
from tests.lab.server_log import History
from tests.live.hosts.sites import summary

pytestmark = pytest.mark.xdist_group("output")

HOSTS = ("a", "b", "c")
BRIEF = {"ANSIBLE_STDOUT_CALLBACK": "remedy.etcd.brief"}


@pytest.fixture(scope="module")
def cluster():
    with Cluster(3, tls="mutual") as cluster:
        cluster.fragment(4)
        yield cluster


@pytest.fixture
def variables(cluster, tmp_path):
    folders = {"remedy_snapshot_dest": f"{tmp_path}/", "remedy_report_dir": str(tmp_path)}
    return cluster.variables | folders | {"remedy_min_db_size": "1MB", "remedy_sample": "1"}


def printed(run):
    return [line for line in run.output.splitlines() if line.strip()]


@pytest.mark.parametrize(
    ("playbook", "most", "verdict"),
    [
        ("status", 25, "Healthy."),
        ("defrag", 40, "Planned: defragment 3 of 3"),
        ("remediate", 70, "Planned: treat fragmented"),
    ],
)
def test_the_default_callback_ends_soon_with_a_plain_summary(variables, playbook, most, verdict):
    run = Ansible(hosts=HOSTS).playbook(f"remedy.etcd.{playbook}", variables, check=playbook != "status").succeeded()
    assert len(printed(run)) <= most, run.output
    assert verdict in run["Summary"]["msg"][0]
    assert f"\n{summary(run)}\n" in run.output


def test_the_brief_callback_prints_only_warnings_and_the_summary(variables):
    variables |= {"remedy_host": "b"}
    run = Ansible(hosts=HOSTS).playbook("remedy.etcd.status", variables, env=BRIEF).succeeded()
    assert len(printed(run)) <= 10, run.output
    warning, _heading, rest = run.output.partition("== a")
    assert f"== a{rest}" == f"{summary(run)}\n"
    for text in (" ".join(warning.split()), rest):
        assert re.search(r"remedy_host is not a variable .* nearest is remedy_hosts\.", text)


def test_the_brief_callback_has_colour_and_shows_a_plays_own_failure(variables):
    tasks = [
        {"ansible.builtin.include_role": {"name": "remedy.etcd.status"}},
        {"ansible.builtin.fail": {"msg": "mine"}},
    ]
    play = {"hosts": "all", "gather_facts": False, "tasks": tasks}
    run = Ansible().playbook([play], variables, env=BRIEF | {"ANSIBLE_FORCE_COLOR": True})
    assert "\x1b[0;32m== localhost" in run.output
    assert (run.rc, run.output.count("failed: mine")) == (2, 1), run.output


@pytest.mark.parametrize(
    ("wrong", "words"),
    [({"remedy_min_db_size": "plenty"}, "plenty"), ({"remedy_defrag_strategy": "drian"}, "got: drian")],
)
def test_a_refusal_is_printed_at_most_twice(cluster, variables, wrong, words):
    history = History(cluster.members)
    run = Ansible(hosts=HOSTS).playbook("remedy.etcd.defrag", variables | wrong)
    assert run.rc == 2, run.output
    assert 1 <= run.output.count(words) <= 2, run.output
    assert re.match(rf"== a .*: FAILED: .*{words}", summary(run))
    assert any(words in result.msg for result in run.of("_fail")), "for a play's own rescue"
    assert history.defrags() == []


def test_variables_mean_what_the_validator_takes_them_for(variables):
    """ansible-core 2.16's `bool` filter takes y for false, and `combine` takes no dict that is given as text."""
    words = ["-e", "remedy_snapshot=y", "-e", json.dumps({"remedy_thresholds": "unused_percent=30"})]
    run = Ansible().playbook("remedy.etcd.remediate", variables, check=True, args=words).succeeded()
    assert "Would first save a snapshot" in summary(run)
    assert run.of("diagnose")[0]["thresholds"]["unused_percent"] == 30


@pytest.mark.long
def test_a_role_that_runs_twice_reports_each_run_alone(variables):
    def defrag(**own):
        return {"ansible.builtin.include_role": {"name": "remedy.etcd.defrag"}, "vars": own}

    note = {"name": "rescued", "ansible.builtin.debug": {"msg": "{{ ansible_failed_result.msg }}"}}
    tasks = [defrag(), {"block": [defrag(remedy_settle="soon")], "rescue": [note]}, defrag(remedy_rule="`false`")]
    run = Ansible().playbook([{"hosts": "all", "gather_facts": False, "tasks": tasks}], variables, check=True)
    planned, refused, idle = ("\n".join(result["msg"]) for result in run.succeeded().of("_summary"))
    assert "Would first save" in planned
    assert "FAILED" in refused
    assert "soon" in run["rescued"].msg
    assert "No member would be defragmented" in idle
    assert not re.search("FAILED|Would first save", idle)


@pytest.mark.long
def test_status_tells_of_the_first_expiry_and_the_last_backup(cluster, variables, tmp_path):
    certificate, key = cluster.authority.issue("soon", hosts=(), usages=("client",), days=9)
    variables |= {"remedy_client_cert": certificate, "remedy_client_key": key, "remedy_backup_dest": tmp_path}
    status = {"ansible.builtin.include_role": {"name": "remedy.etcd.status"}}
    tasks = [status, step("backup", {**cluster.connection, "dest": tmp_path, "rehearse": False}), status]
    run = Ansible().playbook([{"hosts": "all", "gather_facts": False, "tasks": tasks}], variables).succeeded()
    before, after = ("\n".join(result["msg"]) for result in run.of("_summary"))
    assert re.search(rf"{certificate} expires in [89] days.\nThere is no backup of this cluster in {tmp_path}", before)
    commands = re.findall(r"^ansible-playbook .* remedy\.etcd\.(.*)", before, re.MULTILINE)
    assert commands == ["certificates", f"backup -e remedy_backup_dest={tmp_path}"]
    assert "The last backup is" in after
    assert "remedy.etcd.backup" not in after


def test_a_dead_node_is_removed_although_its_host_is_unreachable_and_lost_quorum_is_named():
    with Cluster(3) as cluster, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        (dead, other), leader = cluster.followers(), cluster.leader()
        compared = Ansible().playbook("remedy.etcd.status", cluster.variables | {"remedy_hashes": "y"}).succeeded()
        assert "hold the same data" in summary(compared)

        dead.kill()
        ansible = Ansible()
        gone = {"ansible_host": "127.0.0.1", "ansible_port": closed.getsockname()[1]}
        ansible.inventory["all"]["hosts"] = {dead.name: gone, **ansible.inventory["all"]["hosts"]}

        def remove(name, **options):
            return ansible.playbook("remedy.etcd.rejoin", cluster.variables | {"remedy_remove_member": name}, **options)

        misspelt = remove("etcd-9")
        assert (misspelt.rc, misspelt.changed, f"which are {dead.name}" in summary(misspelt)) == (2, False, True)
        assert f"Planned: remove {dead.name}" in summary(remove(dead.name, check=True).succeeded())
        assert len(leader.client.members()) == 3
        removed = summary(remove(dead.name).succeeded())
        assert re.match(rf"== {dead.name} .*: Removed {dead.name}.\nThe cluster now: Healthy", removed)
        assert f"Next: Take {dead.name} out of the inventory.\nNext: Two voters can lose no member." in removed
        assert f"Host {dead.name}" not in removed
        assert {member["name"] for member in leader.client.members()} == {leader.name, other.name}
        assert not remove(dead.name).succeeded().changed

        other.kill()
        lost = summary(Ansible().playbook("remedy.etcd.status", cluster.variables))
        assert "Quorum is lost" in lost
        assert lost.endswith(" remedy.etcd.diagnose")
