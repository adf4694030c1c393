"""Where a backup's files are made, and how they get from there to the controller."""

from __future__ import annotations

import contextlib
import os
import posixpath
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any, Protocol

from ansible.errors import AnsibleError

from ...module_utils._backup import workspace
from ...module_utils._errors import RemedyError
from ...module_utils._quantities import MIB, format_size
from .._base import owners
from .._base.agent import P, R
from .._base.report import Report
from .._base.streams import pieces_of
from .._routes.transfer import Transfer, path_to

# The next log segment of the member, which may share the disk, and the first two of a scratch etcd.
_MEMBER_RESERVE, _SCRATCH_RESERVE = 64 * MIB, 130 * MIB
_IN_MEMORY = "/dev/shm"


class Site(Protocol):
    is_controller: bool
    transfer: Transfer | None

    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R: ...


class Controller(Site):
    """For the pod route, whose snapshots arrive on the controller."""

    is_controller, transfer = True, None

    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return function(*args, **kwargs)


class TaskHost(Site):
    def __init__(self, action: Any) -> None:
        self._action, self.transfer, self.is_controller = action, Transfer(action._connection), action.on_controller

    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        value: R = self._action.agent(function, *args, **kwargs)
        return value


class Staging:
    """A private folder at the site. On the controller, what is to be encrypted goes into files that have no name."""

    def __init__(self, site: Site, parent: str, encrypted: bool, rehearse: bool = False) -> None:
        self.site, self._parent, self._rehearse = site, parent, rehearse
        self._hides = encrypted and site.is_controller
        # A scratch etcd needs files with names.
        self._home = _IN_MEMORY if self._hides and rehearse else parent
        self._unnamed: dict[str, IO[bytes]] = {}
        self._folder = ""

    def check(self, size: int) -> None:
        """Refuse now what would fail for a database of this size."""
        if self._hides and isinstance(self.site, TaskHost) and not os.path.isdir("/proc/self/fd"):
            raise RemedyError("An encrypted backup over a local connection needs Linux. Use an inventory of the hosts.")
        scratch = size + _SCRATCH_RESERVE if self._rehearse else 0
        self.site.call(workspace.check_room, self._parent, size + _MEMBER_RESERVE + scratch * (not self._hides))
        if self._home != self._parent:
            try:
                self.site.call(workspace.check_room, self._home, scratch)
            except RemedyError:
                raise RemedyError(
                    f"To rehearse an encrypted backup on the controller, {self._home} needs {format_size(scratch)} "
                    "free, since the data must stay off its disk. Run on a member's host, or leave out rehearse."
                ) from None

    def sweep(self) -> None:
        """Remove what killed runs have left, whatever their destination was."""
        found = self.site.call(workspace.folders, sorted({self._parent, _IN_MEMORY}))
        for folder in found:
            if owners.is_abandoned(folder["owner"], folder["idle"]):
                with contextlib.suppress(RemedyError, OSError):
                    self.site.call(workspace.discard, folder["path"])

    @contextlib.contextmanager
    def opened(self, report: Report) -> Iterator[None]:
        self._folder = self.site.call(workspace.create, self._home, owners.of_process(os.getpid()))
        try:
            yield
        finally:
            while self._unnamed:
                self._unnamed.popitem()[1].close()
            try:
                self.site.call(workspace.discard, self._folder)
            except RemedyError as error:
                report.warn_at_end(
                    f"{self._folder} is left on the host and holds secrets; the next backup removes it. {error}"
                )

    def path_of(self, name: str) -> str:
        return posixpath.join(self._folder, name)

    def stand_in(self, name: str) -> str | None:
        """The path to write to in its place, if that file must have no name."""
        if self._hides and name not in self._unnamed:
            try:
                self._unnamed[name] = tempfile.TemporaryFile(dir=self._parent)  # noqa: SIM115
            except OSError as error:
                raise RemedyError(f"staging_dir: {self._parent}: {error.strerror}. Choose another.") from None
        return path_to(self._unnamed[name]) if self._hides else None

    def pieces(self, name: str) -> Iterator[bytes]:
        path, transfer = self.path_of(name), self.site.transfer
        if not transfer or name in self._unnamed:
            with self._unnamed.pop(name, None) or open(path, "rb") as source:
                source.seek(0)
                yield from pieces_of(source)
            return
        try:
            # Under become, Ansible's fetch would read the file into memory.
            self.site.call(workspace.hand_over, path, transfer.login_uid())
            yield from transfer.pieces(path)
        except AnsibleError as error:
            raise RemedyError(f"{path} could not be fetched from the host: {str(error).strip()[-300:]}") from None
