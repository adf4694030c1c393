"""The example's service account is enough, and is no administrator."""

import re

from tests.lab import programs
from tests.lab.ansible import ROOT, step
from tests.lab.server_log import History
from tests.release import tools


def test_the_least_access_serves_status_diagnose_an_audit_and_a_defrag(kubeadm_lab, tmp_path):
    lab, restricted = kubeadm_lab, tmp_path / "remedy.kubeconfig"
    (commands,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/permissions.md").read_text(), re.S)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    settings = {"KUBECONFIG": lab.kubeconfig, "ANSIBLE_COLLECTIONS_PATH": ROOT / "collections"}
    script = f"PATH={programs.kubernetes_bin()}:$PATH\n{commands}"
    assert "Healthy." in tools.run(*lab.network.enter(), "sh", "-ec", script, cwd=tmp_path, env=settings)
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
    assert all(lease["workload"] for lease in run["lease_info"]["leases"]), run["lease_info"]
    assert history.defragmented() == [target]
