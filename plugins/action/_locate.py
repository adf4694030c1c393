"""The first task of every role: check the variables, and look at the cluster. A failure is reported, not raised."""

from __future__ import annotations

import contextlib
import dataclasses
import os

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils._errors import RemedyError
from ..module_utils._quantities import parse_duration
from ..modules._locate import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._archive.catalogue import Backup, backups_in, last_backup, last_backup_of_members
from ..plugin_utils._archive.identity import identity_of
from ..plugin_utils._base.libraries import require
from ..plugin_utils._base.misplaced import refuse_misplaced
from ..plugin_utils._certificates.listing import list_certificates
from ..plugin_utils._certificates.model import WARNING_DAYS
from ..plugin_utils._fleet import names, variables
from ..plugin_utils._fleet.invocation import names_of_this_run
from ..plugin_utils._kubernetes.node import default_kubeconfig
from ..plugin_utils._kubernetes.objects import path_of
from ..plugin_utils._leases.steps import tunable_manifests
from ..plugin_utils._members.holding import without_files
from ..plugin_utils._members.local import LocalMember
from ..plugin_utils._members.stock import take_stock
from ..plugin_utils._metrics.textfile import require_writable
from ..plugin_utils._model.cluster import Cluster
from ..plugin_utils._routes.host import HostRoute
from ..plugin_utils._status.workflow import report_status


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        result = self.report.result
        # The hosts of one include share this id, and the next include has another.
        result.update(run=self._task._uuid, address=self.task_vars.get("ansible_host"))
        result.update(expects_outage=self.options["expects_outage"], changes_members=self.options["recover"])
        result["commands"] = dataclasses.asdict(self.commands())
        if self.options["roles"]:
            self._read_variables()
        try:
            if self.options["target"] in ("files", "nothing"):
                result.update(key="all", title="files" if self.options["target"] == "files" else None)
            elif self.options["target"] == "kubernetes":
                self._look_at_kubernetes()
            else:
                self._look_at_etcd()
        except RemedyError as error:
            result.update(error.result, error=str(error))
        except AnsibleConnectionFailure as error:
            result.update(error=f"The host is unreachable: {str(error).strip()}", host_unreachable=True)

    def _read_variables(self) -> None:
        result, roles = self.report.result, self.options["roles"]
        options, named = variables.options_of(*roles), names_of_this_run(self.task_vars, roles[0], self._loader)
        refusal, result["unknown_variables"] = names.objections(named, roles)
        result["must_be_one_cluster"] = "remedy_cluster" in named.extra and names.changes_anything(roles[0])
        for warning in result["unknown_variables"]:
            self.report.warn_at_end(warning)
        try:
            if refusal:
                raise RemedyError(refusal)
            given = {name: self._templar.template(self.task_vars[name]) for name in options if name in self.task_vars}
            refuse_misplaced(given)
            result["variables"] = variables.validated(options, given)
            if folder := result["variables"].get("metrics_dir"):
                require_writable(folder)
        except (RemedyError, AnsibleError) as error:
            result.update(bad_variable=str(error), variables=variables.defaults(options))

    def _look_at_etcd(self) -> None:
        result, route = self.report.result, self.etcd.route
        on_host = isinstance(route, HostRoute)
        if self.on_controller or not on_host:
            self._name_after_context(self.options["kubeconfig"])
        backups = self._list_backups()
        try:
            if self.options["recover"] and on_host and "bad_variable" not in result:
                wait_timeout = parse_duration(result["variables"]["wait_timeout"], "remedy_wait_timeout")
                LocalMember(self.etcd).recover(wait_timeout)
            cluster = report_status(self.etcd, None, discover=self.options["discover"])
        except RemedyError:
            if isinstance(route, HostRoute) and route.chosen:
                result.update(take_stock(self.etcd, None, backups))
                if "discovery" in result:
                    result["peers"] = {"": result["holding"]["fence_peers"], **route.chosen.initial_cluster}
                    result["peers"][route.chosen.name] = route.chosen.urls("initial-advertise-peer-urls")
            raise
        result["authority"] = route.authority if isinstance(route, HostRoute) else self.kube and self.kube.server
        # A member that restarted empty can seem to be a healthy cluster, but only a small one.
        seems_whole = cluster.fault_tolerance and len(cluster.serving) == len(cluster.members)
        if not seems_whole or (self.options["copies"] and (backups or "discovery" in result)):
            result.update(take_stock(self.etcd, cluster, backups))
        else:
            result["holding"] = without_files(cluster).as_json()
        if self.options["upkeep"] or result.get("variables", {}).get("metrics_dir"):
            self._look_at_upkeep(cluster)

    def _list_backups(self) -> list[Backup]:
        """What reads the folder later says what is wrong with it."""
        with contextlib.suppress(RemedyError):
            if folder := self.report.result.get("variables", {}).get("backup_dest"):
                return backups_in(folder)
        return []

    def _look_at_upkeep(self, cluster: Cluster) -> None:
        """The nearest expiry of a certificate and the last backup. Neither may hide the members if it is unknown."""
        result, route = self.report.result, self.etcd.route
        endpoints = [member.endpoint for member in cluster.members if member.endpoint.startswith("https:")]
        if endpoints and isinstance(route, HostRoute):
            result["certificate"] = None
            with contextlib.suppress(RemedyError):
                if nearest := list_certificates(route, endpoints, handshakes=False).nearest:
                    result["certificate"] = {
                        "text": f"{nearest.title} {nearest.expiry}",
                        "days_left": nearest.days_left,
                        "expires_soon": nearest.days_left <= WARNING_DAYS,
                    }
        if folder := result["variables"].get("backup_dest"):
            try:
                identity = identity_of(self.etcd, cluster)
                result["identity"] = dataclasses.asdict(identity)
                result["has_backup_dest"] = os.path.isdir(os.path.expanduser(folder))
                backup = last_backup(folder, identity) or last_backup_of_members(folder, identity)
                other_id = backup and backup.cluster.id != identity.id
                result["backup"] = {"age": backup and backup.age, "has_other_id": other_id}
            except RemedyError as error:
                result["backup"] = {"error": str(error)}

    def _look_at_kubernetes(self) -> None:
        result, node = self.report.result, self.node
        named = self.options["kubeconfig"] or self.options["context"]
        result["key"] = f"{self.options['kubeconfig']} {self.options['context']}" if named else None
        result.update(hostname=node.facts["hostname"], manifests=tunable_manifests(node.facts["manifests"]))
        if not named and (api := node.api):
            # Each node may know the API by another address.
            result["key"] = api.get(path_of("Namespace", name="kube-system"))["metadata"]["uid"]
        if self.on_controller:
            self._name_after_context(self.options["kubeconfig"] or default_kubeconfig())

    def _name_after_context(self, kubeconfig: str | None) -> None:
        context = self.options["context"]
        if kubeconfig and not context:
            paths = os.pathsep.join(map(os.path.expanduser, kubeconfig.split(os.pathsep)))
            # The task that needs the file says what is wrong with it. A parser's message could quote a key.
            with contextlib.suppress(Exception):
                context = require("kubernetes").config.list_kube_config_contexts(paths)[1]["name"]
        self.report.result["title"] = context
