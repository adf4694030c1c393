"""One member at a time: wait for other runs, pass the gate, and hold the lock."""

from __future__ import annotations

import contextlib
import fcntl
import os
import socket
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...module_utils._errors import (
    CorruptError,
    LockLostError,
    NoSpaceError,
    QuorumLostError,
    RemedyError,
    TransientError,
    WriteRefusedError,
)
from ...module_utils._etcd.lock import hold_through_any
from ...module_utils._etcd.operations import Operations
from ...module_utils._jobs.turn import Turn
from ...module_utils._quantities import format_duration
from .._base.libraries import require
from .._base.owners import has_ended, process_table
from .._base.retry import Deadline
from .._model.cluster import Cluster, Member
from .._routes.etcd import Etcd
from . import gate

# How long trouble that was there before us may take to pass by itself.
_TIMEOUT = 10.0
_LOCK_MARGIN = 60.0
_REFUSERS = {NoSpaceError: "NOSPACE", CorruptError: "CORRUPT", WriteRefusedError: "A setting"}


class Guard:
    def __init__(self, etcd: Etcd, purpose: str, wait_timeout: float) -> None:
        # Missing, it must fail the task now, not at the first retry with a member in work.
        require("tenacity")
        self.wait_timeout = wait_timeout
        # Work that repairs a member has a gate of its own, which that member does not close.
        self.gate: Callable[[Cluster], list[str]] = gate.obstacles
        # Set while a member may still be busy: a failed run then leaves its lock to expire.
        self.work_in_flight = False
        # For the work that can undo a setting which refuses the lock.
        self.mends_writes = False
        self._etcd = etcd
        self._report = etcd.report
        self._purpose = purpose
        self._token = uuid.uuid4().hex
        self._claim: dict[str, Any] | None = None
        self._claimed_at = 0.0
        # Whether the lock may be ours: a job takes it on the host if an alarm has ended meanwhile.
        self._must_release = False
        self._endpoint = ""
        self._seen: Cluster | None = None

    def must_wait(self, cluster: Cluster) -> bool:
        return bool(self._rival(cluster) or self.gate(cluster))

    def await_turn(self) -> Cluster:
        """Wait for another run to end, then pass the gate. Writes nothing."""
        deadline = Deadline(min(_TIMEOUT, self.wait_timeout))
        seen_busy: set[str] = set()

        def obstacles(cluster: Cluster) -> list[str]:
            self._seen, rival = cluster, self._rival(cluster)
            # Each new step of another run, and each running defrag, starts the full wait_timeout again.
            busy = {member.id for member in cluster.members if member.defragmenting} | (
                {str(rival)} if rival else set()
            )
            if busy - seen_busy:
                seen_busy.update(busy)
                deadline.extend(self.wait_timeout)
            if rival and not self._report.check_mode:
                return [_describe(rival)]
            if rival:
                self._report.warn(f"A real run would wait first: {_describe(rival)}.")
            found = self.gate(cluster)
            if gate.is_lasting(cluster, found):
                raise self._refusal(TransientError("; ".join(found)))
            return found

        return self._wait(obstacles, deadline)

    def pass_gate(self, also: Callable[[Cluster], list[str]] | None = None) -> Cluster:
        """Look again, and wait until every voter is fit and `also` finds nothing in the way."""

        def obstacles(cluster: Cluster) -> list[str]:
            self._seen = cluster
            self.keep_lock(cluster)
            found = self.gate(cluster)
            if set(found) & set(gate.corruption(cluster)):
                raise self._refusal(TransientError("; ".join(found)))
            return found or (also(cluster) if also else [])

        return self._wait(obstacles, Deadline(self.wait_timeout))

    @contextlib.contextmanager
    def exclusive(self, cluster: Cluster, member: str, seconds: float) -> Iterator[Cluster]:
        """Hold the lock for a step of that length. Yields a fresh look that has passed the gate: plan from that."""
        with contextlib.ExitStack() as stack:
            in_line = False
            while True:
                try:
                    if self.take(cluster, member, seconds):
                        break
                except (NoSpaceError, CorruptError, WriteRefusedError) as error:
                    if isinstance(error, WriteRefusedError) and not self.mends_writes:
                        raise RemedyError(
                            f"No member takes the lock: {error}. Remove or raise that with the settings playbook."
                        ) from None
                    if in_line:
                        cause = _REFUSERS[type(error)]
                        self._report.warn(f"{cause} refuses the lock, so only the gate keeps other operators apart.")
                        break
                    stack.enter_context(_turn_on_this_controller(cluster.id))
                    in_line = True
                cluster = self.await_turn()
            try:
                yield self.pass_gate()
            except RemedyError:
                if not self.work_in_flight:
                    self._release()
                raise
            self._release()

    def take(self, cluster: Cluster, member: str, seconds: float) -> bool:
        if cluster.alarmed("CORRUPT"):
            raise CorruptError("The CORRUPT alarm is active.")
        if cluster.alarmed("NOSPACE"):
            raise NoSpaceError("The NOSPACE alarm is active.")
        if cluster.lock and _is_abandoned(cluster.lock):
            self._report.progress(f"taking over the lock of a run that has ended ({cluster.lock.get('holder')})")
        claim = self._new_claim(member, seconds)
        self._endpoint = cluster.serving[0].endpoint
        if not self._hold(cluster, claim, self._replaceable(cluster)):
            return False
        self._claim, self._claimed_at, self._must_release = claim, time.monotonic(), True
        return True

    def next_claim(self, member: str, seconds: float) -> dict[str, Any] | None:
        """The claim for the next step, for an operation that writes it just before it acts."""
        if self._claim:
            self._claim, self._claimed_at = self._new_claim(member, seconds), time.monotonic()
        return self._claim

    def turn_to_stop(self, cluster: Cluster, member: Member, seconds: float) -> Turn:
        """What the host must find true just before it stops this member."""
        peers = {peer.name: peer.endpoint for peer in cluster.serving if peer.id != member.id}
        self._endpoint, self._must_release = next(iter(peers.values()), member.endpoint), True
        claim = self.next_claim(member.name, seconds) or self._new_claim(member.name, seconds)
        replaces = [self._token] if self._claim else self._replaceable(cluster)
        return {"peers": peers, "lock": {"endpoint": self._endpoint, "claim": claim, "replaces": replaces}}

    def renew(self, cluster: Cluster, member: str, seconds: float) -> None:
        """Check that the lock is still ours, and size it to the next step."""
        claim = self.next_claim(member, seconds)
        with contextlib.suppress(NoSpaceError, CorruptError, WriteRefusedError):
            if claim and not self._hold(cluster, claim, [self._token]):
                raise LockLostError

    def pause(self, cluster: Cluster, seconds: float) -> None:
        """Let clients and caches recover before the next member."""
        if seconds:
            self.renew(cluster, "", seconds)
            self._report.progress(f"pausing {format_duration(seconds)} to let the cluster settle")
            time.sleep(seconds)

    def _hold(self, cluster: Cluster, claim: dict[str, Any], replaces: list[str | None]) -> bool:
        endpoints = [member.endpoint for member in cluster.serving]
        return hold_through_any(endpoints, lambda url: self._etcd.call(Operations.hold_lock, url, claim, replaces))

    def _new_claim(self, member: str, seconds: float) -> dict[str, Any]:
        return {
            "token": self._token,
            "holder": f"{os.environ.get('USER') or os.getuid()}@{socket.gethostname()}",
            "purpose": self._purpose,
            "member": member,
            "ttl": seconds + _LOCK_MARGIN,
            "pid": os.getpid(),
            "process_table": process_table(),
        }

    def keep_lock(self, cluster: Cluster) -> None:
        if cluster.serving:
            self._endpoint = cluster.serving[0].endpoint
            if self._claim and time.monotonic() - self._claimed_at > self._claim["ttl"] - _LOCK_MARGIN / 2:
                self.renew(cluster, self._claim["member"], self._claim["ttl"] - _LOCK_MARGIN)

    def _rival(self, cluster: Cluster) -> dict[str, Any] | None:
        """Another run's lock. Under CORRUPT a lease cannot expire, and its holder's gate is closed anyway."""
        lock = cluster.lock
        is_void = not lock or lock.get("token") == self._token or cluster.alarmed("CORRUPT") or _is_abandoned(lock)
        return None if is_void else lock

    def _replaceable(self, cluster: Cluster) -> list[str | None]:
        """The tokens that this run may overwrite. None stands for a free lock."""
        void = [cluster.lock.get("token", "")] if cluster.lock and not self._rival(cluster) else []
        return [None, self._token, *void]

    def _release(self) -> None:
        if self._must_release:
            try:
                self._etcd.call(Operations.release_lock, endpoint=self._endpoint, token=self._token)
            except RemedyError as error:
                self._report.warn(f"The lock was not released, and will expire by itself: {error}")
            self._claim, self._must_release = None, False

    def _wait(self, obstacles: Callable[[Cluster], list[str]], deadline: Deadline) -> Cluster:
        try:
            return self._etcd.wait_until(obstacles, deadline)
        except TransientError as error:
            raise self._refusal(error) from None

    def _refusal(self, error: TransientError) -> RemedyError:
        cause = str(error)
        if isinstance(error, QuorumLostError):
            return RemedyError(f"{cause}. Bring the members back; if they are gone for good, {gate.RESTORE}.")
        if self._seen is None:
            return RemedyError(f"{cause}. Check the endpoints, and that etcd is running.")
        locked = self._rival(self._seen) and not self._report.check_mode
        advice = "Let that run end, or raise wait_timeout." if locked else gate.way_out(self._seen)
        return RemedyError(f"It is not safe to go on with {self._purpose}: {cause.rstrip('.')}. {advice}")


def _describe(claim: dict[str, Any]) -> str:
    work = " of ".join(str(claim[key]) for key in ("purpose", "member") if claim.get(key))
    return f"the lock is held by {claim.get('holder', 'an unknown holder')}" + (f" for {work}" if work else "")


def _is_abandoned(claim: dict[str, Any]) -> bool:
    """Whether the holder provably ran here and has ended. Its member may still be busy; the gate sees to that."""
    is_from_here = bool(claim.get("process_table")) and claim["process_table"] == process_table()
    return is_from_here and has_ended(claim["pid"])


@contextlib.contextmanager
def _turn_on_this_controller(cluster_id: str) -> Iterator[None]:
    """Keeps this user's runs, and the forks of one play, apart while etcd cannot."""
    path = Path("~/.ansible/tmp").expanduser() / f"remedy-etcd-{cluster_id}.lock"
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(path.open("w")), fcntl.LOCK_EX)
        yield
