"""The `diagnose` module."""

from __future__ import annotations

from ..module_utils._errors import RemedyError
from ..modules.diagnose import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._diagnosis import report
from ..plugin_utils._diagnosis.collectors.backups import note_last_backup
from ..plugin_utils._diagnosis.collectors.live import LiveLook
from ..plugin_utils._diagnosis.collectors.reader import read_paths
from ..plugin_utils._diagnosis.findings import UNKNOWN_INVENTORY, Commands, extra_variable
from ..plugin_utils._diagnosis.observations import Observations
from ..plugin_utils._diagnosis.output import files
from ..plugin_utils._diagnosis.output.summary import summary
from ..plugin_utils._diagnosis.thresholds import Thresholds

# The options that a remedy repeats. A password is never one of them.
_REPEATED = ("endpoints", "ca_cert", "client_cert", "client_key", "username", "kubeconfig", "context")


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        given, seen = self.options, Observations()
        limits, rules = Thresholds.parse(given["thresholds"] or {}), given["rules"] or []
        sample, since = self.duration("sample"), self.duration("since")
        if not 1 <= sample <= 3600 or since < 1:
            raise RemedyError("sample must be from 1s to 1h, and since at least 1s.")
        if given["paths"] is not None and not (given["paths"] and all(given["paths"])):
            raise RemedyError("paths is empty. Name files, or leave it out to look at the running cluster.")
        report.check_rules(rules)
        before = files.earlier(given["before"]) if given["before"] else None
        destinations = files.destinations(given["report"] or [], given["paths"] or [])

        read_paths(given["paths"] or [], seen)
        etcd = cluster = None
        if not given["paths"] or given["endpoints"] or given["kubeconfig"]:
            etcd, cluster = LiveLook(seen, limits, since).run(lambda: self.etcd, self.kube, sample, given["hosts"])
        if given["backup_dest"]:
            note_last_backup(given["backup_dest"], seen, etcd, cluster)
        result = report.diagnose(seen, limits, rules, self._commands(seen.live))
        result |= {"before": before} if before else {}

        written = [] if self.report.check_mode else files.write(result, destinations)
        self.report.result.update(result, summary=summary(result), report=written)
        if result["verdict"] == "unknown":
            self.report.warn_at_end(" ".join([result["headline"], *result["unknown"][:3]]))

    def _commands(self, live: bool) -> Commands:
        """Remedies reach the cluster the way this task did."""
        if not live:
            return Commands()
        # Without -i, Ansible lists its default inventory, even one that does not exist.
        sources = self.task_vars.get("ansible_inventory_sources") if self.task_vars["groups"]["all"] else None
        if "ansible_eda" in self.task_vars:
            # ansible-rulebook runs on a copy of the inventory, which it then removes.
            sources = [UNKNOWN_INVENTORY]
        words = [word for source in sources or [] for word in ("-i", source)]
        hosts = [entry["host"] for entry in self.options["hosts"] or []]
        if 0 < len(hosts) < len(self.task_vars.get("ansible_play_hosts_all", [])):
            words += ["--limit", ",".join(hosts)]
        for name in _REPEATED:
            if value := self.options[name]:
                words += extra_variable(name, ",".join(value) if isinstance(value, list) else value)
        return Commands(tuple(words))
