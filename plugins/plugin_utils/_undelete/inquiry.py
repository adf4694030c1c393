"""Gather the evidence from every source that the task can reach."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...module_utils._deletions.deletion import BACKUPS, EXACT, Deletion
from ...module_utils._deletions.encryption import configurations
from ...module_utils._deletions.keys import Name, Scope
from ...module_utils._errors import RemedyError
from .._action import EtcdAction
from .._archive.identity import identity_of
from .._archive.unpacking import Unpacker
from .._routes.pod import PodRoute
from .evidence import Evidence
from .keyring import Keyring, read_configuration
from .rebuilt import is_rebuilt
from .sources.backups import Backups, Source
from .sources.host import from_host, own_member
from .sources.pods import from_pods
from .targets import Period, format_moment, parse_moment


class Inquiry:
    """Takes the options that both modules share."""

    def __init__(self, task: EtcdAction) -> None:
        self._task, options = task, task.options
        self.period = Period(parse_moment(options["since"], "since"), parse_moment(options["before"], "before"))
        self._prefixes = task.key_prefixes()
        given = [read_configuration(options["encryption_config"])] if options["encryption_config"] else []
        if set(options["sources"]) <= {BACKUPS} and not (options["sources"] and options["backup_dest"]):
            raise RemedyError("sources leaves nothing to read. Add history or log, or give backup_dest.")
        self.cluster = task.etcd.look()
        if not self.cluster.serving:
            raise RemedyError(
                f"No member serves reads, so nothing can be brought back. Run: {task.commands().playbook('diagnose')}"
            )
        self._place = options["backup_dest"] if BACKUPS in options["sources"] else None
        self.backups: Backups | None = None
        self.keyring = Keyring(self._configurations(given))

    def gather(self, scope: Scope | None) -> Evidence:
        """From the cluster first, since that expires. Backups are only listed."""
        task, etcd, options = self._task, self._task.etcd, self._task.options
        if isinstance(etcd.route, PodRoute):
            evidence = from_pods(etcd.route, self.cluster, self._prefixes, options["sources"], task.report)
        else:
            lists_all = bool(self._place)
            evidence = from_host(
                etcd, self.cluster, self._prefixes, options["sources"], scope, lists_all, options["scratch_dir"]
            )
        if self._place:
            unpacker = Unpacker(options["identity"], task.transit, task.report)
            self.backups = Backups(self._place, identity_of(etcd, self.cluster), unpacker, self.keyring)
        return evidence

    def read_backups(
        self,
        evidence: Evidence,
        useful: Callable[[Backups], Iterator[Source]],
        wants: Callable[[Name], bool],
        needs_key: bool,
    ) -> None:
        """`useful` is asked anew after each, since that may have settled the matter."""
        while self.backups and (source := next(useful(self.backups), None)):
            self.backups.read(source, evidence, wants, needs_key)

    def describe(self, evidence: Evidence) -> dict[str, object]:
        """For the result."""
        return {
            "reach": {source: format_moment(since) for source, since in evidence.since.items()},
            "backups_read": list(evidence.backups),
            "backups_unread": len(self.backups.unread) if self.backups else 0,
            "secured_in": evidence.secured_in,
        }

    def _configurations(self, given: list[bytes]) -> Iterator[str | bytes]:
        yield from given
        if host := self._task.etcd.host:
            own = own_member(self._task.etcd, self.cluster)
            yield from host.agent(configurations, own.data_dir if own else None)
        if self.backups:
            yield from self.backups.configurations()


def lacks_exact_copy(deletion: Deletion, evidence: Evidence) -> bool:
    is_wanted = evidence.is_missing(deletion) and not is_rebuilt(deletion, deletion.is_controlled)
    return is_wanted and deletion.fidelity != EXACT and not deletion.is_inferred
