"""Files that are read or written once, from start to end, in constant memory."""

from __future__ import annotations

import functools
import io
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, BinaryIO, cast

from ...module_utils._quantities import MIB


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(functools.partial(file.read, MIB), b"")


def passing(pieces: Iterable[bytes], take: Callable[[bytes], object]) -> Iterator[bytes]:
    for piece in pieces:
        take(piece)
        yield piece


def reader(pieces: Iterable[bytes]) -> BinaryIO:
    return io.BufferedReader(_Reader(iter(pieces)), MIB)


def writer(*takers: Callable[[bytes], object]) -> BinaryIO:
    """Each of them is given all that is written."""
    return cast(BinaryIO, _Writer(takers))


class _Reader(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = filter(None, pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


class _Writer(io.RawIOBase):
    def __init__(self, takers: Iterable[Callable[[bytes], object]]) -> None:
        self._takers, self._size = takers, 0

    def write(self, data: Any) -> int:
        for take in self._takers:
            take(data)
        self._size += len(data)
        return len(data)

    def tell(self) -> int:
        return self._size
