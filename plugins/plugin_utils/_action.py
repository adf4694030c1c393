"""The base of the action plugins: options in, one workflow call, result out."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Any, ClassVar

import yaml
from ansible.errors import AnsibleConnectionFailure
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..doc_fragments._connection import ModuleDocFragment
from ..module_utils._errors import RemedyError
from ..module_utils._etcd.connection import CREDENTIALS, parse_endpoints
from ..module_utils._quantities import parse_duration, parse_size
from ._base.agent import Agent
from ._base.commands import Commands
from ._base.misplaced import refuse_misplaced
from ._base.report import Report
from ._fleet.invocation import commands_of_this_run
from ._kubernetes.api import Kube
from ._kubernetes.node import Node
from ._members.rolling import Pace
from ._routes.etcd import Etcd
from ._routes.host import HostRoute
from ._routes.link import Link
from ._routes.pod import PodRoute

_Base: Any = ActionBase
_display: Any = Display
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def argument_spec(documentation: str) -> dict[str, Any]:
    """A module's options, from its documentation, so that the two cannot disagree."""

    def convert(options: dict[str, Any]) -> dict[str, Any]:
        kept = ("type", "elements", "default", "choices", "required", "aliases")
        return {
            name: {key: option[key] for key in kept if key in option}
            | ({"options": convert(option["suboptions"])} if "suboptions" in option else {})
            for name, option in options.items()
        }

    pages = (yaml.load(text, _LOADER) for text in (ModuleDocFragment.DOCUMENTATION, documentation))
    return convert({name: option for page in pages for name, option in page.get("options", {}).items()})


class EtcdAction(_Base):  # type: ignore[misc]
    documentation: ClassVar[str]
    # mutually_exclusive, required_one_of and the like.
    constraints: ClassVar[dict[str, Any]] = {}

    def perform(self) -> None:
        """Do the work, filling in `self.report`. Raise RemedyError to fail."""
        raise NotImplementedError

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        self.task_vars = task_vars or {}
        self.report = Report(self._show, bool(self._task.check_mode))
        self._controller_pid = os.getppid()
        delegate = self._task.delegate_to
        self.link = Link(self, self.task_vars["ansible_delegated_vars"][delegate] if delegate else self.task_vars)
        try:
            self.options = self._validated_options()
            self.perform()
        except RemedyError as error:
            self.report.result.update(error.result, failed=True, msg=str(error))
        finally:
            with contextlib.suppress(AnsibleConnectionFailure):
                self._remove_tmp_path(self._connection._shell.tmpdir)
        extras = {"warnings": self.report.warnings, "diff": self._task.diff and self.report.diff}
        return {
            **result,
            "changed": self.report.changed,
            **self.report.result,
            **{key: value for key, value in extras.items() if value},
        }

    def duration(self, name: str) -> float:
        return parse_duration(self.options[name], name)

    def optional_duration(self, name: str) -> float | None:
        return None if self.options[name] is None else self.duration(name)

    def size(self, name: str) -> int:
        return parse_size(self.options[name], name)

    def pace(self) -> Pace:
        return Pace(self.duration("wait_timeout"), self.duration("settle"), self.options["allow_downtime"])

    def commands(self) -> Commands:
        """For advice that reaches the cluster the way this task did."""
        return commands_of_this_run(self.task_vars, self.options, self._loader)

    @functools.cached_property
    def kube(self) -> Kube | None:
        """The cluster's API, if the task names a kubeconfig. None is ever picked up from the environment."""
        return Kube(self.options["kubeconfig"], self.options["context"]) if self.options["kubeconfig"] else None

    @functools.cached_property
    def etcd(self) -> Etcd:
        options, timeout = self.options, self.duration("timeout")
        if not 0 < timeout <= 3600:
            raise RemedyError(f"timeout: {options['timeout']} is out of range. Give a duration above 0 and up to 1h.")
        if options["context"] and not options["kubeconfig"]:
            raise RemedyError("context needs kubeconfig. Give the path of the file that holds that context.")
        parse_endpoints(options["endpoints"] or [])
        access = {key: options[key] for key in ("endpoints", "validate_certs", *CREDENTIALS)} | {"timeout": timeout}
        host = HostRoute(self.agent, access, options["route"])
        if not self._wants_pods(host):
            return Etcd(host, self.report)
        if self.kube is None:
            raise RemedyError("route: pod needs kubeconfig.")
        return Etcd(PodRoute(self.kube, timeout), self.report)

    @functools.cached_property
    def node(self) -> Node:
        return Node(self.agent)

    @property
    def on_controller(self) -> bool:
        return bool(self._connection.transport == "local")

    @functools.cached_property
    def agent(self) -> Agent:
        return Agent(self.link.send)

    def _wants_pods(self, host: HostRoute) -> bool:
        """A kubeconfig beside other connection options, or on an etcd host, serves only the Kubernetes checks."""
        if self.options["route"] != "auto":
            return bool(self.options["route"] == "pod")
        if not self.options["kubeconfig"] or any(self.options[key] for key in ("endpoints", *CREDENTIALS)):
            return False
        return self.on_controller or not host.installations()

    def _validated_options(self) -> dict[str, Any]:
        refuse_misplaced(self._task.args)
        validator: Any = ArgumentSpecValidator
        outcome = validator(argument_spec(self.documentation), **self.constraints).validate(dict(self._task.args))
        if outcome.error_messages:
            unknown = "Unknown option: " if outcome.unsupported_parameters else ""
            raise RemedyError(unknown + " ".join(outcome.error_messages))
        return dict(outcome.validated_parameters)

    def _show(self, line: str) -> None:
        # A worker can outlive its killed controller. Every step is announced here first, so here it stops.
        if os.getppid() != self._controller_pid:
            os._exit(1)
        # To standard error, which leaves a machine-readable callback's output whole.
        if not self._task.no_log:
            host = self._task.delegate_to or self.task_vars.get("inventory_hostname")
            _display().display(f"  [{host}] {line}", stderr=True)
