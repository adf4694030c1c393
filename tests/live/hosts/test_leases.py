"""Leader election on real kubeadm nodes, with no variables beyond the inventory."""

import contextlib
import json
import time

import pytest
import yaml

from tests.lab.ansible import step
from tests.lab.faults import SlowDefrag
from tests.lab.hosts import images
from tests.lab.hosts.machine import eventually
from tests.lab.waiting import wait_for
from tests.lab.workloads import pod, workload

MANIFESTS = "/etc/kubernetes/manifests"
COMPONENTS = ("kube-controller-manager", "kube-scheduler")
STALL = 15
MISSPELT = {"lease_duration": "ttl", "renew_deadline": "deadline", "retry_period": "pause"}


def get(lab, kind, name):
    return json.loads(lab.kubectl("get", kind, name, "--namespace=kube-system", "--output=json"))


def holder(lab, name):
    spec = json.loads(lab.kubectl("get", "lease", name, "-n=kube-system", "-o=json", "--ignore-not-found") or "{}")
    return spec.get("spec", {}).get("holderIdentity")


def processes(host, pattern="kube-(controller-manager|scheduler)"):
    return host.run(["pgrep", "--full", "--list-full", f"^{pattern} "], check=False).stdout


def regenerated(lab, phase):
    """What kubeadm writes from the cluster's configuration, as it does in an upgrade."""
    node = lab.hosts[0]
    own = next(yaml.safe_load_all(node.read("/etc/kubernetes/kubeadm-config.yaml")))
    configuration = get(lab, "configmap", "kubeadm-config")["data"]["ClusterConfiguration"]
    script = f"mount -t tmpfs -o size=1M tmpfs {MANIFESTS}"
    script += f" && kubeadm init phase {phase} --config=/dev/stdin && cat {MANIFESTS}/*"
    return node.run(
        ["unshare", "--mount", "sh", "-c", script], input=f"{yaml.safe_dump(own)}---\n{configuration}"
    ).stdout


def shows_old_controllers(lab):
    """kubelet replaces a static pod's mirror in the API only after the process."""
    selector = f"--selector=component in ({','.join(COMPONENTS)})"
    pods = json.loads(lab.kubectl("get", "pods", "-n=kube-system", selector, "-o=json"))["items"]
    restored = [one for one in pods if "lease-duration" not in json.dumps(one["spec"])]
    return len(restored) == len(COMPONENTS) * len(lab.hosts) and all(holder(lab, name) for name in COMPONENTS)


@pytest.fixture
def lab(kubeadm_lab):
    """Puts the controllers' manifests and kubeadm's configuration back."""
    lab = kubeadm_lab
    paths = [f"{MANIFESTS}/{name}.yaml" for name in COMPONENTS]
    saved = {(host, path): host.read(path) for host in lab.hosts for path in paths}
    data = get(lab, "configmap", "kubeadm-config")["data"]
    yield lab
    for (host, path), text in saved.items():
        if host.read(path) != text:
            host.write("/etc/kubernetes/original", text, mode=0o600)
            host.run(["mv", "/etc/kubernetes/original", path])
    for host in lab.hosts:
        wait_for(lambda host=host: "lease-duration" not in processes(host), "the old controllers", interval=1)
    eventually("the API to show the old controllers", lambda: shows_old_controllers(lab), interval=1)
    lab.wait_healthy()
    lab.kubectl("patch", "configmap", "kubeadm-config", "-n=kube-system", f"--patch={json.dumps({'data': data})}")


def slow_defrag(lab, **options):
    """Defragments a bystander, and then the member of the node whose controller manager leads, slowly."""
    victim = lab[holder(lab, COMPONENTS[0]).partition("_")[0]]
    bystander = next(host for host in reversed(lab.hosts) if host is not victim)
    lab.make_leader(victim)
    lab.fragment(2)
    rule = f"contains(['{bystander.name}', '{victim.name}'], name)"
    with contextlib.ExitStack() as stack:
        holds = {host: stack.enter_context(SlowDefrag(lab.client(host))) for host in (bystander, victim)}
        options |= {"rule": rule, "settle": 0, "move_leader": False}
        run = lab.ansible.tasks([step("defrag", options, name="defrag")], hosts="node1", background=True)
        for host, hold in holds.items():
            client = lab.client(host)
            run.wait_until(lambda client=client: client.metrics()["etcd_disk_defrag_inflight"], interval=0.5)
            time.sleep(STALL)
            hold.release()
    assert not run.wait()["defrag"].failed, run.output
    return victim, run["defrag"]


