"""The host lab as a place for the shared safety scenarios."""

from tests.live.scenarios import Site


class HostSite(Site):
    """Has no `kill` or `freeze`: under kubeadm, those faults would also take the Kubernetes API away."""

    def __init__(self, lab, ansible, options):
        super().__init__(lab, ansible, options)
        self.is_quiet = lab.form.name == "systemd"

    @property
    def members(self):
        return self.cluster.hosts

    def client(self, member):
        return self.cluster.client(member)


def summary(run):
    """The table that ends a playbook."""
    lines = run["Summary"]["msg"]
    return lines if isinstance(lines, str) else "\n".join(lines)
