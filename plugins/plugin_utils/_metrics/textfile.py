"""One cluster's Prometheus textfile. A run replaces what it measured and keeps the rest."""

from __future__ import annotations

import contextlib
import fcntl
import os
import types
from collections.abc import Mapping
from urllib.parse import quote

from ...module_utils._errors import RemedyError
from ...module_utils._files import write_atomically
from .._base.libraries import require

FORMAT = 1
_PREFIX = "remedy_etcd_"
_HELP = {
    "textfile_format": "The version of this file's metrics.",
    "last_run_timestamp_seconds": "When the playbook last ended.",
    "last_run_success": "1 if that run did what it was asked to do.",
    "findings": "The findings of the last diagnosis.",
    "last_backup_timestamp_seconds": "When the newest whole backup was taken, or 0 if there is none.",
    "last_rehearsal_timestamp_seconds": "When the newest rehearsed backup was taken, or 0 if there is none.",
    "history_lost": "1 if the last backup found that the cluster has lost its history.",
    "certificate_expiry_timestamp_seconds": "When the first certificate that etcd depends on expires.",
}

# A metric's name without the prefix, and its labels other than `cluster`.
Series = tuple[str, tuple[tuple[str, str], ...]]


def series(name: str, **labels: str) -> Series:
    return name, tuple(sorted(labels.items()))


def require_writable(folder: str) -> None:
    require("prometheus_client")
    path = os.path.expanduser(folder)
    if not (os.path.isdir(path) and os.access(path, os.W_OK | os.X_OK)):
        raise RemedyError(
            f"remedy_metrics_dir: {folder} is not a folder that this user can write to on the controller, so nothing "
            "was done. Create it, or choose another."
        )


def update(folder: str, cluster: str, measured: Mapping[Series, float]) -> None:
    folder = os.path.expanduser(folder)
    path = os.path.join(folder, f"{_PREFIX}{quote(cluster, safe='')}.prom")
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            values = {**_read(path), series("textfile_format"): FORMAT, **measured}
            write_atomically(path, _exposition(cluster, values), mode=0o644)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise RemedyError(f"The metrics cannot be written to {path}: {error.strerror}.") from None


def _read(path: str) -> dict[Series, float]:
    """A damaged file is replaced, since the exporter cannot read it either."""
    parse = require("prometheus_client.parser").text_string_to_metric_families
    with contextlib.suppress(FileNotFoundError, ValueError), open(path, encoding="utf-8") as file:
        return {
            series(name.removeprefix(_PREFIX), **{key: labels[key] for key in labels.keys() - {"cluster"}}): value
            for family in parse(file.read())
            for name, labels, value, *_rest in family.samples
        }
    return {}


def _exposition(cluster: str, values: Mapping[Series, float]) -> bytes:
    prometheus = require("prometheus_client")
    families = {name: prometheus.Metric(_PREFIX + name, text, "gauge") for name, text in _HELP.items()}
    for (name, labels), value in sorted(values.items()):
        if name in families:
            families[name].add_sample(_PREFIX + name, {"cluster": cluster, **dict(labels)}, value)
    measured = [family for family in families.values() if family.samples]
    return bytes(prometheus.generate_latest(types.SimpleNamespace(collect=lambda: measured)))
