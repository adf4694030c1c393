"""Diagnosis from an inventory or a kubeconfig alone."""

from tests.lab.load import Load
from tests.lab.waiting import wait_for
from tests.unit.diagnosis.helpers import finding, severities, warnings


def test_a_slow_disk_is_found_on_the_member_that_has_it(systemd_lab, tmp_path):
    slow = systemd_lab.followers()[0]
    slow.throttle(iops=20)
    # Far above what a busy test machine does to a disk in memory.
    limits = {"fsync_p99_ms": 60, "backend_commit_p99_ms": 10_000}
    variables = {"remedy_sample": "6s", "remedy_report_dir": str(tmp_path), "remedy_thresholds": limits}
    with Load([systemd_lab.client(systemd_lab.leader())], interval=0.02):
        run = systemd_lab.ansible.playbook("remedy.etcd.diagnose", variables).succeeded()
    slow.unthrottle()
    (result,) = run.of("diagnose")
    disk = finding(result, "slow_disk")
    assert disk["evidence"][0]["metric"] == "etcd_disk_wal_fsync_duration_seconds"
    assert disk["evidence"][0]["member"] == next(m["name"] for m in result["members"] if m["endpoint"] == slow.endpoint)
    assert "remedy.etcd.storage" in disk["remedy"]
    assert [source["file"][:14] for source in result["sources"]] == ["the journal of"] * 3
    assert not [text for text in result["unknown"] if "expire" in text]
    assert not run.changed


def test_a_lost_lease_is_found_on_both_routes_and_treated_when_allowed(kubeadm_lab, tmp_path):
    lab, manifests = kubeadm_lab, "/etc/kubernetes/manifests"
    paths = [f"{manifests}/kube-controller-manager.yaml", f"{manifests}/kube-scheduler.yaml"]
    originals = {(host, path): host.read(path) for host in lab.hosts for path in paths}
    holder = lab.kubectl("get", "lease", "-n", "kube-system", "kube-scheduler", "-o", "jsonpath={.spec.holderIdentity}")
    host = lab[holder.partition("_")[0]]
    schedulers = host.pids("kube-scheduler")
    host.freeze_etcd()
    wait_for(lambda: host.pids("kube-scheduler") not in ([], schedulers), "the scheduler to restart", timeout=300)
    lab.heal()

    variables = {"remedy_sample": "1s", "remedy_report_dir": str(tmp_path)}
    by_pods = lab.ansible_without_hosts.task("diagnose", {"kubeconfig": lab.kubeconfig, "sample": 1})
    try:
        run = lab.ansible.playbook("remedy.etcd.remediate", variables | {"remedy_tune_leases": True})
        by_hosts, after = run.succeeded().of("diagnose")
        for result in (by_pods, by_hosts):
            assert "lease_lost" in warnings(result), result.output
            assert "kube-system/kube-scheduler" in finding(result, "lease_lost")["summary"]
            assert sum("etcd log" in source["kinds"] for source in result["sources"]) >= 3, result["sources"]
        assert severities(after).get("lease_lost", "info") == "info"
        assert all("lease-duration=" in host.read(path) for host, path in originals)
    finally:
        for (host, path), text in originals.items():
            host.write(path, text)
