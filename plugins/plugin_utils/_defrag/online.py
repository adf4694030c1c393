"""Defragment one running member. The request is sent once, whatever becomes of its reply."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from ...module_utils._detour.calls import DetourError
from ...module_utils._errors import DiskFullError, RemedyError, ReplyLostError, TransientError
from ...module_utils._etcd.operations import Operations
from .._base.retry import retrying
from .._members.gate import member_obstacle
from .._members.guard import Guard
from .._model.cluster import Cluster, Member
from .._routes.etcd import Etcd

# How long a member that serves reads again may take to show that it did defragment.
_EVIDENCE_TIMEOUT = 10.0
# How long systemd or kubelet may take to start a member that died.
_RESTART_TIMEOUT = 60.0


class Online:
    name = "online"
    freezes_member = True
    stalls_clients = True

    def __init__(self, etcd: Etcd, guard: Guard) -> None:
        self._etcd = etcd
        self._guard = guard
        self._report = etcd.report

    def select(self, cluster: Cluster, due: list[Member]) -> list[Member]:
        return due

    def check(self, cluster: Cluster, member: Member, timeout: float) -> None:
        """The gate is all that an online defrag needs."""

    def defragment(self, cluster: Cluster, member: Member, timeout: float) -> tuple[Cluster, float]:
        claim = self._guard.next_claim(member.name, timeout)
        return self._send_once(
            member, lambda: self._etcd.route.call(Operations.defragment, member.endpoint, member.id, timeout, claim)
        )

    def _send_once(self, member: Member, send: Callable[[], dict[str, Any]]) -> tuple[Cluster, float]:
        started = time.monotonic()
        try:
            reply = retrying(send, min(self._guard.wait_timeout, 30), self._report.waiting, repeatable=False)
        except ReplyLostError as lost:
            self._report.changed = True
            self._wait_out(member, str(lost))
            return self._await_return(member), time.monotonic() - started
        except RemedyError as error:
            full = isinstance(error, DiskFullError)
            advice = "Free some space on its disk" if full else "Check its log"
            kind = DetourError if isinstance(error, DetourError) else RemedyError
            raise kind(f"The defrag of {member.name} failed: {error}. {advice}, then run this again.") from error
        self._report.changed = True
        return self._await_return(member), reply["seconds"]

    def _await_return(self, member: Member) -> Cluster:
        """Only this member counts here: trouble on another does not make its defrag a failure."""

        def unfit(cluster: Cluster) -> list[str]:
            self._guard.keep_lock(cluster)
            obstacle = member_obstacle(cluster, cluster.member(member.id))
            return [obstacle] if obstacle else []

        try:
            return self._etcd.wait_until(unfit, self._guard.wait_timeout)
        except TransientError as error:
            raise RemedyError(
                f"{member.name} did not come back after its defrag: {error}. Check its log, then run this again."
            ) from None

    def _wait_out(self, member: Member, cause: str) -> None:
        seen_alive = time.monotonic()
        is_stopped = False

        def busy(cluster: Cluster) -> list[str]:
            nonlocal seen_alive, is_stopped
            self._guard.keep_lock(cluster)
            now = cluster.member(member.id)
            is_stopped = now.is_stopped
            if not is_stopped:
                seen_alive = time.monotonic()
            elif time.monotonic() - seen_alive > _RESTART_TIMEOUT:
                raise _died(member)
            return [] if now.serves_reads and not now.defragmenting else [f"{member.name} does not serve reads yet"]

        def unchanged(cluster: Cluster) -> list[str]:
            now = cluster.member(member.id)
            done = 0 < now.db_size < member.db_size or (now.defrag_count or 0) > (member.defrag_count or 0)
            return [] if done else [f"{member.name} shows no sign of the defrag"]

        self._report.progress(f"no reply from {member.name} ({cause}); its defrag may still be running")
        self._guard.work_in_flight = True
        try:
            self._etcd.wait_until(busy, self._guard.wait_timeout)
        except TransientError as error:
            if is_stopped:
                raise _died(member) from None
            raise RemedyError(
                f"The defrag of {member.name} got no reply ({cause}), and after waiting: {error}. "
                "It may still be running, so it was not sent again and no other member was touched. "
                f"While its process lives, do not restart {member.name}; run this again once it answers."
            ) from None
        try:
            self._etcd.wait_until(unchanged, min(_EVIDENCE_TIMEOUT, self._guard.wait_timeout))
        except TransientError:
            raise RemedyError(
                f"The defrag of {member.name} got no reply ({cause}). It answers again but shows no sign of the "
                "defrag, as after a crash and a restart. Check its log, then run this again."
            ) from None
        self._guard.work_in_flight = False
        self._report.warn(f"The reply to the defrag of {member.name} was lost ({cause}), but the defrag finished.")


def _died(member: Member) -> RemedyError:
    return RemedyError(
        f"{member.name} stopped during its defrag: nothing listens at {member.endpoint}. No other member was touched. "
        f"Find the cause in its log and start {member.name}, then run this again. If it does not start, "
        "the rejoin playbook replaces it."
    )
