"""The `leader_election` module."""

from __future__ import annotations

import re
from typing import Any, ClassVar

from ..module_utils._errors import RemedyError
from ..modules.leader_election import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._kubernetes.node import find_api
from ..plugin_utils._leases.files import FileTuning
from ..plugin_utils._leases.live import LiveTuning
from ..plugin_utils._leases.timings import FIELDS, Goal
from ..plugin_utils._leases.tuning import Request


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION
    constraints: ClassVar[dict[str, Any]] = {
        "mutually_exclusive": [("profile", "tolerate", name) for name in FIELDS],
        "required_one_of": [("profile", "tolerate", *FIELDS)],
    }

    def perform(self) -> None:
        given = self.options
        values = {name: self.duration(name) for name in FIELDS if given[name] is not None}
        request = Request(
            Goal(given["profile"], self.optional_duration("tolerate"), values),
            **{key: given[key] for key in ("kind", "name", "namespace", "container")},
            spelling=self._spelling(),
            wait_timeout=self.duration("wait_timeout") if given["wait"] else None,
        )
        if given["path"]:
            FileTuning(self.node, self.kube, request, self.report).run(given["path"])
        elif request.kind and request.kind != "Pod" and request.name and request.namespace:
            kube = find_api(self.kube, given["context"], self.node, self.on_controller)
            LiveTuning(kube, request, self.report).run()
        else:
            raise RemedyError(
                "Give path for a file, as for a static pod, or all of kind, namespace and name for a live "
                "Deployment, StatefulSet or DaemonSet."
            )

    def _spelling(self) -> dict[str, str]:
        spelling = {name: flag.lstrip("-") for name, flag in (self.options["flags"] or {}).items() if flag}
        for name, flag in spelling.items():
            if not re.fullmatch(r"[A-Za-z][\w.-]*", flag, re.ASCII) or list(spelling.values()).count(flag) > 1:
                raise RemedyError(f"flags.{name}: {flag!r} is not a flag's own name. Write it like --lease-duration.")
        return spelling
