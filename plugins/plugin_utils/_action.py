"""The base of the action plugins: options in, one workflow call, result out."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar

import yaml
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..doc_fragments._connection import ModuleDocFragment
from ..module_utils._errors import RemedyError
from ..module_utils._etcd.connection import CREDENTIALS, parse_endpoints
from ..module_utils._quantities import parse_duration, parse_size
from ._archive.s3 import settings_from
from ._archive.transit import Transit
from ._base.agent import Agent
from ._base.commands import Commands
from ._base.libraries import require
from ._base.misplaced import refuse_misplaced
from ._base.report import Report
from ._fleet.invocation import commands_of_this_run
from ._fleet.variables import PREFIX
from ._kubernetes.api import Kube
from ._kubernetes.node import Node
from ._members.rolling import Pace
from ._routes.etcd import Etcd
from ._routes.host import HostRoute
from ._routes.link import Link, environment_of
from ._routes.pod import PodRoute
from ._routes.transfer import Transfer

_Base: Any = ActionBase
_display: Any = Display
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@functools.cache
def argument_spec(documentation: str) -> dict[str, Any]:
    """A module's options, from its documentation, so that the two cannot disagree."""

    def convert(options: dict[str, Any]) -> dict[str, Any]:
        kept = ("type", "elements", "default", "choices", "required", "aliases")
        return {
            name: {key: option[key] for key in kept if key in option}
            | ({"options": convert(option["suboptions"])} if "suboptions" in option else {})
            for name, option in options.items()
        }

    texts = ModuleDocFragment.DOCUMENTATION, documentation
    pages = (page for text in texts for page in yaml.load_all(text, _LOADER))
    return convert({name: option for page in pages for name, option in page.get("options", {}).items()})


class EtcdAction(_Base):  # type: ignore[misc]
    # Further fragments follow the module's own, as YAML documents.
    documentation: ClassVar[str] = "{}"
    # mutually_exclusive, required_one_of and the like.
    constraints: ClassVar[dict[str, Any]] = {}
    # Options that name backups, beside those that always do.
    take_buckets: ClassVar[tuple[str, ...]] = ()
    # As an operation's step has them.
    only_plans = False
    hints: Mapping[str, Any] = MappingProxyType({})

    def perform(self) -> None:
        """Do the work, filling in `self.report`. Raise RemedyError to fail."""
        raise NotImplementedError

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        def work() -> None:
            self._accept(self._task.args)
            self.perform()

        return {**super().run(tmp, task_vars), **self.result_of(work, task_vars or {})}

    def result_of(self, work: Callable[[], None], task_vars: dict[str, Any]) -> dict[str, Any]:
        self.task_vars, delegate = task_vars, self._task.delegate_to
        self.host: str = delegate or task_vars["inventory_hostname"]
        self.report = Report(self._show, bool(self._task.check_mode) or self.only_plans)
        self.link = Link(self, task_vars["ansible_delegated_vars"][delegate] if delegate else task_vars)
        self._controller_pid = os.getppid()
        try:
            with settings_from(environment_of(self)):
                work()
        except RemedyError as error:
            self.report.result.update(error.result, failed=True, msg=str(error))
        finally:
            self.link.close()
            with contextlib.suppress(AnsibleConnectionFailure):
                self._remove_tmp_path(self._connection._shell.tmpdir)
        # In a real run, the step that follows a plan shows the change.
        shows_diff = self._task.diff and (self._task.check_mode or not self.only_plans)
        extras = {"warnings": self.report.warnings, "diff": shows_diff and self.report.diff}
        return {
            "changed": self.report.changed,
            **self.report.result,
            **{key: value for key, value in extras.items() if value},
        }

    def accept_connection_variables(self, /, **options: Any) -> None:
        """In a role, the `remedy_` variables stand for the connection options."""
        given = self.given(f"{PREFIX}{name}" for name in argument_spec("{}"))
        connection = {name.removeprefix(PREFIX): one for name, one in given.items() if one not in (None, "", [])}
        self._accept(connection | options)

    def _accept(self, options: Mapping[str, Any]) -> None:
        refuse_misplaced(options, self.take_buckets)
        validator: Any = ArgumentSpecValidator
        outcome = validator(argument_spec(self.documentation), **self.constraints).validate(dict(options))
        if outcome.error_messages:
            unknown = "Unknown option: " if outcome.unsupported_parameters else ""
            raise RemedyError(unknown + " ".join(outcome.error_messages))
        self.options = dict(outcome.validated_parameters)

    def given(self, names: Iterable[str]) -> dict[str, Any]:
        """The values of those of the host's variables that are set."""
        values = {}
        for name in filter(self.task_vars.__contains__, names):
            try:
                values[name] = self._templar.template(self.task_vars[name])
            except AnsibleError as error:
                raise RemedyError(f"{name} has no value, so nothing was done: {error}") from None
        return values

    def duration(self, name: str) -> float:
        return parse_duration(self.options[name], name)

    def optional_duration(self, name: str) -> float | None:
        return None if self.options[name] is None else self.duration(name)

    def size(self, name: str) -> int:
        return parse_size(self.options[name], name)

    def top(self) -> int:
        if not 1 <= (top := int(self.options["top"])) <= 1000:
            raise RemedyError(f"top: {top} is out of range. Give 1 to 1000.")
        return top

    def key_prefixes(self) -> list[str]:
        return [f"/{prefix.strip('/')}".rstrip("/") for prefix in self.options["prefixes"]]

    def pace(self) -> Pace:
        waits = self.duration("wait_timeout"), self.optional_duration("settle")
        return Pace(*waits, self.options["allow_downtime"], self.hints.get("is_proven", False))

    def commands(self) -> Commands:
        """For advice that reaches the cluster the way this task did."""
        return commands_of_this_run(self.task_vars, self.options, self._loader)

    def context_of(self, kubeconfig: str | None) -> str | None:
        """The name of the context that the task uses."""
        context: str | None = self.options["context"]
        if kubeconfig and not context:
            paths = os.pathsep.join(map(os.path.expanduser, kubeconfig.split(os.pathsep)))
            # What needs the file says what is wrong with it. A parser's message could quote a key.
            with contextlib.suppress(Exception):
                context = require("kubernetes").config.list_kube_config_contexts(paths)[1]["name"]
        return context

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
        host = HostRoute(self.agent, self.access, options["route"])
        if not self._wants_pods(host):
            return Etcd(host, self.report)
        if self.kube is None:
            raise RemedyError("route: pod needs kubeconfig.")
        return Etcd(PodRoute(self.kube, timeout), self.report)

    @property
    def access(self) -> dict[str, Any]:
        given = {key: self.options[key] for key in ("endpoints", "validate_certs", *CREDENTIALS)}
        return given | {"timeout": self.duration("timeout")}

    @property
    def loader(self) -> Any:
        return self._loader

    @property
    def transfer(self) -> Transfer:
        return Transfer(self._connection)

    @property
    def transit(self) -> Transit:
        return Transit.of_this_run(self.task_vars)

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

    def _show(self, line: str) -> None:
        # A worker can outlive its killed controller. Every step is announced here first, so here it stops.
        if os.getppid() != self._controller_pid:
            os._exit(1)
        # To standard error, which leaves a machine-readable callback's output whole.
        if not self._task.no_log:
            _display().display(f"  [{self.host}] {line}", stderr=True)
