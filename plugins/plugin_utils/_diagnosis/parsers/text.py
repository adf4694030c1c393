"""Text in a form that survives a paste.

Trackers and terminals wrap lines, lose newlines, and escape or restyle quotes. Flat text has no spaces, quotes or
backslashes at all, so each of those reads the same. Only a gap between two digits is kept, as "~".
"""

from __future__ import annotations

import html
import re
from array import array
from bisect import bisect_right
from collections import Counter
from itertools import accumulate, compress

from ..observations import Place

QUOTE_LENGTH = 300

_GAP = re.compile(r"""((?:\n[ \t]*>[> ]*|[\s"'`\\])+)""")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)\s(?=[\s>]{0,200}\d)")
_RESTYLED = {"\u201c": '"', "\u201d": '"', "\u2018": "'", "\u2019": "'", "\xa0": " ", "\u2502": "|", "\u200b": ""}
_RESTYLED |= {"\ufeff": "", "\\n": " ", "\\t": " ", "\\r": ""}
# What could not be decoded is a gap, but not in a duration's unit, where that would turn µs into seconds.
_UNDECODED = re.compile(r"\ufffd(?!s\b)")
# A row of `endpoint status` that was copied out of a spreadsheet. Flat text would lose its tabs.
_TABBED_ROW = re.compile(r"^.{0,400}B\t ?(?i:true|false)\t.*", re.MULTILINE)
_PREFIXES = [
    re.compile(expression, re.MULTILINE)
    for expression in (
        r"^ *\d+(?:\t| {2,}| (?=[a-z#]))",  # cat -n, nl
        r"^(?:[\w./-]+[:-])?\d+[:-](?!\d)",  # grep -n
        r"^\[pod/[^\]\n]+\] ",  # kubectl logs --prefix
        r"^[\w.-]+ +\| ",  # docker compose
        r"^(?:\w{3} +\d+ [\d:.]+|\d{4}-[\d:.T+Z-]+) \S+ [\w.-]+(?:\[\d+\])?: ",  # the journal
        r"^\[?\d{4}-\d\d-\d\d[T ][\d:.,+Z-]+\]?(?: std(?:out|err) [FP])? ?",  # CRI, --timestamps, CI jobs
        r'^\{"log":"|",\s?"stream":"std.*',  # Docker's JSON file
    )
]
_SECRET = re.compile(
    r"""((?:password|passwd|secret|token)\\?["']?\s?[=:]\s?\\?["']?|bearer\s|--user[= ])[^\s"',]+""", re.I
)
# Most lines have none of these, and are spared the search.
_SECRET_WORDS = ("passw", "secret", "token", "bearer", "--user", "@")
_URL_PASSWORD = re.compile(r"(?<=://)[^/\s:@]+:[^/\s@]+@")
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
_BREAK = re.compile(
    r"\n[ \t>]*(?:\n|[$#|+] |\+-|```|~~~|\{(?:code|noformat)|\S*[$#] |\[\S+@|Failed to|panic: |https?://\S+, )"
    r'|\n[ \t>]*[a-z][a-z0-9-]* +\d\.\d+\.\d+\S* +(?:True|False|Unknown) |\{\\?"level\\?":'
)
_FENCE = re.compile(r"(?:```|~~~)(?:\w{1,12}(?=\n))?|\{(?:code|noformat)(?::[^}\n]{0,40})?\}")
_LEFT_OUT_OF_SKETCH = b" \t\n\"'`\\>"
_VARYING = b"0123456789abcdef" + b"ghjklmnpqrstvwxz"
# Lines of one shape in a block.
_FLOOD = 32


def flatten(text: str) -> str:
    return _GAP.sub("", _BETWEEN_DIGITS.sub("~", text))


def pattern(expression: str) -> re.Pattern[str]:
    """A regular expression for flat text. The spaces in it are only for the reader."""
    return re.compile(expression, re.VERBOSE | re.ASCII)


def sketch(text: bytes) -> bytes:
    """A quick stand-in for flat text, to see what a block cannot hold."""
    return text.translate(None, _LEFT_OUT_OF_SKETCH)


