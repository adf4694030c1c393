"""Plain-text tables and their cells."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._quantities import format_duration, format_size


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Aligned lines, or none without rows. None, which stands for not measured, shows as a dash."""
    cells = [["-" if cell is None else str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells] if rows else []


def size_cell(size: int | None) -> str | None:
    return None if size is None else format_size(size)


def duration_cell(seconds: float | None) -> str | None:
    return format_duration(seconds) if seconds else None


def format_age(seconds: float) -> str:
    """In the largest unit of which there are two."""
    units = ((86400, "day"), (3600, "hour"), (60, "minute"))
    length, noun = next((unit for unit in units if seconds >= 2 * unit[0]), (1, "second"))
    return counted(seconds / length, noun)


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def listed(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > 4:
        names = [*names[:3], f"{len(names) - 3} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
