"""Replace a component's file, see it come back, or else put the old file back, whatever happens to the connection."""

from __future__ import annotations

import contextlib
import glob
import http.client
import os
import re
import signal
import socket
import ssl
import time
from typing import Any

from .._errors import RemedyError
from .._files import read_exact, write_atomically
from .._host.processes import Process, find_processes, read_text
from .._host.survey import MANIFESTS, kubernetes_files
from .._jobs import journal
from .._jobs.runner import detached, host_lock
from .._polling import attempts
from .._wire import repeatable
from .kubernetes import watched_folders

_STEADY_WITH_PROBE, _STEADY_WITHOUT = 3.0, 10.0
_CRASHES = 3
_JOURNAL = "component"
_RESTORE_TIMEOUT = 120.0


@repeatable
def read(path: str) -> dict[str, Any]:
    """The file's text, and what on this host runs from it."""
    path = os.path.abspath(os.path.expanduser(path))
    folder, name = os.path.split(path)
    watched = watched_folders()
    in_kubelets_folder = os.path.realpath(folder) in [*watched, MANIFESTS] and not name.startswith(".")
    neighbours = sorted(set(glob.glob(f"{glob.escape(folder)}/*")) - {path}) if in_kubelets_folder else []
    return {
        "path": path,
        "text": read_exact(path),
        "hostname": socket.gethostname().lower(),
        "static": in_kubelets_folder,
        "kubernetes_files": kubernetes_files(),
        "kubelet_runs": bool(watched),
        "neighbours": {other: read_text(other) for other in neighbours},
        "schedulers": [{"argv": one.argv, "in_pod": _in_pod(one)} for one in _schedulers_reading(path)],
        # Without root, the journal cannot be opened, and counts as absent.
        "unfinished": os.path.exists(journal.path_for(path, _JOURNAL)) and "outcome" not in _last_job(path),
    }


def replace(job: dict[str, Any]) -> dict[str, Any]:
    """`job` holds id, path, before and after. To wait, also timeout, probe, and old and new signs of the process."""
    if "timeout" not in job:
        _require_unchanged(job)
        write_atomically(job["path"], job["after"].encode())
        return {"id": job["id"], "outcome": "written"}
    with host_lock():
        _require_unchanged(job)
        return detached(lambda: _perform(job))


@repeatable
def recover_job(path: str) -> dict[str, Any]:
    """Wait for a running job, finish or undo a killed one, and return the last job's outcome."""
    with host_lock():
        record = _last_job(path)
        if "outcome" in record:
            return record
        if read_exact(path) != record["after"]:
            return _finish(record, "restored", "The job was killed.")
        return detached(lambda: _verify_or_restore(record))


def _perform(job: dict[str, Any]) -> dict[str, Any]:
    # A configuration file is read only at the start, and nothing tells kubelet that it changed.
    readers = [process for process in _schedulers_reading(job["path"]) if _in_pod(process)]
    stale = [process.pid for process in readers or _matching(job["new"])]
    record = {**job, "stale": stale, "restart": bool(readers)}
    journal.write(journal.path_for(job["path"], _JOURNAL), record)
    write_atomically(job["path"], job["after"].encode())
    return _verify_or_restore(record)


def _verify_or_restore(record: dict[str, Any]) -> dict[str, Any]:
    cause = _await_process(record, record["new"], record["timeout"])
    if not cause:
        return _finish(record, "healthy")
    if read_exact(record["path"]) != record["after"]:
        return _finish(record, "down", f"{cause}, and someone else has changed the file since")
    write_atomically(record["path"], record["before"].encode())
    record["stale"] = [process.pid for process in _matching(record["new"])]
    still_down = _await_process(record, record["old"], max(record["timeout"], _RESTORE_TIMEOUT))
    return _finish(record, "down" if still_down else "restored", cause)


def _await_process(record: dict[str, Any], signs: dict[str, Any], timeout: float) -> str | None:
    """None once a new process with these signs has stayed healthy for a while; otherwise the cause."""
    for process in _matching(signs) if record["restart"] else []:
        if process.pid in record["stale"]:
            process.signal(signal.SIGTERM)
    steady = _STEADY_WITH_PROBE if record["probe"] else _STEADY_WITHOUT
    healthy_since: dict[int, float] = {}
    cause, seen = "no process with the new settings was seen", set()
    for _attempt in attempts(timeout + steady, 0.3):
        pids = [process.pid for process in _matching(signs) if process.pid not in record["stale"]]
        seen.update(pids)
        if len(seen - set(pids)) >= _CRASHES:
            return "its process keeps exiting"
        problem = probe_failure(record["probe"]) if pids else "its process exited"
        healthy_since = {} if problem else {pid: healthy_since.get(pid, time.monotonic()) for pid in pids}
        if any(time.monotonic() - since >= steady for since in healthy_since.values()):
            return None
        cause = problem if seen and problem else cause
    return cause


def _matching(signs: dict[str, Any]) -> list[Process]:
    """`signs` holds an executable's name, which may be empty, and the flags and variables that it must have."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        words = read_text(f"/proc/{pid}/cmdline").rstrip("\0").split("\0")
        # Kubernetes' programs take underscores in a flag's name for dashes.
        process = Process(int(pid), [re.sub(r"^--[^=]*", lambda name: name[0].replace("_", "-"), one) for one in words])
        if (
            signs["executable"] in ("", os.path.basename(process.argv[0]))
            and all(process.flag(name.replace("_", "-")) == value for name, value in signs["flags"].items())
            and all(process.environment().get(name) == value for name, value in signs["variables"].items())
            and _in_pod(process)
        ):
            found.append(process)
    return found


@repeatable
def probe_failure(probe: dict[str, Any] | None) -> str | None:
    """Ask as kubelet does, which does not verify the certificate either."""
    if not probe:
        return None
    address = {"host": probe["host"], "port": probe["port"], "timeout": 5}
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    session = http.client.HTTPConnection(**address)
    if probe["scheme"] == "HTTPS":
        session = http.client.HTTPSConnection(**address, context=context)
    try:
        session.request("GET", probe["path"])
        status = session.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        return f"its probe fails: {error}"
    finally:
        session.close()
    return None if status < 400 else f"its probe fails: HTTP {status}"


def _schedulers_reading(path: str) -> list[Process]:
    found = []
    for process in find_processes("kube-scheduler"):
        with contextlib.suppress(OSError):
            if os.path.samefile(path, f"/proc/{process.pid}/root{process.flag('config')}"):
                found.append(process)
    return found


def _in_pod(process: Process) -> bool:
    return "kubepods" in read_text(f"/proc/{process.pid}/cgroup")


def _require_unchanged(job: dict[str, Any]) -> None:
    if read_exact(job["path"]) != job["before"]:
        raise RemedyError(f"{job['path']} was changed by someone else meanwhile. Run this again.")


def _last_job(path: str) -> dict[str, Any]:
    return journal.load(journal.path_for(path, _JOURNAL)) or {"outcome": "none"}


def _finish(record: dict[str, Any], outcome: str, cause: str = "") -> dict[str, Any]:
    ended = {"id": record["id"], "path": record["path"], "outcome": outcome, "cause": cause}
    journal.write(journal.path_for(record["path"], _JOURNAL), ended)
    return ended
