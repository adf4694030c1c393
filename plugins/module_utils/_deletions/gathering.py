"""All that one host knows of deletions: hold the log, freeze the history, read both, and keep what they show."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from .._errors import RemedyError
from .._quantities import MIB, format_size
from .._recovery.database import EtcdDatabase
from .._wire import repeatable
from .deletion import HISTORY, LOG, Deletion, merged
from .history import History, Rows
from .keys import CONTAINERS, Keys, Name, Scope
from .log import BadLogError, Log
from .replay import Moment, Replayed, replay
from .secured import Secured

MAX_VALUES = 256 * MIB


@dataclass(frozen=True)
class OwnMember:
    """The one that runs on this host."""

    cluster_id: str
    id: str
    data_dir: str
    wal_dir: str
    applied: int
    # The snapshot comes from it.
    is_source: bool


@dataclass(frozen=True)
class Request:
    prefixes: list[str]
    sources: list[str]
    # The fields of Scope. Without one, only the values of namespaces and CRDs are sent.
    scope: list[list[str]] | None
    # Without a scope, name every object that exists all the same.
    lists_all: bool
    # The fields of OwnMember.
    member: dict[str, Any] | None


@repeatable
def reach(member: dict[str, Any]) -> dict[str, Any]:
    """The first entry of the member's log, or 0 if it cannot be read; and whether deletions are secured here."""
    own, first = OwnMember(**member), 0
    with contextlib.suppress(BadLogError), contextlib.closing(Log(own.wal_dir, own.cluster_id, own.id)) as log:
        first = next((entry.number for entry in log.entries()), 0)
    return {"first_entry": first, "has_secured": bool(Secured(own.data_dir, own.cluster_id).files())}


def gather(snapshot: contextlib.AbstractContextManager[BinaryIO], request: Request) -> dict[str, Any]:
    own, keys = OwnMember(**request.member) if request.member else None, Keys(request.prefixes)
    scope = Scope(*request.scope) if request.scope else None
    with contextlib.ExitStack() as stack:
        log = None
        if own and LOG in request.sources:
            log = stack.enter_context(contextlib.closing(Log(own.wal_dir, own.cluster_id, own.id)))
        database = EtcdDatabase(stack.enter_context(snapshot))
        if log:
            log.hold()
        history = History(Rows.of(database), keys, scope.covers if scope else _any if request.lists_all else None)
        found = history.deletions if HISTORY in request.sources else []
        reply: dict[str, Any] = {"warnings": [], "secured_in": None, "bad_log": None}
        replayed = Replayed([], 0, 0)
        if own and log:
            now = Moment(database.applied().entry, database.revision())
            try:
                replayed = replay(log, keys, now, own.is_source, min(own.applied, now.entry))
            except BadLogError as error:
                reply["bad_log"] = str(error)
        found = merged([*found, *_beyond(found, replayed.deletions)])
        if own:
            found = _secure(found, Secured(own.data_dir, own.cluster_id), database.size, request.sources, reply)
        # One that an earlier run saw terminating may have gone since, unseen.
        terminating = {one.key for one in history.deletions if one.is_pending}
        found = merged(replace(one, is_pending=one.is_pending and one.key in terminating) for one in found)
        wanted = scope.covers if scope else _is_container
        return {
            **reply,
            "deletions": _as_json([] if reply["bad_log"] else found, wanted),
            "live": {
                **{one.key: 0 for one in found if history.exists(one.key)},
                **{key: one.create_revision for key, one in history.live.items()},
            },
            "landmark": history.landmark,
            "since": {HISTORY: history.since, LOG: replayed.since},
            "routine": max(history.routine, replayed.routine),
        }


def _any(_name: Name) -> bool:
    return True


def _is_container(name: Name) -> bool:
    return name.resource in CONTAINERS


def _beyond(in_history: Sequence[Deletion], in_log: Sequence[Deletion]) -> list[Deletion]:
    """A deletion by hand names no revision, so it would count twice."""
    newest = {one.key: one.revision for one in reversed(in_history)}
    return [one for one in in_log if one.last_revision or one.revision > newest.get(one.key, 0)]


def _secure(
    found: list[Deletion], secured: Secured, db_size: int, sources: Sequence[str], reply: dict[str, Any]
) -> list[Deletion]:
    """Returns them with those that earlier runs have secured."""
    secured.prune()
    earlier = secured.read()
    known = {(one.identity, one.fidelity) for one in earlier}
    # A busy cluster deletes pods without end, and nobody wants those back.
    worth = [one for one in found if not (one.is_controlled and one.name.resource == "pods")]
    try:
        secured.add([one for one in worth if (one.identity, one.fidelity) not in known], db_size)
        reply["secured_in"] = secured.folder if secured.files() else None
    except (RemedyError, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        reply["warnings"].append(f"The evidence was not secured ({reason}), so it expires as usual.")
    reply["warnings"] += secured.problems
    return merged([*found, *(one for one in earlier if one.source in sources)])


def _as_json(deletions: Sequence[Deletion], wanted: Callable[[Name], bool]) -> list[dict[str, Any]]:
    result, size = [], 0
    for deletion in deletions:
        result.append(deletion.as_json(wanted(deletion.name)))
        size += sum(len(value) * 3 // 4 for _revision, value in result[-1]["versions"])
        if size > MAX_VALUES:
            raise RemedyError(
                f"The deleted objects there are over the limit of {format_size(MAX_VALUES)} for one run. "
                "Name one namespace at a time."
            )
    return result
