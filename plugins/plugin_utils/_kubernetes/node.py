"""The ways to the Kubernetes API: the task's kubeconfig, a control-plane node's own, or the controller's default."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from ...module_utils._errors import RemedyError, ReplyLostError
from ...module_utils._node import kubernetes
from ...module_utils._node.api import Answer, Call, exchange
from .._base.agent import Agent
from .api import ApiError, Kube

_STATUS = {"BadRequest": 400, "Forbidden": 403, "NotFound": 404, "Conflict": 409, "Expired": 410, "Invalid": 422}


class Node:
    """The task's host."""

    def __init__(self, agent: Agent) -> None:
        self.call = agent

    @functools.cached_property
    def facts(self) -> dict[str, Any]:
        return self.call(kubernetes.describe)

    @property
    def api(self) -> Kube | None:
        return _NodeKube(self) if self.facts["kubeconfig"] else None


class _NodeKube(Kube):
    """Through kubectl on the node, so that its keys stay there and the controller needs no route to the API."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.server = f"{node.facts['hostname']}:{node.facts['kubeconfig']}"

    def request(self, method: str, path: str, body: Any = None, query: dict[str, Any] | None = None) -> bytes:
        url = path + (f"?{urlencode(query)}" if query else "")
        reply = self._node.call(
            kubernetes.kubectl, method=method, url=url, body=None if body is None else json.dumps(body)
        )
        if "error" not in reply:
            return str(reply["output"]).encode()
        if status := _STATUS.get(reply["reason"]):
            raise ApiError(f"The Kubernetes API refused {method} {path} (HTTP {status}): {reply['error']}", status)
        raise ReplyLostError(f"the Kubernetes API does not answer kubectl with {self.server} ({reply['error']})")

    def exchange(self, calls: Sequence[Call]) -> list[Answer]:
        return self._node.call(exchange, calls)


def default_kubeconfig() -> str | None:
    """What kubectl on the controller would use."""
    paths = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")
    return paths if os.environ.get("KUBECONFIG") or os.path.isfile(paths) else None


def find_api(given: Kube | None, context: str | None, node: Node, is_controller: bool) -> Kube:
    """On a control-plane node its own cluster comes first: the controller's default may be quite another."""
    if given:
        return given
    default = default_kubeconfig()
    if not context and not (is_controller and default) and (api := node.api):
        return api
    if not default:
        raise RemedyError(
            "No way to Kubernetes was found. Give kubeconfig (in playbooks, remedy_kubeconfig), set KUBECONFIG, "
            "or run with become on a control-plane node that has kubectl."
        )
    return Kube(default, context)