@pytest.mark.long
def test_the_incident_of_the_lost_leases(lab):
    before = {host: processes(host, COMPONENTS[0]) for host in lab.hosts}
    victim, defrag = slow_defrag(lab)
    assert processes(victim, COMPONENTS[0]) != before[victim]
    assert "kube-system/kube-controller-manager" in defrag["leases_at_risk"]
    assert defrag.output.index("puts leases at risk") < defrag.output.index(f"defragmenting {victim.name}")

    lab.wait_healthy()
    variables = {"remedy_leases_apply": True, "remedy_leases_tolerate": "40s"}
    run = lab.ansible.playbook("remedy.etcd.leases", variables).succeeded()
    assert [one["verified"] for turn in run.of("leader_election") for one in turn["each"]].count("lease") >= 2
    assert "puts 0 of 2 leases at risk" in run.output
    assert "about 58 s" in run.output
    assert all(f"[{host.name}] restarting kube-scheduler" in run.output for host in lab.hosts)
    assert regenerated(lab, "control-plane all").count("- --leader-elect-lease-duration=53s") == 2
    for host in lab.hosts:
        assert len(host.run(["ls", "-A", MANIFESTS]).stdout.split()) == 4

    before = {host: processes(host) for host in lab.hosts}
    assert all(text.count("--leader-elect-renew-deadline=45s") == 2 for text in before.values())
    assert slow_defrag(lab, on_lease_risk="refuse")[1]["leases_at_risk"] == []
    manifest = {"path": f"{MANIFESTS}/kube-scheduler.yaml"}
    tasks = [step("leader_election", manifest | {"tolerate": "40s"}, name="repeat")]
    run = lab.ansible.tasks(
        [*tasks, step("leader_election", manifest | {"profile": "single_node"}, name="lone")], "node2"
    )
    assert (run["repeat"].failed, run.changed) == (False, False)
    assert "there are 3" in run["lone"].msg
    assert {host: processes(host) for host in lab.hosts} == before


@pytest.mark.long
def test_kubeadm_can_still_use_its_configuration_after_a_timing_run(kubeadm_lab):
    """The member has this timing already, so only the ConfigMap is in question."""
    lab, timing = kubeadm_lab, {"heartbeat_interval": "250ms", "election_timeout": "3s"}
    original = get(lab, "configmap", "kubeadm-config")["data"]["ClusterConfiguration"]

    def store(text):
        patch = json.dumps({"data": {"ClusterConfiguration": text}})
        lab.kubectl("patch", "configmap", "kubeadm-config", "-n=kube-system", f"--patch={patch}")

    def run_with(etcd):
        store(yaml.safe_dump(yaml.safe_load(original) | {"etcd": etcd}))
        return lab.ansible.task("timing", timing, hosts="node2")

    try:
        external = run_with({"external": {"endpoints": [lab.hosts[0].endpoint]}})
        variable = run_with({"local": {"extraEnvs": [{"name": "ETCD_ELECTION_TIMEOUT", "value": "2000"}]}})
        etcd = yaml.safe_load(regenerated(lab, "etcd local").partition("\n")[2])["spec"]["containers"][0]
    finally:
        store(original)
    assert (external.failed, external.changed, variable.changed) == (False, False, True), external.output
    assert "etcd.external, so it was left alone" in external.warnings
    assert etcd["env"] == [{"name": "ETCD_ELECTION_TIMEOUT", "value": "3000"}]
    assert "--heartbeat-interval=250" in etcd["command"]
    assert not any("election-timeout" in word for word in etcd["command"])


def spare_scheduler(node, name, *flags):
    """A container and its pod's spec, for a scheduler with a lease of its own that is given no pods."""
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": "/etc/kubernetes/admin.conf"},
        "leaderElection": {"resourceName": name},
        "profiles": [{"schedulerName": name}],
    }
    node.write(f"/etc/kubernetes/{name}.yaml", yaml.safe_dump(config))
    container = {
        "name": "main",
        "image": f"{images.REPOSITORY}/kube-scheduler:{images.kubernetes_version()}",
        "imagePullPolicy": "Never",
        "command": ["kube-scheduler", f"--config=/etc/kubernetes/{name}.yaml", "--secure-port=0", *flags],
        "volumeMounts": [{"name": "conf", "mountPath": "/etc/kubernetes"}],
    }
    return container, {"hostNetwork": True, "volumes": [{"name": "conf", "hostPath": {"path": "/etc/kubernetes"}}]}


