"""What the hosts of a cluster have registered so far in one run of a role. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from .._base.commands import Commands
from .._base.tables import some_of
from .._copies.holding import holdings_of
from .._copies.loss import loss_in
from .._model.outcome import Result

HostVars = Mapping[str, Mapping[str, Any]]
Place = Mapping[str, Any]

# The cluster role clears these for each run. A failure in one stops the cluster before any rescue has run.
_WATCHED = ("_remedy_plan", "_remedy_snapshot", "_remedy_done")


def by_host(place: Place, hostvars: HostVars, name: str) -> dict[str, Result]:
    """What a task registered on this cluster's hosts, in the order of their turns, where it ran."""
    registered = {host: hostvars[host].get(name) for host in dict.fromkeys([*place["order"], *place["hosts"]])}
    return {
        host: {**result, "failed": True} if _has_failed(result) else result
        for host, result in registered.items()
        if result and not result.get("skipped")
    }


def commands_for(place: Place, looks: Mapping[str, Result]) -> Commands:
    """`looks` has every host of the play."""
    return Commands(**looks[place["coordinator"]].get("commands", {})).for_hosts(place["hosts"], len(looks))


def before_work(place: Place, looks: Mapping[str, Result]) -> dict[str, Any]:
    """What the cluster's hosts show together: `refusals`, and the `holders` of data that the cluster has lost."""
    loss, look = loss_in({host: looks[host] for host in place["hosts"]}), looks[place["coordinator"]]
    refusals = _refusals_to_start(place, looks)
    needs_cluster = look.get("changes_members") and not look["expects_outage"]
    if needs_cluster and (restoring := _held_by_restore(place, looks)):
        return {"refusals": {place["coordinator"]: restoring}, "holders": []}
    if not (loss and loss.of_the_cluster):
        return {"refusals": refusals, "holders": []}
    if needs_cluster and not refusals:
        step = loss.next_step(commands_for(place, looks))
        refusals = {place["coordinator"]: f"{loss.summary} Nothing was changed. {step}"}
    return {"refusals": refusals, "holders": [copy.as_json() for copy in loss.holders]}


def _held_by_restore(place: Place, looks: Mapping[str, Result]) -> str:
    held = [one for one in holdings_of({host: looks[host] for host in place["hosts"]}) if one.fenced_by == "restore"]
    if not held:
        return ""
    source = held[0].unfinished_restore or "survivors"
    command = commands_for(place, looks).playbook("restore", restore_from=source, allow_data_loss=True)
    return (
        f"An unfinished restore keeps etcd on {some_of([one.host for one in held])} from starting. "
        f"Nothing was changed. Unless it is still running, finish it.\n{command}"
    )


def _refusals_to_start(place: Place, looks: Mapping[str, Result]) -> dict[str, str]:
    """For each host that shows it, why no work can start on this cluster."""
    look = looks[place["coordinator"]]
    if look.get("must_be_one_cluster") and (namesakes := _namesakes(place, looks)):
        return {
            place["coordinator"]: f"-e remedy_cluster chooses no cluster: it gives that name to {some_of(namesakes)} "
            f"too. Nothing was done. For this cluster alone, add --limit {','.join(place['hosts'])}"
        }
    has_work = "error" not in look or (look["expects_outage"] and look.get("etcd_found", True))
    return {
        host: reason
        for host in place["hosts"]
        if (reason := looks[host].get("bad_variable") or (not has_work and looks[host]["error"]))
    }


def _namesakes(place: Place, looks: Mapping[str, Result]) -> list[str]:
    """The hosts of other clusters that have this one's remedy_cluster."""
    name = looks[place["coordinator"]]["variables"].get("cluster")
    others = {host: look for host, look in looks.items() if host not in place["hosts"] and "error" not in look}
    return [host for host, look in others.items() if name and look["variables"].get("cluster") == name]


def failures(place: Place, hostvars: HostVars, play_hosts: Collection[str]) -> dict[str, str]:
    """For each host that has failed, refused or dropped out, the reason."""
    found = dict(place["refusals"])
    for host in place["hosts"]:
        variables = hostvars[host]
        if host not in play_hosts:
            found[host] = (
                f"The host {host} dropped out of the play, so the work stopped. Run this again once it is back."
            )
        elif failed := [result for name in _WATCHED if _has_failed(result := variables[name])]:
            found[host] = failed[0].get("msg") or "A task failed; see above."
        elif variables["_remedy_failure"]:
            found[host] = variables["_remedy_failure"]
    return found


def _has_failed(result: Result) -> bool:
    """`failed_when: false` hides a refusal from Ansible's output. The collection's modules give `msg` only with one."""
    return bool(result.get("failed") or ("failed_when_result" in result and "msg" in result))
