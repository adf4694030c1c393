"""The summary that ends every role: each cluster's outcome as lines, and the hosts that must fail. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from .._base.tables import some_of
from .._copies.loss import loss_in
from .._model.outcome import SNAPSHOT, ClusterRun, Outcome, Result
from .bare_hosts import way_back_for_bare_hosts
from .play import Play
from .silence import step_for_silent_members

Tone = Literal["good", "attention", "failure", "plain"]


@dataclass
class Summary:
    lines: list[tuple[Tone, str]] = field(default_factory=list)
    # The reason for each host whose run fails.
    failures: dict[str, str] = field(default_factory=dict)
    # Each cluster's run, its outcome, and whether it succeeded.
    clusters: list[tuple[ClusterRun, Outcome, bool]] = field(default_factory=list)

    def add(self, tone: Tone, *lines: str) -> None:
        self.lines += [(tone, line) for line in lines]


def summarise(play: Play) -> Summary:
    summary, looks, without_etcd = Summary(), play.looks, play.without_etcd
    for run in play.runs:
        outcome, failures = play.operation.outcome(run) if run.has_begun else _without_work(run), dict(run.failures)
        if outcome.failure and not failures:
            failures = {run.coordinator: outcome.failure}
        if not play.operation.tolerates_unreachable(run.variables):
            failures |= {host: look["error"] for host, look in run.looks.items() if "host_unreachable" in look}
        if not failures and not outcome.verdict:
            failures = {run.coordinator: "The work left no result, so it is not known to be done."}
        if summary.lines:
            summary.add("plain", "")
        _render(summary, run, outcome, failures)
        summary.failures |= failures
        summary.clusters.append((run, outcome, not failures))

    for host in play.strays:
        if host not in without_etcd and "error" in looks[host]:
            summary.add("attention", f"Host {host}: {looks[host]['error']}")
            if not play.operation.tolerates_unreachable(looks[host]["variables"]):
                summary.failures[host] = looks[host]["error"]
    if without_etcd:
        summary.add("attention", f"Left out, since no etcd was found there: {some_of(without_etcd)}.")
    summary.add("attention", *way_back_for_bare_hosts(looks))
    unknown = dict.fromkeys(warning for look in looks.values() for warning in look["unknown_variables"])
    summary.add("attention", *(f"Warning: {warning}" for warning in unknown))
    return summary


def _without_work(run: ClusterRun) -> Outcome:
    looks, loss = run.looks.values(), loss_in(run.looks)
    if loss and "error" in run.status:
        return Outcome(loss.summary, next_steps=[loss.next_step(run.commands)])
    # Only a look that found its host's member, and then heard from none, has its peers from the configuration.
    is_down = all("error" in look for look in looks) and any("peers" in look for look in looks)
    return Outcome(next_steps=[step_for_silent_members(run)] if is_down else [])


def once_each(failures: Mapping[str, str]) -> dict[str, str]:
    """Only the last host with a reason repeats it, since Ansible prints each host's."""
    last = {reason: host for host, reason in failures.items()}
    return {
        host: reason if last[reason] == host else f"Failed for the same reason as {last[reason]}."
        for host, reason in failures.items()
    }


def _render(summary: Summary, run: ClusterRun, outcome: Outcome, failures: Mapping[str, str]) -> None:
    hosts_by_reason: dict[str, list[str]] = {}
    for host, reason in failures.items():
        hosts_by_reason.setdefault(reason, []).append(host)
    verdicts = []
    for reason, hosts in hosts_by_reason.items():
        # An error of the first look says "this host".
        where = f" on {some_of(hosts)}" if reason == run.looks[hosts[0]].get("error") and len(run.looks) > 1 else ""
        earlier = next((host for host, told in summary.failures.items() if told == reason), None)
        verdicts.append(f"FAILED{where}: {f'For the same reason as {earlier}.' if earlier else reason}")
    tone: Tone = "failure" if failures else "attention" if outcome.needs_attention else "good"
    first, *more = verdicts or [outcome.verdict]
    identity = f" (cluster {run.status['cluster_id']})" if run.status.get("cluster_id") else ""
    summary.add(tone, f"== {run.name}{identity}: {first}", *more)
    if verdicts and outcome.verdict:
        summary.add("plain", outcome.verdict)
    summary.add("plain", *outcome.table, *outcome.done)
    for host, snapshot in run.by_host(SNAPSHOT).items():
        summary.add("plain", *_snapshot_lines(host, snapshot, run.check_mode))
    for host, look in run.looks.items():
        if look.get("error") not in (None, *hosts_by_reason) and host not in outcome.mended_hosts:
            summary.add("attention", f"Host {host}: {look['error']}")
    summary.add("plain", *(f"Next: {step}" for step in outcome.next_steps))


def _snapshot_lines(host: str, snapshot: Result, check_mode: bool) -> list[str]:
    if snapshot.get("failed"):
        return []
    opening = "Would first save a snapshot as" if check_mode else "Snapshot saved first:"
    lines = [f"{opening} {snapshot['path']} on {snapshot.get('node') or host}"]
    if removed := snapshot.get("removed"):
        lines.append(f"{'Would remove' if check_mode else 'Removed'} older safety snapshots: {some_of(removed)}")
    return lines
