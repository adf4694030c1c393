"""A role's run over scripted hosts."""

import json
from typing import NamedTuple

from ansible_collections.remedy.etcd.plugins.plugin_utils._fleet import variables
from ansible_collections.remedy.etcd.plugins.plugin_utils._fleet.play import Play
from ansible_collections.remedy.etcd.plugins.plugin_utils._fleet.summary import summarise


class Taken(NamedTuple):
    round: int
    host: str
    name: str
    step: object


def look(number, network="a", leader=1, authority="ca", **extra):
    members = [
        {"id": f"{n}", "name": f"etcd-{n}", "peer_urls": [f"https://{network}{n}:2380"], "client_urls": []}
        | {"version": "3.6.0"}
        for n in (1, 2, 3)
    ]
    discovery = {"member": f"etcd-{number}", "member_id": f"{number}"} if number else None
    found = {"cluster_id": "same", "members": members, "leader": f"etcd-{leader}", "healthy": True}
    return found | {"authority": authority, "discovery": discovery} | extra


def run_role(operation, looks, answer=None, check=False, inventory=None, **given):
    """`answer` gives a host's result for a step, or None if it drops out. Returns the play's end, and its steps."""
    options = variables.options_of(operation.role, *operation.uses)
    values = variables.validated(options, {f"remedy_{name}": one for name, one in given.items()})
    history, taken = [{host: {"variables": values, "unknown_variables": []} | one for host, one in looks.items()}], []
    while (play := Play(operation, json.loads(json.dumps(history)), check, inventory or {})).rounds:
        steps = {host: step for one in play.rounds for host, step in one.steps.items()}
        taken += [Taken(len(history), host, step.name.rpartition(".")[2], step) for host, step in steps.items()]
        results = {one.host: answer(one) for one in taken[-len(steps) :]}
        history.append({host: {"changed": False} | result for host, result in results.items() if result is not None})
    return play, taken


def summary_of(play):
    """Its text, and the hosts that fail."""
    summary = summarise(play)
    return "\n".join(line for _tone, line in summary.lines), list(summary.failures)
