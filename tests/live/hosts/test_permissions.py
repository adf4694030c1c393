"""The example's service account is enough, and is no administrator."""

import yaml

from tests.lab.ansible import ROOT, step
from tests.lab.server_log import History


def test_the_least_access_serves_status_diagnose_an_audit_and_a_defrag(kubeadm_lab, tmp_path):
    lab, restricted = kubeadm_lab, tmp_path / "kubeconfig"
    lab.kubectl("apply", "-f", ROOT / "examples/rbac.yml")
    config = yaml.safe_load(lab.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": lab.kubectl("-n", "kube-system", "create", "token", "remedy-etcd").strip()}
    restricted.write_text(yaml.safe_dump(config))
    assert lab.kubectl("--kubeconfig", restricted, "auth", "can-i", "get", "secrets", check=False).strip() == "no"

    target, history = lab.followers()[0].name, History(lab.hosts)
    options = {
        "member_info": {},
        "lease_info": {},
        "diagnose": {"sample": 1},
        "defrag": {"rule": f"name == '{target}'"},
    }
    tasks = [step(module, {"kubeconfig": restricted, **extra}, name=module) for module, extra in options.items()]
    run = lab.ansible_without_hosts.tasks(tasks)

    assert not any(result.failed for result in run.results), run.output
    assert "forbidden" not in f"{run.output} {run.results}"
    assert not any(member["quota_assumed"] for member in run["member_info"]["members"])
    assert all(lease["workload"] for lease in run["lease_info"]["leases"])
    assert history.defragmented() == [target]
