"""Restore a snapshot into a folder, and run an etcd on it that no other user can reach."""

from __future__ import annotations

import contextlib
import ctypes
import http.client
import os
import re
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence

from .._errors import RemedyError
from .._etcd.client import Client
from .._etcd.etcdctl import Etcdctl
from .._host.processes import read_text
from .._polling import attempts
from . import database
from .tools import Tools

# Unix sockets in the working directory. etcd wants their names to look like host:port.
_CLIENT_SOCKET = "localhost:1"
_CLIENT_URL, _PEER_URL = f"unix://{_CLIENT_SOCKET}", "unix://localhost:2"
_NAME = "scratch"
_PR_SET_PDEATHSIG, _CLONE_NEWNET = 1, 0x40000000
_STOP_TIMEOUT = 60.0


def restore(
    tools: Tools,
    snapshot: str,
    data_dir: str,
    name: str,
    members: Mapping[str, Sequence[str]],
    flags: Sequence[str] = (),
) -> None:
    """`members` holds the peer URLs by name. The tool checks the snapshot's checksum."""
    cluster = ",".join(f"{member}={url}" for member, urls in sorted(members.items()) for url in urls)
    command = [tools.restorer, "snapshot", "restore", os.path.abspath(snapshot), f"--data-dir={data_dir}", *flags]
    command += [f"--name={name}", f"--initial-cluster={cluster}"]
    command += [f"--initial-advertise-peer-urls={','.join(members[name])}"]
    done = subprocess.run(
        command,
        env={"ETCDCTL_API": "3"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        preexec_fn=_confinement(own_network=False),
        check=False,
    )
    if done.returncode:
        raise RemedyError(f"{os.path.basename(tools.restorer)} could not restore the snapshot: {_cause(done.stderr)}")


@contextlib.contextmanager
def rehearsal(tools: Tools, snapshot: str, parent: str, timeout: float) -> Iterator[Client]:
    """A client of a scratch etcd that runs on the snapshot. Nothing is left afterwards."""
    if not tools.etcdctl:
        raise RemedyError("A rehearsal needs etcdctl on the member's host. Install it beside etcd.")
    with tempfile.TemporaryDirectory(prefix="remedy-scratch-", dir=parent) as folder:
        data_dir = os.path.join(folder, "data")
        restore(tools, snapshot, data_dir, _NAME, {_NAME: [_PEER_URL]})
        with database.opened(database.database_of(data_dir), writable=True) as copy:
            # The folder's mode guards the copy, and a user who logs in by certificate has no password for it.
            if (auth := copy.bucket(b"auth")).get(b"authEnabled") == b"\1":
                copy.replace_buckets({b"auth": {**auth, b"authEnabled": b"\0"}})
        with Scratch(tools, data_dir, timeout) as etcd:
            yield Etcdctl(etcd, timeout, _CLIENT_URL)


class Scratch:
    """A lone etcd on `data_dir`, whose parent folder must be private: the sockets and the log go there."""

    def __init__(self, tools: Tools, data_dir: str, timeout: float, flags: Sequence[str] = ()) -> None:
        self._tools = tools
        self._folder = os.path.dirname(os.path.abspath(data_dir))
        self._log = os.path.join(self._folder, "scratch.log")
        self._timeout = timeout
        settings = {
            "name": _NAME,
            "data-dir": os.path.abspath(data_dir),
            "listen-client-urls": _CLIENT_URL,
            "advertise-client-urls": _CLIENT_URL,
            "listen-peer-urls": _PEER_URL,
            "initial-advertise-peer-urls": _PEER_URL,
            "initial-cluster": f"{_NAME}={_PEER_URL}",
            # No quota, so that replaying a log raises no alarm.
            "quota-backend-bytes": "-1",
            "logger": "zap",
        }
        # Not called etcd, so that no survey takes it for the host's member.
        self._command = ["remedy-scratch", *(f"--{name}={value}" for name, value in settings.items()), *flags]

    def __enter__(self) -> Scratch:
        with open(self._log, "wb") as log:
            self._process = subprocess.Popen(
                self._command,
                executable=self._tools.etcd,
                cwd=self._folder,
                env={"ETCD_UNSUPPORTED_ARCH": os.uname().machine.replace("aarch64", "arm64")},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                preexec_fn=_confinement(own_network=True),
            )
        try:
            self.wait_until(lambda: self.metric("etcd_server_is_leader") == 1, "start")
        except BaseException:
            self._process.kill()
            self._process.wait()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self._process.terminate()
        try:
            self._process.wait(_STOP_TIMEOUT)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        for _attempt in attempts(self._timeout, 0.05):
            if condition():
                return
            if self._process.poll() is not None:
                raise RemedyError(
                    f"etcd {self._tools.version} does not run on the data: {_cause(read_text(self._log))}"
                )
        raise RemedyError(f"A scratch etcd on the data did not {what} within {self._timeout:.0f} s.")

    def metric(self, name: str) -> int:
        """0 while etcd does not answer."""
        found = re.search(rf"^{name} (\S+)$", self.metrics(_CLIENT_URL), re.MULTILINE)
        return int(float(found[1])) if found else 0

    def metrics(self, endpoint: str) -> str:
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            with socket.socket(socket.AF_UNIX) as peer:
                peer.settimeout(2)
                # The folder's own path can be too long for a socket address.
                peer.connect(f"/proc/self/fd/{folder}/{_CLIENT_SOCKET}")
                session = http.client.HTTPConnection("localhost")
                session.sock = peer
                session.request("GET", "/metrics")
                return session.getresponse().read().decode()
        except (OSError, http.client.HTTPException):
            return ""
        finally:
            os.close(folder)

    def run(self, endpoint: str, arguments: list[str], stdin: str, timeout: float) -> tuple[int, str, str]:
        """Run etcdctl against it."""
        try:
            done = subprocess.run(
                [self._tools.etcdctl or "etcdctl", f"--endpoints={endpoint}", *arguments],
                cwd=self._folder,
                env={"ETCDCTL_API": "3"},
                input=stdin,
                capture_output=True,
                text=True,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise RemedyError(f"A scratch etcd on the data did not answer within {timeout:.0f} s.") from None
        return done.returncode, done.stdout, done.stderr


def _confinement(own_network: bool) -> Callable[[], None]:
    libc = ctypes.CDLL(None)

    def confine() -> None:
        libc.prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        if own_network:
            # A survivor's copy would dial its old peers. This takes root, and only root can read a survivor.
            libc.unshare(_CLONE_NEWNET)

    return confine


def _cause(output: str) -> str:
    """A panic ends in a stack trace, so the last line is seldom the reason."""
    lines = output.strip().splitlines() or ["it was killed"]
    reasons = [line for line in lines if re.match(r'Error:|panic:|\{"level":"(fatal|panic)"', line)]
    return (reasons or lines[-1:])[0].partition(',"stacktrace"')[0][:400]
