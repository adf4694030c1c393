"""Rules about who is up, and whether anybody leads."""

from __future__ import annotations

from ..._base.tables import listed
from ..case import Case
from ..findings import CRITICAL, WARNING, Finding, Step, evidence, quote, remedy
from ..observations import Event
from ..parsers import metrics
from ..parsers.signatures import ERROR, ID, MSG, NAME, PEER, Signature
from .failures import replace_member, restore_backup, restore_survivors
from .openshift import operator_reports
from .rule import API_SYMPTOMS, rule

# A prober reports what it saw up to this long ago.
_PROBER_LAG = 10
# While a peer stays silent, etcd complains of it more often than this.
_COMPLAINT_PERIOD = 30
_STARTS = ("restarted", "first_start", "ready")
_RETURNS = ("peer_up", "peer_heard", "peer_removed", "elected")


@rule(
    Signature("peer_silent", "prober detected unhealthy status", after=rf".*? remote-peer-id: {PEER} ,"),
    Signature("peer_silent", "health check for peer", after=rf"{PEER} could not connect:"),
    Signature("peer_silent", "failed to reach the peer", after=rf"URL , .*? remote-member-id: {PEER} ,"),
    Signature("peer_silent", "failed to reach the peer", after=rf"URL \( .*? \) of member {PEER} \("),
    Signature("peer_silent", "cannot get the version of member", after=rf"{PEER} \("),
    Signature(
        "peer_silent",
        "sending buffer is full",
        before=MSG + " dropped .*",
        after=rf".*? remote-peer-id: {PEER} , .* active: false",
    ),
    Signature(
        "peer_heard",
        "TCP streaming connection with",
        before=rf"{MSG} established",
        after=rf"remote peer, stream-reader-type: .*? remote-peer-id: {PEER}",
    ),
    Signature(
        "peer_heard",
        "TCP streaming connection with",
        before=rf"{MSG} established a",
        after=rf"peer {PEER} \( \w+ reader \)",
    ),
    Signature("members_answer", "EtcdMembersDegraded: No unhealthy members found"),
    Signature("members_answer", "members are available", before=r"EtcdMembersAvailable: \d"),
    Signature(
        "operator_member_down",
        "members are available",
        before=r"EtcdMembers\w+: \d of \d",
        after=rf", (?P<subject>{NAME}?) (?: is unhealthy | has not started )",
        line_lacks="No unhealthy members",
    ),
    explains=("no_leader", "apiserver_etcd_unavailable", "operator_degraded"),
)
def member_unreachable(case: Case) -> Finding | None:
    silent = [member for member in case.members if member.reachable is False]
    proof = [evidence(member.place.quote, member.place, member.name, "status") for member in silent]
    names, ids = [member.name for member in silent], [member.id or "" for member in silent]
    if not silent and not case.seen.live:
        answering = {member.id for member in case.answering}
        events = [event for event in _of_present_members(case, _unanswered(case)) if event.subject not in answering]
        events += [] if case.all_answer else operator_reports(case, "operator_member_down")
        proof, names = quote(events), [case.name_of(event.subject) for event in events]
        ids = [event.subject if event.kind != "operator_member_down" else "" for event in events]
    if not proof:
        return None
    several = len(set(names)) > 1
    summary = f"Members {listed(names)} do not answer." if several else f"Member {names[0]} does not answer."
    return Finding(
        CRITICAL if several or (silent and not case.answering) else WARNING,
        summary if names[0] else "No member answers.",
        proof,
        remedy(*_bring_back(case, names)),
        members=frozenset(ids) if all(ids) else frozenset(),
    )


def _bring_back(case: Case, names: list[str]) -> list[Step]:
    if any(
        finding.severity == CRITICAL and finding.members and finding.members == case.ids(names)
        for finding in case.findings
    ):
        return [("Cure its cause, above. Then see that it answers.", case.run.playbook("status"))]
    steps = [
        ("See which members answer now.", case.run.playbook("status")),
        (
            "On its host, see why it is down. Never start it on an empty directory.",
            "journalctl -n 50 -u etcd -u kubelet",
        ),
    ]
    if case.seen.live and not any(member.is_leader for member in case.answering):
        # A member can be replaced or removed only through a leader. With none, no_leader has the way out.
        return steps if case.answering else [steps[1], restore_survivors(case), restore_backup(case)]
    gone = names[0] if case.seen.live else "NAME"
    return [
        *steps,
        replace_member(case, names, "If its data is gone, refill it from the others."),
        ("If its node is gone for good, remove it.", case.run.playbook("rejoin", remove_member=gone)),
    ]


