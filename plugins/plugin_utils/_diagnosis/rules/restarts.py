"""Tells a planned restart from a crash, and from a stop by the liveness probe."""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from ..case import Case
from ..findings import INFO, WARNING, Finding, counted, quote, remedy
from ..observations import Event

# The longest that a liveness probe fails before kubelet stops etcd, on kubeadm or OpenShift to 4.20.
_PROBE_PATIENCE = 180
_PROBE_PERIOD = 10
_SIGNS_OF_PEERS = ("hand_over", "follower", "peer_up", "peer_down", "peer_closed", "peer_silent")
_FIND_PROBES = ("Look for failed probes.", "kubectl get events -A --field-selector reason=Unhealthy | grep etcd")


def member_restarted(case: Case) -> Finding | None:
    if not (events := case.of("stopped", "restarted", "crashed", "probe_kill")):
        return None
    return _by_probe(case) or _crashed(case) or _planned(case, events)


def starved(case: Case) -> list[Event]:
    """Slow reads and then a stop, on a member that has no peers to be seen."""
    has_peers = case.of(*_SIGNS_OF_PEERS) or (case.seen.voters or len(case.answering)) > 1
    if has_peers and not case.of("lone_member"):
        return []
    slow = case.of("slow_request")
    times = [event.time or 0 for event in slow]
    for stop in reversed(case.of("stopped", "probe_kill")):
        moment = stop.time or 0
        before = slow[bisect_left(times, moment - _PROBE_PATIENCE) : bisect_right(times, moment + 1)]
        before = [event for event in before if event.member == stop.member or stop.kind == "probe_kill"]
        # One request that was barely late is no starvation.
        if len(before) > 1 or any((event.seconds or 1) >= 0.3 for event in before):
            return [max(before, key=lambda event: event.seconds or 0), stop]
    return []


def _by_probe(case: Case) -> Finding | None:
    chain, kills = starved(case), case.of("probe_kill")
    # A probe also fails while its member is down for some other reason, so it must come before the stop.
    probed = kills or any(case.follows(stop, ("probe_failed",), _PROBE_PERIOD) for stop in case.of("stopped"))
    if not chain and not probed:
        return None
    who = "The only member" if case.of("lone_member") or case.seen.voters == 1 else "etcd"
    summary = f"{who} was told to stop{' after slow reads' if chain else ''}; it did not crash. "
    summary += "kubelet did it, for a failed liveness probe" if kills else "That points to the liveness probe"
    if case.disk_is_slow:
        summary += ", with the slow disk behind it."
    else:
        summary += ", and to a lack of CPU. The disk is not shown to be at fault."
    probes = [event for event in case.of("probe_kill", "probe_failed") if probed and event not in chain]
    steps = remedy(
        _FIND_PROBES,
        ("Check CPU pressure on the host. Reserve more CPU for the control plane.", "cat /proc/pressure/cpu"),
        ("Give the liveness probe more time. On OpenShift, an upgrade does that.", ""),
    )
    return Finding(WARNING, summary, quote(chain + probes[-3:]), steps)


def _crashed(case: Case) -> Finding | None:
    crashes: list[Event] = []
    running: set[str] = set()
    for event in case.of("stopped", "crashed", "restarted", "ready"):
        failed = event.kind == "crashed" and "status=0" not in event.place.quote
        never_stopped = event.kind == "restarted" and event.member in running
        if never_stopped or (failed and not case.follows(event, ("stopped",), 60)):
            crashes.append(event)
        if event.kind == "ready":
            running.add(event.member)
        else:
            running.discard(event.member)
    if not crashes:
        return None
    summary = f"A member ended {counted(len(crashes), 'time')} without being told to stop: it crashed or was killed."
    killed = ("On its host, look for the out-of-memory killer.", "journalctl -k | grep -i oom")
    return Finding(WARNING, summary, quote(crashes), remedy(killed, _FIND_PROBES))


def _planned(case: Case, events: list[Event]) -> Finding:
    stops = case.of("stopped")
    summary = f"Members {'were told to stop' if stops else 'started again'} {counted(len(stops or events), 'time')}."
    if explained := sum(bool(election.explanation) for election in case.elections):
        summary += f" That explains {counted(explained, 'leader change')}, which is not churn."
    return Finding(INFO, summary, quote(events), remedy(("Nothing to do if this was planned.", ""), _FIND_PROBES))
