"""What an entry of etcd's log asks for. The log does not say whether it succeeded. Pure."""

from __future__ import annotations

from typing import NamedTuple

from .._protobuf import fields, pairs

# Fields of InternalRaftRequest, of an operation in a transaction, and of a transaction.
_PUT, _DELETE, _TRANSACTION, _REVOKE, _ALARM = 4, 5, 6, 9, 10
_PUTS, _DELETES, _NESTS = 2, 3, 4
_COMPARE, _SUCCESS, _FAILURE = 1, 2, 3
# Of a comparison.
_RESULT, _TARGET, _KEY, _MOD_REVISION, _RANGE_END = 1, 2, 3, 6, 64
_EQUAL, _MOD = 0, 2
_ACTIVATE, _DEACTIVATE = 1, 2


class Change(NamedTuple):
    key: bytes
    # None for a deletion.
    value: bytes | None
    range_end: bytes = b""
    # A put with a lease, or one that keeps the old value. Either fails if that is gone.
    may_fail: bool = False

    def covers(self, key: bytes) -> bool:
        return self.key <= key and (key < self.range_end or self.range_end == b"\0" or key == self.key)


class Alarm(NamedTuple):
    member: int
    kind: int
    is_raised: bool


class Request(NamedTuple):
    changes: list[Change]
    # Kubernetes' one kind of write: change one key, if it still has this revision. 0 stands for absent.
    if_revision: int | None = None
    # It has another condition, or it revokes a lease, which may have keys.
    is_unclear: bool = False
    alarm: Alarm | None = None


def parse(data: bytes) -> Request | None:
    """None for what changes no key, and for the old requests of etcd 2."""
    try:
        strings = fields(data)[1]
        if _TRANSACTION in strings:
            return _transaction(strings[_TRANSACTION])
        if _REVOKE in strings:
            return Request([], is_unclear=True)
        if _ALARM in strings:
            numbers = fields(strings[_ALARM])[0]
            alarm = Alarm(numbers.get(2, 0), numbers.get(3, 0), numbers.get(1) == _ACTIVATE)
            return Request([], alarm=alarm) if numbers.get(1) in (_ACTIVATE, _DEACTIVATE) else None
        # Those of etcd 2 have a method in field 2, and use the same numbers for other things.
        if 2 in strings:
            return None
        if _PUT in strings:
            return Request([_put(strings[_PUT])])
        return Request([_delete(strings[_DELETE])]) if _DELETE in strings else None
    except (ValueError, TypeError, KeyError, RecursionError):
        return None


def _transaction(message: bytes) -> Request | None:
    compares: list[bytes] = []
    branches: dict[int, list[Change]] = {_SUCCESS: [], _FAILURE: []}
    is_nested = False
    for field, part in pairs(message):
        if field == _COMPARE:
            compares.append(part)
            continue
        for kind, operation in pairs(part):
            if kind == _NESTS:
                is_nested, nested = True, _transaction(operation)
                branches[field] += nested.changes if nested else []
            elif kind in (_PUTS, _DELETES):
                branches[field].append(_put(operation) if kind == _PUTS else _delete(operation))
    success, failure = branches[_SUCCESS], branches[_FAILURE]
    if not success and not failure:
        return None
    if not compares and not is_nested:
        return Request(success)
    if len(compares) == len(success) == 1 and not (failure or is_nested or success[0].range_end):
        numbers, strings = fields(compares[0])
        on_revision = numbers.get(_RESULT, _EQUAL) == _EQUAL and numbers.get(_TARGET) == _MOD
        if on_revision and strings.get(_KEY) == success[0].key and not strings.get(_RANGE_END):
            return Request(success, numbers.get(_MOD_REVISION, 0))
    return Request(success + failure, is_unclear=True)


def _put(message: bytes) -> Change:
    numbers, strings = fields(message)
    return Change(
        strings.get(1, b""), strings.get(2, b""), b"", bool(numbers.get(3) or numbers.get(5) or numbers.get(6))
    )


def _delete(message: bytes) -> Change:
    strings = fields(message)[1]
    return Change(strings.get(1, b""), None, strings.get(2, b""))
