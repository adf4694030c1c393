"""CRC-32C, which guards etcd's log. The standard library has only the other CRC-32."""

from __future__ import annotations

import functools

_ALL_SET = 0xFFFFFFFF
# x^209 + x^144 + x^54 + x^39 + x^14 + 1 is a multiple of the CRC's polynomial, and so is each square of it. A block can
# therefore be dropped, once it is XORed into the blocks that lie this many further on.
_DISTANCES = (65, 155, 170, 195, 209)
_BLOCK_SIZES = (1024, 32, 1)


def crc32c(data: bytes, previous: int = 0) -> int:
    register = previous ^ _ALL_SET
    for size in _BLOCK_SIZES:
        if len(data) > 2 * _DISTANCES[-1] * size:
            data, register = _folded(data, register, size), 0
    table = _table()
    for byte in data:
        register = table[(register ^ byte) & 0xFF] ^ register >> 8
    return register ^ _ALL_SET


def _folded(data: bytes, register: int, size: int) -> bytes:
    """A shorter text with the same remainder. Python XORs large numbers a hundred times as fast as it loops."""
    start = (int.from_bytes(data[:4], "little") ^ register).to_bytes(4, "little")
    data = b"".join([bytes(-len(data) % size), start, memoryview(data)[4:]])
    blocks = [int.from_bytes(data[offset : offset + size], "little") for offset in range(0, len(data), size)]
    dropped = len(blocks) - _DISTANCES[-1]
    for index in range(dropped):
        block = blocks[index]
        for distance in _DISTANCES:
            blocks[index + distance] ^= block
    return b"".join(block.to_bytes(size, "little") for block in blocks[dropped:])


@functools.cache
def _table() -> list[int]:
    table = list(range(256))
    for _bit in range(8):
        table = [value >> 1 ^ (0x82F63B78 if value & 1 else 0) for value in table]
    return table