def one_of_each_shape(block: bytes, lines: list[bytes]) -> list[bytes]:
    """A few hundred lines that have every message of a large block in them.

    Numbers, ids and generated names are made of the bytes in _VARYING. Without those, lines of one message are equal,
    while their spacing, punctuation and other letters tell most messages apart. "alarm raised" and "alarm disarmed"
    are left equal, so only a flood is cut down to one line.
    """
    shapes = block.translate(None, _VARYING).split(b"\n")
    rare = {shape for shape, count in Counter(shapes).items() if count < _FLOOD}
    kept = [*dict(zip(shapes, lines, strict=True)).values(), *compress(lines, map(rare.__contains__, shapes))]
    return list({line.translate(None, b"0123456789"): line for line in kept}.values())


def undo_restyling(text: str) -> str:
    if "&quot;" in text or "&#34;" in text:
        text = html.unescape(text)
    text = _UNDECODED.sub(" ", text)
    if "B\t" in text:
        text = _TABBED_ROW.sub(lambda row: row[0].replace("\t", ","), text)
    for fancy, plain in _RESTYLED.items():
        text = text.replace(fancy, plain)
    return text


def without_prefixes(text: str) -> str:
    """Without what a wrapper put before most of the lines. The lines keep their numbers."""
    lines = sum(bool(line.strip()) for line in text.split("\n"))
    for prefix in _PREFIXES:
        bare, times = prefix.subn("", text)
        text = bare if 2 * times > lines else text
    return text


def printable(text: str, limit: int = QUOTE_LENGTH) -> str:
    """Other people's text on one line, without credentials or terminal controls."""
    text = _UNPRINTABLE.sub(" ", text[: 4 * limit]).strip()
    if any(word in text.lower() for word in _SECRET_WORDS):
        text = _URL_PASSWORD.sub("***@", _SECRET.sub(r"\1***", text))
    return text if len(text) <= limit else text[: limit - 3] + "..."


def one_paragraph(text: str) -> str:
    """Up to a blank line, a prompt, a table's next row, a log's next entry or a tracker's markup."""
    return _BREAK.split(text, maxsplit=1)[0]


class Text:
    """A block of a file as `flat` text, with the way back to its lines."""

    def __init__(self, original: str, file: str, first_line: int = 1) -> None:
        self.original, self.file, self._first_line = original, file, first_line
        lengths = [len(line) for line in original.split("\n")]
        self._line_starts = array("q", accumulate((length + 1 for length in lengths), initial=0))
        long_lines = Counter(length for length in lengths if length >= 40)
        # A line that fills the width at which the text was wrapped may end in the middle of a number.
        widths = {width for width, times in long_lines.most_common(1) if times > 2} | {max(long_lines, default=-1)}
        wraps = {self._line_starts[index + 1] - 1 for index, length in enumerate(lengths) if length in widths}
        parts = _GAP.split(_BETWEEN_DIGITS.sub(lambda gap: "\n" if gap.start() in wraps else "~", original))
        self.flat = "".join(parts[::2])
        self._flat_starts = array("q", accumulate(map(len, parts[::2]), initial=0))
        self._original_starts = array("q", accumulate(map(len, parts), initial=0))[::2]

    def offset(self, position: int) -> int:
        """The place in the original of a place in the flat text."""
        index = min(bisect_right(self._flat_starts, position), len(self._original_starts)) - 1
        return self._original_starts[index] + position - self._flat_starts[index]

    def line(self, position: int) -> int:
        return self._first_line + bisect_right(self._line_starts, self.offset(position)) - 1

    def between(self, start: int, end: int) -> str:
        """The original text of a stretch of the flat text."""
        return self.original[self.offset(max(0, start)) : self.offset(min(end, len(self.flat)))]

    def sides_if_alone(self, start: int, end: int) -> tuple[str, str] | None:
        """The flat text left and right of a stretch of it, if its line is all that the text or a code block holds."""
        first, last = self.offset(start), self.offset(end - 1) + 1
        *above, left = _FENCE.split(self.original[max(0, first - QUOTE_LENGTH) : first])
        right, *below = _FENCE.split(self.original[last : last + QUOTE_LENGTH])
        # The fence before a block is the first, the third and so on.
        in_block = above and below and len(_FENCE.findall(self.original, 0, first)) % 2
        whole = not (above or below) and len(self.original) <= QUOTE_LENGTH
        if not (in_block or whole) or "\n" in left.lstrip() + right.rstrip():
            return None
        return flatten(left), flatten(right)

    def place(self, start: int, end: int) -> Place:
        return Place(self.file, self.line(start), printable(self.between(start, end)))
