"""Why no work can start on a cluster, from what its hosts show together. Pure."""

from __future__ import annotations

from .._base.tables import some_of
from .._copies.holding import holdings_of
from .._copies.loss import loss_in
from .._copies.way_back import finishing_command
from .._model.outcome import ClusterRun
from .work import Operation


def refusals_to_start(run: ClusterRun, operation: Operation) -> dict[str, str]:
    """The reason, for each host that shows it."""
    needs_cluster = operation.changes_members and not operation.expects_outage
    if needs_cluster and (restoring := _fenced_by_restore(run)):
        return {run.coordinator: restoring}
    if run.status.get("must_be_one_cluster") and (namesakes := _namesakes(run)):
        return {
            run.coordinator: f"-e remedy_cluster chooses no cluster: it gives that name to {some_of(namesakes)} "
            f"too. Nothing was done. For this cluster alone, add --limit {','.join(run.hosts)}"
        }
    has_work = "error" not in run.status or (operation.expects_outage and run.status.get("etcd_found", True))
    refusals = {
        host: reason
        for host in run.hosts
        if (reason := run.looks[host].get("bad_variable") or (not has_work and run.looks[host]["error"]))
    }
    if needs_cluster and not refusals and (loss := loss_in(run.looks)) and loss.of_the_cluster:
        return {run.coordinator: f"{loss.summary} Nothing was changed. {loss.next_step(run.commands)}"}
    return refusals


def _fenced_by_restore(run: ClusterRun) -> str:
    fenced = [one for one in holdings_of({host: run.looks[host] for host in run.hosts}) if one.fenced_by == "restore"]
    if not fenced:
        return ""
    return (
        f"An unfinished restore keeps etcd on {some_of([one.host for one in fenced])} from starting. Nothing was "
        "changed. Unless it is still running, finish it.\n" + finishing_command(fenced, run.commands)[1]
    )


def _namesakes(run: ClusterRun) -> list[str]:
    """The hosts of other clusters that have this one's remedy_cluster."""
    name = run.variables.get("cluster")
    others = {host: look for host, look in run.play_looks.items() if host not in run.looks and "error" not in look}
    return [host for host, look in others.items() if name and look["variables"].get("cluster") == name]
