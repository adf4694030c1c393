"""Files, folders and archives as streams of clean text. Nothing is unpacked to disk."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import Any, Protocol

from ....module_utils._errors import RemedyError
from ....module_utils._quantities import GIB, MIB, format_size
from ..._base.libraries import require
from ..observations import Source

BLOCK_SIZE = 4 * MIB
MAX_FILES = 200_000
MAX_BYTES = 64 * GIB
MAX_NESTING = 4
MAX_INNER_ZIP = 64 * MIB

_HEAD = 8192
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, RuntimeError)
_COLOUR = re.compile(r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\n]{0,256}\x07|\(B)")
_CONTROL = re.compile(r"[\x01-\x06\x0e-\x1a\x1c-\x1f]")


class Stream(Protocol):
    def read(self, size: int, /) -> bytes: ...


class _Peeked:
    """A stream whose first bytes can be looked at and are still read."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.head = self._unread = stream.read(_HEAD)

    def read(self, size: int) -> bytes:
        if not self._unread:
            return self._stream.read(size)
        start, self._unread = self._unread[:size], self._unread[size:]
        return start + self._stream.read(size - len(start))


class Walk:
    """Calls `read` with each text file and its blocks, and lists every file met in `sources`."""

    def __init__(self, read: Callable[[Source, Iterator[str]], None], sources: list[Source]) -> None:
        self._read, self._sources = read, sources
        self._bytes = 0
        self._seen: set[str] = set()

    def path(self, path: str, named: bool = True) -> None:
        real = os.path.realpath(path)
        if real in self._seen:
            return
        self._seen.add(real)
        try:
            if os.path.isdir(path):
                self._folder(path, named)
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    self.stream(Source(path, named=named), file)
            else:
                self._add(Source(path, problem="is not a regular file", named=named))
        except OSError as error:
            self._add(Source(path, problem=f"cannot be read ({error.strerror})"))

    def stream(self, source: Source, raw: Stream, depth: int = 0) -> None:
        try:
            stream = _Peeked(raw)
            unpack = next((opener for magic, opener in _DECOMPRESSORS.items() if stream.head.startswith(magic)), None)
            is_tar, is_zip = stream.head[257:262] == b"ustar", stream.head.startswith(b"PK\x03\x04")
            if not (unpack or is_tar or is_zip):
                self._text(source, stream)
            elif depth >= MAX_NESTING:
                self._add(Source(source.name, problem=f"is packed more than {MAX_NESTING} layers deep"))
            elif unpack:
                self.stream(source, _UpToDamage(unpack(stream), source.name, self._add), depth + 1)
            elif is_tar:
                self._tar(source, stream, depth + 1)
            else:
                self._zip(source, stream, depth)
        except _DAMAGE as error:
            self._add(_damaged(source.name, error))

    def _folder(self, path: str, named: bool) -> None:
        entries = sorted(os.scandir(path), key=lambda entry: entry.name)
        if named and not entries:
            self._add(Source(path, problem="is an empty folder"))
        for entry in entries:
            # A link to a folder can lead anywhere, such as out of an unpacked archive to /.
            if not (entry.is_symlink() and entry.is_dir()):
                self.path(entry.path, named=False)

    def _tar(self, source: Source, stream: Any, depth: int) -> None:
        known = len(self._sources)
        with tarfile.open(fileobj=stream, mode="r|", bufsize=65536) as archive:
            for number, entry in enumerate(archive):
                self._check(source.name, entry.size, number)
                if entry.isfile() and (file := archive.extractfile(entry)):
                    self.stream(Source(f"{source.name}/{entry.name.removeprefix('./')}", named=False), file, depth)
        if len(self._sources) == known:
            self._add(Source(source.name, problem="is an archive with no files"))

    def _zip(self, source: Source, stream: Stream, depth: int) -> None:
        # A zip file's index is at its end, so one inside another archive has to be held in memory.
        inner = stream.read(MAX_INNER_ZIP + 1) if depth else b""
        if len(inner) > MAX_INNER_ZIP:
            self._add(Source(source.name, problem=f"is a zip file over {format_size(MAX_INNER_ZIP)} in an archive"))
            return
        with zipfile.ZipFile(io.BytesIO(inner) if depth else source.name) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            self._check(source.name, sum(entry.file_size for entry in entries), len(entries))
            for entry in entries:
                with archive.open(entry) as file:
                    self.stream(Source(f"{source.name}/{entry.filename}", named=False), file, depth + 1)

    def _text(self, source: Source, stream: Stream) -> None:
        self._add(source)
        texts = require("webencodings").iter_decode(self._chunks(source.name, stream), "utf-8")[0]
        first = next(texts, "")
        # A crash leaves runs of NUL in a log, so those count only if there is nothing else.
        start = first[:_HEAD].replace("\0", "")
        if 20 * len(_CONTROL.findall(start)) > len(start) or (first and not start):
            source.problem = "is binary, not text"
        elif not start.strip() and len(first) < _HEAD:
            source.problem = "is empty"
        else:
            self._read(source, _blocks(chain([first], texts)))

    def _chunks(self, name: str, stream: Stream) -> Iterator[bytes]:
        while chunk := stream.read(BLOCK_SIZE):
            self._bytes += len(chunk)
            self._check(name, 0, 0)
            yield chunk

    def _add(self, source: Source) -> None:
        self._check(source.name, 0, len(self._sources))
        self._sources.append(source)

    def _check(self, name: str, more_bytes: int, files: int) -> None:
        if self._bytes + more_bytes > MAX_BYTES or files >= MAX_FILES:
            raise RemedyError(
                f"paths: {name} takes the input past the limit of {MAX_FILES:,} files or {format_size(MAX_BYTES)} "
                "unpacked. Give only the files or folders that concern etcd and the control plane."
            )


class _UpToDamage:
    """Gives all that a cut-off compressed file holds, where one large read would lose its last block."""

    def __init__(self, stream: io.BufferedIOBase, name: str, report: Callable[[Source], None]) -> None:
        self._stream: io.BufferedIOBase | None = stream
        self._name, self._report = name, report

    def read(self, size: int) -> bytes:
        parts = []
        try:
            while self._stream and size and (part := self._stream.read1(size)):
                parts.append(part)
                size -= len(part)
        except _DAMAGE as error:
            self._stream = None
            self._report(_damaged(self._name, error))
        return b"".join(parts)


def _blocks(texts: Iterator[str]) -> Iterator[str]:
    """With plain line ends and no colour or NUL, cut between lines."""
    rest = ""
    for text, following in pairwise(chain(texts, [""])):
        end = (text.rfind("\n") + 1 if following else 0) or len(text)
        block, rest = (rest + text[:end]).replace("\0", ""), text[end:]
        if "\r" in block:
            block = block.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        yield _COLOUR.sub("", block) if "\x1b" in block else block


def _damaged(name: str, error: Exception) -> Source:
    return Source(name, problem=f"is damaged or cut off, and was read only up to there ({error})")
