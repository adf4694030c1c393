"""The emergencies: a member that lost its data, and a cluster that lost quorum."""

from tests.lab.hosts import disasters
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.interruptions import HELD

from .operation import Operation, Verdict


class Recovery(Operation):
    """A whole playbook, whose one verdict counts as the subject's."""

    disturbs = False

    def verdicts(self, run):
        return {self.subject.name: Verdict(run.rc != 0, run.changed, " ".join(run.output.split())[-1500:])}

    def rejoin(self, host, options):
        variables = {"remedy_replace_member": host.name, **variables_of(options)}
        if self.lab.form.name == "kubeadm" and host is self.lab.hosts[0]:
            # After a power cut it founds a cluster, to which its apiserver writes.
            variables["remedy_discard_data_of"] = host.name
        return self.lab.ansible.playbook("remedy.etcd.rejoin", variables, background=True)

    def clean_up(self):
        disasters.forget_restores(self.lab)


class Rejoin(Recovery):
    announcement = "stopping {}, "

    def prepare(self):
        # On an empty directory kubeadm's first node founds a cluster, and what it then acknowledges is lost.
        self.written_to = self.unreplaced = [host for host in self.lab.hosts if host is not self.subject]
        self._old_id = self.lab.client(self.subject).status()["header"]["member_id"]

    def cause_emergency(self):
        disasters.crash(self.subject)
        self.subject.run(f"rm -r {DATA_DIR}/member")

    def start(self, hosts, together, options):
        return self.rejoin(self.subject, options)

    def left_undone(self):
        new_id = self.lab.client(self.subject).status()["header"]["member_id"]
        return [f"{self.subject} is still the old member"] * (new_id == self._old_id)

    def too_early(self, spans, down, foreseeable):
        return [f"{span} was disturbed by another's rejoin" for span in spans if span.member != self.subject.name]


class Restore(Recovery):
    """The subject survives. It led, so it holds every acknowledged write."""

    announcement = "stopping the member"
    find_job = f"cat {HELD}"
    job_held_at = staticmethod(disasters.restore_held_at)

    def prepare(self):
        self.written_to, self.unreplaced = [self.subject], []
        self._old_id = self._cluster_id(self.subject)

    def cause_emergency(self):
        disasters.lose_quorum(self.lab, self.subject)

    def start(self, hosts, together, options):
        variables = {"remedy_restore_from": "survivors", "remedy_allow_data_loss": True, **variables_of(options)}
        return self.lab.ansible.playbook("remedy.etcd.restore", variables, background=True)

    def verdicts(self, run):
        """A repeat is refused, since the cluster has quorum again."""
        verdict = super().verdicts(run)[self.subject.name]
        return {self.subject.name: verdict._replace(failed=verdict.failed and "has quorum" not in verdict.message)}

    def follow_up(self, options):
        """A host that could not be reached was left out."""
        listed = {member.get("name") for member in self.lab.client(self.subject).members()}
        return [self.rejoin(host, options).wait() for host in self.lab.hosts if host.name not in listed]

    def left_undone(self):
        found = [f"{host} is in the old cluster" for host in self.lab.hosts if self._cluster_id(host) == self._old_id]
        return found + [f"{host} still has {path}" for host in self.lab.hosts for path in disasters.leftovers(host)]

    def too_early(self, spans, down, foreseeable):
        """A restore stops every member."""
        return []

    def _cluster_id(self, host):
        return self.lab.client(host).status()["header"]["cluster_id"]


def variables_of(options):
    return {f"remedy_{name}": value for name, value in options.items()}
