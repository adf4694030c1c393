"""The member's own etcd programs, from its package or its image. Nothing is installed."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .._errors import RemedyError
from .._host.processes import architecture_consent, read_text, run, unit_properties
from .images import ctr_images, stored_name

_IMAGE_MOUNT = "/run/remedy-etcd-image"
_IMAGE_FOLDERS = ("usr/local/bin", "usr/bin")


@dataclass(frozen=True)
class Tools:
    etcd: str
    etcdctl: str | None
    # etcdutl, or an etcdctl from before 3.6.
    restorer: str
    version: str
    # Whether the restorer has --bump-revision, which came with 3.4.27 and 3.5.10.
    can_bump: bool

    @property
    def series(self) -> tuple[int, ...]:
        return series_of(self.version)


def series_of(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


@contextlib.contextmanager
def member_tools(known: Mapping[str, str], unit: str | None, manifest: str | None) -> Iterator[Tools]:
    """`known` holds the tools that the survey found for a running member. The paths last as long as the block."""
    own = [os.path.dirname(path) for _name, path in sorted(known.items())]
    if unit and not manifest:
        start = "".join(unit_properties(unit, "ExecStart")["ExecStart"])
        own[:0] = re.findall(r"path=(/\S*)/etcd ", start)
    with contextlib.ExitStack() as stack:
        advice = "Put etcd and etcdutl of the member's version into /usr/local/bin."
        if manifest and not _programs("etcd", own):
            try:
                root = stack.enter_context(_mounted_image(manifest))
                own = [os.path.join(root, folder) for folder in _IMAGE_FOLDERS]
            except RemedyError as error:
                advice = f"Its image could not be opened: {error} {advice}"
        yield _choose([*own, *os.get_exec_path(), "/usr/local/bin"], advice)


def _programs(name: str, folders: list[str]) -> list[str]:
    paths = (os.path.join(folder, name) for folder in dict.fromkeys(folders) if os.path.isabs(folder))
    return [path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)]


def _version(*command: str) -> str:
    found = re.search(r"\d+\.\d+\.\S+", run(*command, timeout=60, variables=architecture_consent()))
    return found[0] if found else ""


def _choose(folders: list[str], advice: str) -> Tools:
    servers, clients = _programs("etcd", folders), _programs("etcdctl", folders)
    if not servers:
        raise RemedyError(f"The member's etcd program was not found on this host. {advice}")
    version = _version(servers[0], "--version")
    # 3.4 has no etcdutl, and runs on what that of 3.5 restores.
    fitting = {series_of(version), max(series_of(version), (3, 5))}
    for program in [*_programs("etcdutl", folders), *clients]:
        with contextlib.suppress(RemedyError):
            usage = run(program, "snapshot", "restore", "--help", timeout=60)
            if "--initial-cluster-token" in usage and series_of(_version(program, "version")) in fitting:
                return Tools(servers[0], next(iter(clients), None), program, version, "--bump-revision" in usage)
    raise RemedyError(f"No etcdutl or etcdctl on this host can restore a snapshot for etcd {version}. {advice}")


@contextlib.contextmanager
def _mounted_image(manifest: str) -> Iterator[str]:
    """The files of a static pod's image, read-only, from containerd's store."""
    images = re.findall(r"""^[\s{,-]*"?image"?:\s*["']?(\w[^\s"',]*)""", read_text(manifest), re.MULTILINE)
    if not images:
        raise RemedyError(f"{manifest} names no image.")
    image = next((name for name in images if "etcd" in name), images[0])
    ctr = ctr_images()

    def unmount() -> None:
        with contextlib.suppress(RemedyError, OSError):
            run(*ctr, "unmount", "--rm", _IMAGE_MOUNT)
            os.rmdir(_IMAGE_MOUNT)

    with open(f"{_IMAGE_MOUNT}.lock", "w", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if os.path.exists(_IMAGE_MOUNT):  # left by a killed run
            unmount()
        try:
            os.makedirs(_IMAGE_MOUNT, mode=0o700, exist_ok=True)
            run(*ctr, "mount", stored_name(image, run(*ctr, "ls")), _IMAGE_MOUNT)
            yield _IMAGE_MOUNT
        finally:
            unmount()
