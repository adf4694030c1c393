"""Report files on the controller. The newest keeps its name, and earlier ones stay beside it."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2

from ...module_utils._errors import RemedyError
from ...module_utils._files import write_atomically
from ...module_utils._quantities import format_size

_STAMP = re.compile(r"\.\d{8}T\d{6}\.\d{6}Z")


def paths_in(folder: str, role: str, cluster: str) -> list[str]:
    """A role's page and its JSON. None without a folder."""
    stem = re.sub(r"[^\w.-]", "_", f"{role}-{cluster}")
    return [f"{folder}/{stem}.{suffix}" for suffix in ("html", "json")] if folder else []


def destinations(paths: list[str], inputs: list[str], keep: int) -> list[str]:
    """Checked before the work, which can be long."""
    if keep < 0:
        raise RemedyError(f"report_keep: {keep} is below 0. Give the number of earlier reports to keep.")
    for path in paths:
        if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
            raise RemedyError(f"report: {path!r} is not a file. Name one, such as {os.path.join(path, 'etcd.html')}.")
        if os.path.realpath(path) in map(os.path.realpath, inputs):
            raise RemedyError(f"report: {path} is also in paths, and would be overwritten. Choose another name.")
    return [os.path.abspath(path) for path in paths]


def write(report: Mapping[str, Any], page: Callable[[], str], paths: list[str], keep: int) -> list[str]:
    # A page and its JSON are set aside under one time.
    written = max((os.path.getmtime(path) for path in paths if os.path.exists(path)), default=0)
    for path in paths:
        text = json.dumps(report, indent=2) + "\n" if path.lower().endswith(".json") else page()
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            _set_aside(path, datetime.fromtimestamp(written, UTC), keep)
            write_atomically(path, text.encode(errors="replace"))
        except OSError as error:
            raise RemedyError(f"report: {path} cannot be written ({error.strerror}). Choose another place.") from None
    return paths


def render(template: Path, filters: Mapping[str, Callable[..., Any]], /, **values: Any) -> str:
    """One page with no script and nothing to fetch. The template extends report.html.j2."""
    loader = jinja2.FileSystemLoader([template.parent, Path(__file__).parent])
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"size": format_size, **filters}
    return environment.get_template(template.name).render(**values)


def _set_aside(path: str, written: datetime, keep: int) -> None:
    """As a copy under the time at which it was written, so that its own name is never without a report."""
    stem, suffix = os.path.splitext(path)
    with contextlib.suppress(FileNotFoundError):
        if keep:
            write_atomically(f"{stem}.{written:%Y%m%dT%H%M%S.%f}Z{suffix}", Path(path).read_bytes())
    named = glob.glob(f"{glob.escape(stem)}.*{glob.escape(suffix)}")
    earlier = sorted(one for one in named if _STAMP.fullmatch(one[len(stem) : len(one) - len(suffix)]))
    for old in earlier[: max(0, len(earlier) - keep)]:
        with contextlib.suppress(FileNotFoundError):
            os.remove(old)