@pytest.mark.long
def test_a_static_pod_is_restarted_for_its_configuration_and_restored_when_it_fails(lab):
    node, path = lab["node3"], f"{MANIFESTS}/spare.yaml"
    container, spec = spare_scheduler(node, "spare")
    text = yaml.safe_dump(pod("kube-system", "spare", container, **spec))
    node.write(path, text)
    try:
        wait_for(lambda: holder(lab, "spare"), "the spare scheduler", interval=2)
        options = {"path": "/etc/kubernetes/spare.yaml", "lease_duration": "20s"}
        result = lab.ansible.tasks([step("leader_election", options, name="x")], "node3")["x"]
        assert result.get("verified") == "lease", result.output
        assert get(lab, "lease", "spare")["spec"]["leaseDurationSeconds"] == 20

        options = {"path": path, "profile": "resilient", "flags": MISSPELT, "wait_timeout": "1s"}
        node.write(f"{path}.bak", text)
        assert (
            "spare.yaml.bak defines"
            in lab.ansible.tasks([step("leader_election", options, name="x")], "node3")["x"].msg
        )
        node.run(["rm", f"{path}.bak"])
        run = lab.ansible.tasks([step("leader_election", options, name="x")], "node3", background=True)
        run.wait_until(lambda: "--ttl" in node.read(path), "the edit", interval=0.5)
        node.cut_ssh()
        assert "old settings are back and running" in run.wait()["x"].msg
        assert "lost touch" in run.output
        assert node.read(path) == text
        assert "--config=/etc/kubernetes/spare.yaml" in processes(node)
    finally:
        node.run(f"rm -f {path} {path}.bak /etc/kubernetes/spare.yaml")
        wait_for(lambda: "spare.yaml" not in processes(node), "the spare scheduler to end", interval=1)
        lab.kubectl("delete", "lease", "spare", "-n=kube-system", "--ignore-not-found")


@pytest.mark.long
def test_a_deployment_is_seen_holding_its_lease_or_is_restored(lab):
    node = lab["node3"]
    container, spec = spare_scheduler(node, "extra", "--leader-elect-resource-name=extra")
    spec |= {"nodeName": node.name, "automountServiceAccountToken": False, "tolerations": [{"operator": "Exists"}]}
    lab.kubectl(
        "create", "-f=-", input=json.dumps(workload("Deployment", "kube-system", "extra", container, pod_spec=spec))
    )
    try:
        wait_for(lambda: holder(lab, "extra"), "the extra scheduler", timeout=240, interval=2)
        target = {"kind": "Deployment", "namespace": "kube-system", "name": "extra"}
        good = target | {"lease_duration": "20s", "renew_deadline": "12s", "retry_period": "2s"}
        bad = target | {"profile": "resilient", "flags": MISSPELT, "wait_timeout": "20s"}
        run = lab.ansible.tasks(
            [step("leader_election", good, name="good"), step("leader_election", bad, name="bad")], "node1"
        )
        assert run["good"].get("verified") == "lease", run.output
        assert "old settings are back" in run["bad"].msg
        deployment = get(lab, "deployment", "extra")
        assert (
            deployment["spec"]["template"]["spec"]["containers"][0]["command"][-1] == "--leader-elect-retry-period=2s"
        )
        assert list(deployment["metadata"]["annotations"]) == ["deployment.kubernetes.io/revision"]
    finally:
        lab.kubectl("delete", "deployment", "extra", "-n=kube-system")
        wait_for(lambda: "extra.yaml" not in processes(node), "the extra scheduler to end", interval=1)
        lab.kubectl("delete", "lease", "extra", "-n=kube-system", "--ignore-not-found")
        node.run("rm /etc/kubernetes/extra.yaml")


@pytest.mark.long
def test_etcds_own_timing_survives_new_manifests(lab):
    node = next(host for host in lab.followers() if host.name != "node1")
    original = node.read(f"{MANIFESTS}/etcd.yaml")

    def set_timeout(value):
        result = lab.ansible.tasks([step("timing", {"election_timeout": value}, name="x")], node.name)["x"]
        assert (result.failed, result.changed) == (False, True), result.output

    set_timeout("3500ms")
    try:
        assert "--election-timeout=3500" in processes(node, "etcd")
        assert "- --election-timeout=3500" in regenerated(lab, "etcd local")
    finally:
        set_timeout("3s")
    assert node.read(f"{MANIFESTS}/etcd.yaml") == original
