"""Restart the host's member with other settings, which it keeps only if it proves to work with them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from ...module_utils._errors import RemedyError
from ...module_utils._jobs.change_settings import held_by
from ...module_utils._quantities import format_duration
from ...module_utils._storage.calls import read_fence
from .._model.cluster import Cluster
from .._model.installation import Installation
from .._routes.etcd import Etcd
from .._routes.host import HostRoute
from .local import Job
from .restart import MemberRestart
from .rolling import Pace
from .settings import Values

# Also with no pause: a setting that crashes etcd just after its start must not get past the first member.
LEAST_WATCH = 10.0
# The writes before and after the watch may each have to sit out an election.
_WRITES = 60.0


class Reconfigure(MemberRestart):
    def __init__(self, etcd: Etcd, purpose: str, look: Cluster, pace: Pace) -> None:
        super().__init__(etcd, purpose, pace)
        self._look = look

    def first_look(self) -> Cluster:
        return self._look

    def job(
        self,
        cluster: Cluster,
        installation: Installation,
        changes: Values,
        files: list[dict[str, Any]],
        announcement: str,
        was_down: bool = False,
    ) -> Job:
        # A probe that fails on the alarm would end a longer watch, and the setting would get the blame.
        is_doomed = installation.liveness_fails_under_nospace and cluster.alarmed("NOSPACE")
        least = 0 if self.pace.is_proven else LEAST_WATCH
        watch = least if is_doomed else max(self.pace.settle or 0, least)
        flags = {} if installation.config_file else dict(changes)
        options = {"files": files, "flags": flags, "watch_seconds": watch, "was_down": was_down}
        announcement += f", then watching it for {format_duration(watch)}" if watch else ""
        return Job("change_settings", options, announcement, watch + _WRITES)

    def pause_after(self, cluster: Cluster) -> float:
        """The job's watch was the pause."""
        return 0


@contextlib.contextmanager
def explained_by_fence(etcd: Etcd) -> Iterator[None]:
    """A restore that stops the member can make any step fail, with an error that says nothing of it."""
    try:
        yield
    except RemedyError:
        if not etcd.report.changed and (refusal := _fence_refusal(etcd)):
            raise refusal from None
        raise


def _fence_refusal(etcd: Etcd) -> RemedyError | None:
    if isinstance(route := etcd.route, HostRoute):
        with contextlib.suppress(RemedyError):
            route.discover()
            own = route.chosen
            if own and own.data_dir and own.unit and (fence := route.agent(read_fence, own.data_dir, own.unit)):
                return held_by(own.name, fence)
    return None