def _unanswered(case: Case) -> list[Event]:
    """Complaints about peers that were not seen to come back."""
    pending: dict[str, list[Event]] = {}
    returned: dict[str, float] = {}
    leaving: set[str] = set()
    for event in case.of("peer_down", "peer_closed", "peer_silent", "stopped", *_RETURNS, *_STARTS):
        if event.kind in _RETURNS:
            pending.pop(event.subject, None)
            returned[event.subject] = event.time or 0
        elif event.kind == "stopped":
            leaving.add(event.member)
        elif event.kind in _STARTS:
            leaving.discard(event.member)
        elif event.member not in leaving:  # a member that shuts down loses all its peers
            late = (
                event.kind == "peer_silent" and event.time and event.time - returned.get(event.subject, 0) < _PROBER_LAG
            )
            pending.setdefault(event.subject, []).extend([] if late else [event])
    return [event for events in pending.values() if events and not _resumed(case, events) for event in events]


def _resumed(case: Case, complaints: list[Event]) -> bool:
    """A peer that was only paused keeps its connections, so nothing is logged when it goes on."""
    last, ends = complaints[-1], case.seen.log_ends
    if not last.time or any(event.kind != "peer_silent" for event in complaints):
        return False
    timed_out = any(words in last.place.quote for words in ("timeout", "Timeout", "deadline exceeded"))
    own_logs = [end for name, end in ends.items() if case.ids([name]) == {last.subject}]
    went_on = ends.get(last.place.file, 0) > last.time + _COMPLAINT_PERIOD or max(own_logs, default=0) > last.time
    if timed_out and not went_on:
        case.seen.cannot_tell(f"Whether {last.subject} was only paused: the logs end too soon after its last timeout.")
    return timed_out and went_on


def _of_present_members(case: Case, complaints: list[Event]) -> list[Event]:
    """A restore from a snapshot gives every member a new id. A member that starts lists the ones that it knows."""
    known: dict[str, set[str]] = {}
    started: dict[str, float] = {}
    for event in case.of("restarted", "peer_listed"):
        if event.kind == "restarted":
            known[event.member], started[event.member] = set(), event.time or 0
        elif event.member in known:
            known[event.member].add(event.subject)

    def is_outdated(event: Event) -> bool:
        peers = known.get(event.member)
        return bool(peers and event.subject not in peers and event.time and event.time < started[event.member])

    return [event for event in complaints if not is_outdated(event)]


@rule(
    Signature("campaign", "is starting a new election at term", before=ID, after=r"\d"),
    Signature("leaderless", "no leader at term", after=r"\d+ ; dropping"),
    Signature("leaderless", "stepped down to follower since quorum", before=r"[0-9a-f]{12}"),
    Signature("leaderless", "etcdserver: no leader", before=ERROR),
    Signature("leaderless", "RAFT NO LEADER", before="reason:"),
    Signature("leaderless", "; no leader", before=r"/health (?:error|false)"),
    # A member that starts announces itself through raft, which needs a majority.
    Signature("leaderless", "failed to publish local member", before=MSG, after=r".* request timed out"),
    Signature("leaderless", "publish error", before=MSG, after=": etcdserver: request timed out"),
    metrics=(metrics.HAS_LEADER,),
    explains=("slow_requests", *API_SYMPTOMS),
    impact="Writes and consistent reads fail.",
)
def no_leader(case: Case) -> Finding | None:
    leaderless = [member for member in case.members if member.has_leader is False]
    proof = [
        evidence(member.place.quote or "it knows no leader", member.place, member.name, "has_leader", 0, "leaders", 1)
        for member in leaderless
    ]
    if not proof and not case.seen.live:
        events = case.since_last(("elected", "ready"), "leaderless", "campaign")
        events = [event for event in events if not case.follows(event, ("stopped",), 5)]
        if any(member.is_leader for member in case.answering):  # then only the status itself can say otherwise
            events = [event for event in events if not event.time]
        # One campaign is how every election starts.
        if len(events) > 2 or any(event.kind == "leaderless" for event in events):
            proof = quote(events)
    if not proof:
        return None
    cut_off = leaderless and any(member.is_leader for member in case.members)
    return Finding(
        WARNING if cut_off else CRITICAL,
        f"{listed([member.name for member in leaderless])} has no leader, and is cut off from the others."
        if cut_off
        else "There is no leader.",
        proof,
        remedy(
            ("Bring members back, or mend the network, until a majority answers.", case.run.playbook("status")),
            *([] if cut_off else [restore_survivors(case)]),
        ),
    )
