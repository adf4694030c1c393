"""Read a bbolt database, etcd's file format, a page at a time. No number in the file is trusted."""

from __future__ import annotations

import functools
import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from .._errors import RemedyError
from .._quantities import MIB, format_size

# bbolt writes in its host's byte order.
_MAGIC = struct.pack("=II", 0xED0CDAED, 2)
_META = struct.Struct("=16x8sI4xQ16xQQQ")  # magic, page size, root page, page count, transaction, checksum
_PAGE = struct.Struct("=QHHI")  # id, kind, elements, overflow pages
_BRANCH_ELEMENT = struct.Struct("=8xQ")  # child page
_LEAF_ELEMENT = struct.Struct("=4xIII")  # distance to the key, key size, value size
_BUCKET = struct.Struct("=Q8x")  # root page; 0 if a leaf follows inline
_ELEMENT_SIZE = 16
_BRANCH, _LEAF = 1, 2
_PAGE_SIZES = tuple(2**power for power in range(9, 17))
# A leaf holds a few values, and etcd advises requests of at most 10 MiB.
_MAX_LEAF = 256 * MIB

# A key, its value, and the value's offset in the file.
Row = tuple[bytes, bytes, int]


class BadDatabaseError(RemedyError):
    """The file is cut, damaged or not etcd's. The message continues a sentence that begins with the file's name."""


class _Meta(NamedTuple):
    transaction: int
    page_size: int
    root: int
    page_count: int


def is_database(head: bytes) -> bool:
    """Whether a file that begins with these 32 bytes is one."""
    return head[_PAGE.size :].startswith(_MAGIC)


class Database:
    def __init__(self, file: BinaryIO) -> None:
        self._descriptor = file.fileno()
        # An encrypted file brings its own way of reading.
        self._pread = getattr(file, "pread", functools.partial(os.pread, self._descriptor))
        self.file_size = os.fstat(self._descriptor).st_size
        meta = self._newest_meta()
        self._page_size, self._page_count, self._transaction = meta.page_size, meta.page_count, meta.transaction
        self.size = meta.page_size * meta.page_count
        if self.file_size < self.size:
            missing = format_size(self.size - self.file_size)
            raise BadDatabaseError(f"is cut short: the last {missing} of {format_size(self.size)} are missing")
        self._buckets = {name: (value, offset) for name, value, offset in self._walk(meta.root, False)}

    def rows(self, bucket: bytes, backwards: bool = False) -> Iterator[Row]:
        """A bucket's rows, in the order of their keys."""
        header, offset = self._buckets.get(bucket, (b"", 0))
        if len(header) < _BUCKET.size:
            raise BadDatabaseError(f"is a bbolt database, but not etcd's: it has no bucket named {bucket.decode()}")
        (root,) = _BUCKET.unpack_from(header)
        if root:
            return self._walk(root, backwards)
        rows = _leaf_rows(header[_BUCKET.size :], offset + _BUCKET.size)
        return reversed(rows) if backwards else iter(rows)

    def get(self, bucket: bytes, key: bytes) -> bytes | None:
        """For small buckets: it reads every row."""
        return next((value for found, value, _offset in self.rows(bucket) if found == key), None)

    def read(self, offset: int, size: int) -> bytes:
        return self._pread(size, offset)

    def may_be_overwritten(self) -> bool:
        """In a file that is in use. The pages that one commit frees are reused from the next one on."""
        return self._newest_meta().transaction > self._transaction + 1

    def _newest_meta(self) -> _Meta:
        first = self._meta_at(0)
        second = (self._meta_at(offset) for offset in ([first.page_size] if first else _PAGE_SIZES))
        if valid := [meta for meta in (first, *second) if meta]:
            return max(valid)
        if not is_database(self.read(0, _META.size)):
            raise BadDatabaseError("is not an etcd snapshot")
        raise BadDatabaseError("is cut short or damaged: its header does not match its checksum")

    def _meta_at(self, offset: int) -> _Meta | None:
        page = self.read(offset, _META.size).ljust(_META.size, b"\0")
        magic, page_size, root, page_count, transaction, checksum = _META.unpack(page)
        valid = magic == _MAGIC and page_size in _PAGE_SIZES and checksum == _fnv1a(page[_PAGE.size : -8])
        return _Meta(transaction, page_size, root, page_count) if valid else None

    def _walk(self, root: int, backwards: bool) -> Iterator[Row]:
        # No page is read twice, so pages that point at each other cannot cause a loop.
        visited, pending = bytearray(self._page_count), [root]
        while pending:
            page_id = pending.pop()
            kind, count, page = self._page(page_id, visited)
            if kind == _LEAF:
                rows = _leaf_rows(page, page_id * self._page_size)
                yield from reversed(rows) if backwards else rows
            else:
                elements = page[_PAGE.size : _PAGE.size + count * _ELEMENT_SIZE]
                children = [child for (child,) in _BRANCH_ELEMENT.iter_unpack(elements)]
                pending += children if backwards else reversed(children)

    def _page(self, page_id: int, visited: bytearray) -> tuple[int, int, bytes]:
        if page_id >= self._page_count:
            raise BadDatabaseError(f"is damaged: it refers to page {page_id}, and has only {self._page_count}")
        offset = page_id * self._page_size
        page = self.read(offset, self._page_size)
        if len(page) < self._page_size:
            raise BadDatabaseError("was cut short while it was read")
        own_id, kind, count, overflow = _PAGE.unpack_from(page)
        end, size = page_id + 1 + overflow, (1 + overflow) * self._page_size
        fits = end <= self._page_count and _PAGE.size + count * _ELEMENT_SIZE <= size <= _MAX_LEAF
        if own_id != page_id or kind not in (_BRANCH, _LEAF) or not fits or visited.find(1, page_id, end) >= 0:
            raise _damaged_at(offset)
        visited[page_id:end] = b"\1" * (1 + overflow)
        return kind, count, self.read(offset, size) if overflow else page


def _leaf_rows(page: bytes, offset: int) -> list[Row]:
    if len(page) < _PAGE.size:
        raise _damaged_at(offset)
    element = _PAGE.size
    end = element + _PAGE.unpack_from(page)[2] * _ELEMENT_SIZE
    if end > len(page):
        raise _damaged_at(offset)
    rows = []
    for distance, key_size, value_size in _LEAF_ELEMENT.iter_unpack(page[element:end]):
        # Rows follow one another without a gap, so a size that is wrong shows at the next row.
        if element + distance != end:
            raise _damaged_at(offset)
        key_start, value_start = end, end + key_size
        end = value_start + value_size
        rows.append((page[key_start:value_start], page[value_start:end], offset + value_start))
        element += _ELEMENT_SIZE
    if end > len(page):
        raise _damaged_at(offset)
    return rows


def _damaged_at(offset: int) -> BadDatabaseError:
    return BadDatabaseError(f"is damaged: the page at byte {offset} is not valid")


def _fnv1a(data: bytes) -> int:
    digest = 0xCBF29CE484222325
    for byte in data:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest
