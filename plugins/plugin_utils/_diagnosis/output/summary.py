"""The diagnosis for a terminal: the verdict, its cause, and the next command last. The report has all the rest."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import Any

from ..._base.tables import counted, format_age
from ..._model.faults import dotted, first_release_without, parse_version
from ..findings import INFO, Evidence
from ..parsers.text import printable
from ..verdict import first_sentence

WIDTH = 110
_EVIDENCE_SHOWN = 2
_OTHERS_SHOWN = 3
_ADVICE_LINES = 6

Report = Mapping[str, Any]


def source_of(item: Evidence) -> str:
    place = ":".join(str(part) for part in (item["file"], item["line"]) if part)
    return printable(", ".join(filter(None, [place, item["member"], item["metric"]])), 600)


def figure_of(item: Evidence) -> str:
    if item["value"] is None:
        return ""
    limit = "" if item["threshold"] is None else f" (limit {item['threshold']:g})"
    return f"{item['value']:.4g} {item['unit']}{limit}".replace(" %", "%")


def summary(report: Report) -> list[str]:
    return [*_wrapped(verdict_line(report)), *grounds(report), *(f"Next: {step}" for step in next_steps(report))]


def verdict_line(report: Report) -> str:
    return printable(f"{report['verdict'].upper()}: {report['headline']}", 2000)


def grounds(report: Report) -> list[str]:
    pressing = [finding for finding in report["findings"] if finding["severity"] != INFO]
    told = [one for one in pressing if one is pressing[0] or first_sentence(one["summary"]) in report["headline"]]
    lines, others = _cause(told, report["headline"]) if told else [], [one for one in pressing if one not in told]
    for finding in others[:_OTHERS_SHOWN]:
        relation = f"a symptom of {finding['caused_by'][0]}" if finding["caused_by"] else finding["severity"]
        lines.append(_one_line(f"Also: {finding['id']} ({relation}). {first_sentence(finding['summary'])}"))
    if rest := [finding["id"] for finding in others[_OTHERS_SHOWN:]]:
        lines.append(_one_line(f"And: {', '.join(rest)}."))
    if report["verdict"] == "unknown":
        lines += [
            _one_line(f"  - {counted(one['count'], 'time')}: {one['text']}") for one in report["errors"][:_OTHERS_SHOWN]
        ]
        lines += [line for text in report["unknown"][:2] for line in _wrapped(f"Not judged: {text}")[:2]]
    elif topics := [text.partition(": ")[0].removesuffix(".") for text in report["unknown"]]:
        lines.append(textwrap.shorten(f"Not judged: {printable('. '.join(topics), 2000)}.", WIDTH, placeholder=" ..."))
    if report["last_backup"]:
        lines.append(backup_line(report["last_backup"]))
    return lines


def next_steps(report: Report) -> list[str]:
    """At most one, with its command on a line of its own."""
    if not (step := report["next"]):
        return []
    advice = _wrapped(step["advice"], WIDTH - len("Next: "))
    if len(advice) > _ADVICE_LINES:
        advice = [*advice[: _ADVICE_LINES - 1], "  ... The report has the rest."]
    return ["\n".join(filter(None, [*advice, step["command"]]))]


def backup_line(backup: Report) -> str:
    rehearsed = "rehearsed" if backup["rehearsed"] else "not rehearsed"
    return f"The last backup is {format_age(backup['age'])} old, and was {rehearsed}: {printable(backup['path'])}"


def fault_lines(report: Report) -> list[str]:
    by_version: dict[str, list[dict[str, str]]] = {}
    for fault in report.get("known_faults", []):
        by_version.setdefault(fault["version"], []).append(fault)
    return [
        f"etcd {version} has {counted(len(found), 'known fault')}, all fixed by"
        f" {dotted(first_release_without(parse_version(version)))}. The gravest: {found[0]['effect']}."
        for version, found in by_version.items()
    ]


def _cause(told: list[Report], headline: str) -> list[str]:
    """The findings that the headline tells of, without the sentences that it has already."""
    finding = told[0]
    rest = [
        one["summary"].removeprefix(first_sentence(one["summary"])) for one in told if one["summary"] not in headline
    ]
    lines = _wrapped(f"Cause: {', and '.join(one['id'] for one in told)}. {' '.join(rest)}")[:4]
    quotes = dict.fromkeys(_quoted(item) for item in finding["evidence"] if item["text"].rstrip(".") not in headline)
    return lines + [_one_line(f"  - {text}", 2 * WIDTH) for text in list(quotes)[:_EVIDENCE_SHOWN]]


def _quoted(item: Evidence) -> str:
    return ": ".join(filter(None, [source_of(item).rpartition("/")[2], figure_of(item), printable(item["text"])]))


def _one_line(text: str, width: int = WIDTH) -> str:
    indent = " " * (len(text) - len(text.lstrip()))
    return indent + printable(text, width)


def _wrapped(text: str, width: int = WIDTH) -> list[str]:
    options = {"subsequent_indent": "  ", "break_on_hyphens": False, "break_long_words": False}
    return textwrap.wrap(printable(text, 2000), width, **options)  # type: ignore[arg-type]
