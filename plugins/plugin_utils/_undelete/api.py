"""Many requests to the Kubernetes API at a time, each with an answer of its own."""

from __future__ import annotations

import base64
import contextlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...module_utils._errors import RemedyError, TransientError
from ...module_utils._node.api import Answer, Call
from ...module_utils._quantities import MIB
from .._base.report import Report
from .._base.retry import retrying
from .._kubernetes.api import Kube
from .._kubernetes.objects import Object
from .stored import Stored

_MOST_CALLS, _MOST_BYTES = 250, 8 * MIB
_PATIENCE = 15.0
# The API quotes what it refuses.
_QUOTED_VALUE = re.compile(r"""((?:Invalid|Duplicate|Unsupported) value): (?:"(?:[^"\\]|\\.)*"|\S*\{.*\})""")


class Reply(NamedTuple):
    status: int
    body: Object
    # An earlier attempt may have arrived.
    was_repeated: bool = False

    @property
    def is_ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def message(self) -> str:
        return str(self.body.get("message", ""))

    def reason_for(self, stored: Stored) -> str:
        """Without the object's values."""
        message = _QUOTED_VALUE.sub(r"\1", self.message)
        if stored.name.resource == "secrets":
            encoded = [one for one in (stored.content.get("data") or {}).values() if one]
            plain = [base64.b64decode(one).decode(errors="replace").strip() for one in encoded]
            for value in sorted(filter(None, [*encoded, *plain]), key=len, reverse=True):
                message = re.sub(
                    rf"(?<!\w){re.escape(value)}(?!\w)" if len(value) < 4 else re.escape(value), "***", message
                )
        return f"was refused (HTTP {self.status}): {' '.join(message.split())[:600].rstrip('.')}"


def _is_passing(reply: Reply) -> bool:
    return reply.status in (0, 429) or reply.status >= 500


class Api:
    def __init__(self, kube: Kube, report: Report) -> None:
        self._kube, self._report = kube, report

    @property
    def server(self) -> str:
        return self._kube.server

    def send(self, calls: Sequence[Call], is_early: Callable[[Reply], bool] | None = None) -> Iterator[Reply]:
        """In order. What may pass is tried again for a while, and so is a reply that `is_early`."""
        batch: list[Call] = []
        for call in calls:
            batch.append(call)
            if len(batch) >= _MOST_CALLS or sum(len(one.body) for one in batch) >= _MOST_BYTES:
                yield from self._settled(batch, is_early)
                batch = []
        yield from self._settled(batch, is_early)

    def get(self, paths: Sequence[str]) -> dict[str, Object | None]:
        """None for what does not exist."""
        paths = list(dict.fromkeys(paths))
        replies = dict(zip(paths, self.send([Call("GET", path) for path in paths]), strict=True))
        for path, reply in replies.items():
            if not reply.is_ok and reply.status != 404:
                raise RemedyError(f"The Kubernetes API refused GET {path} (HTTP {reply.status}): {reply.message[:300]}")
        return {path: reply.body if reply.is_ok else None for path, reply in replies.items()}

    def items(self, path: str) -> Iterator[Object]:
        return self._kube.items(path)

    def _settled(self, calls: Sequence[Call], is_early: Callable[[Reply], bool] | None) -> list[Reply]:
        replies: dict[int, Reply] = {}
        may_have_arrived: set[int] = set()
        waiting = list(range(len(calls)))

        def attempt() -> None:
            may_have_arrived.update(index for index, reply in replies.items() if _is_passing(reply))
            try:
                answers = self._kube.exchange([calls[index] for index in waiting]) if waiting else []
            except TransientError as error:
                answers = [(0, str(error))] * len(waiting)
            for index, answer in zip(waiting, answers, strict=True):
                replies[index] = _parsed(answer)._replace(was_repeated=index in may_have_arrived)
            waiting[:] = [one for one in waiting if _is_passing(replies[one]) or (is_early and is_early(replies[one]))]
            if waiting:
                raise TransientError(f"the Kubernetes API has not taken {len(waiting)} requests yet")

        with contextlib.suppress(TransientError):
            retrying(attempt, _PATIENCE, self._report.waiting)
        if silent := next((reply for reply in replies.values() if not reply.status), None):
            raise RemedyError(f"The Kubernetes API does not answer ({silent.message}). Run this again once it does.")
        return [replies[index] for index in range(len(calls))]


def _parsed(answer: Answer) -> Reply:
    status, text = answer
    with contextlib.suppress(ValueError):
        if isinstance(body := json.loads(text), dict):
            return Reply(status, body)
    return Reply(status, {"message": text[:300]})
