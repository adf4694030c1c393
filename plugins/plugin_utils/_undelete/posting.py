"""Send objects to the API, for real or as a dry run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from .api import Api, Reply
from .item import Item
from .preparing import without_addresses
from .stored import Stored


def post(
    api: Api, bodies: Sequence[tuple[Item, Stored]], query: str, is_early: Callable[[Reply], bool] | None = None
) -> Iterator[tuple[Item, Stored, Reply]]:
    """A Service keeps its addresses if they are free, and is otherwise sent again without them."""
    while bodies:
        again = []
        replies = api.send([body.creation(query) for _item, body in bodies], is_early)
        for (item, body), reply in zip(bodies, replies, strict=True):
            is_invalid_service = item.name.resource == "services" and reply.status == 422
            if is_invalid_service and (note := without_addresses(body, reply.message)):
                item.notes.append(note)
                again.append((item, body))
            else:
                yield item, body, reply
        bodies = again
