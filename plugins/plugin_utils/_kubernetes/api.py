"""The Kubernetes API as plain JSON, over the official client's configuration and transport."""

from __future__ import annotations

import base64
import contextlib
import http.client
import json
import os
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any
from urllib.parse import urlencode

from ...module_utils._errors import RemedyError, ReplyLostError, TransientError
from ...module_utils._etcd.observe import in_background
from ...module_utils._node.api import AT_ONCE, TIMEOUT, Answer, Call, side_by_side
from .._base.libraries import require
from .._base.retry import retrying

_PAGE_SIZE = 500


class ApiError(RemedyError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Kube:
    def __init__(self, kubeconfig: str, context: str | None = None) -> None:
        self._library = require("kubernetes")
        self._urllib3 = require("urllib3")
        self._configuration = self._library.client.Configuration()
        paths = os.pathsep.join(map(os.path.expanduser, kubeconfig.split(os.pathsep)))
        if not any(map(os.path.isfile, paths.split(os.pathsep))):
            raise RemedyError(f"kubeconfig: {kubeconfig} does not exist on the controller. Check the path.")
        try:
            self._library.config.load_kube_config(paths, context, self._configuration, persist_config=False)
        except self._library.config.ConfigException as error:
            raise RemedyError(f"kubeconfig: {kubeconfig} cannot be used: {error}. Check it, and context.") from None
        except Exception as error:
            # A parser's message would quote the file, which holds keys.
            raise RemedyError(
                f"kubeconfig: {kubeconfig} is not a readable kubeconfig ({type(error).__name__})."
            ) from None
        self.server: str = self._configuration.host.rstrip("/")
        self._configuration.connection_pool_maxsize = AT_ONCE
        self._pool = self._library.client.ApiClient(self._configuration).rest_client.pool_manager

    def get(self, path: str, **query: Any) -> Any:
        """One object, retrying what is transient; None if it does not exist."""
        try:
            return retrying(lambda: json.loads(self.request("GET", path, query=query)), TIMEOUT / 3)
        except ApiError as error:
            if error.status != 404:
                raise
        return None

    def items(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """Every item of a list, a page at a time."""
        position: dict[str, str] = {}
        while page := self.get(path, limit=_PAGE_SIZE, **query, **position):
            yield from page.get("items") or []
            position = {"continue": page["metadata"].get("continue")}
            if not position["continue"]:
                return

    def replace(self, path: str, body: dict[str, Any]) -> None:
        """Write an object back. If someone else wrote it first, that is transient: read it again and retry."""
        try:
            self.request("PUT", path, body, {"fieldManager": "remedy.etcd"})
        except ApiError as error:
            if error.status == 409:
                raise TransientError(f"someone else changed {body['metadata']['name']} meanwhile") from None
            raise

    def request(self, method: str, path: str, body: Any = None, query: dict[str, Any] | None = None) -> bytes:
        """One attempt. A refusal is an ApiError with its HTTP status."""
        headers = {"Content-Type": "application/json", "Accept": "application/json, */*", **self._login()}
        url = self.server + path + (f"?{urlencode(query)}" if query else "")
        payload = None if body is None else json.dumps(body).encode()
        try:
            reply = self._pool.request(method, url, body=payload, headers=headers, timeout=TIMEOUT, retries=False)
        except self._urllib3.exceptions.HTTPError as error:
            if "CERTIFICATE" in str(error):
                raise RemedyError(f"TLS to {self.server} failed: {error}.", "Check the kubeconfig.") from None
            raise ReplyLostError(f"the Kubernetes API at {self.server} does not answer ({error})") from None
        if reply.status < 300:
            return bytes(reply.data)
        detail = reply.data[:300].decode(errors="replace")
        with contextlib.suppress(ValueError, KeyError, TypeError):
            detail = json.loads(reply.data)["message"]
        message = f"The Kubernetes API refused {method} {path} (HTTP {reply.status}): {detail}"
        if reply.status == 429 or (reply.status >= 500 and "space exceeded" not in detail):
            raise ReplyLostError(message)
        raise ApiError(message, reply.status)

    def exchange(self, calls: Sequence[Call]) -> list[Answer]:
        """One attempt at each, several at a time."""
        login = self._login()

        def send(call: Call) -> Answer:
            sent = {"body": base64.b64decode(call.body) or None, "headers": call.headers | login}
            try:
                reply = self._pool.request(call.method, self.server + call.url, **sent, timeout=TIMEOUT, retries=False)
            except self._urllib3.exceptions.HTTPError as error:
                return 0, f"{self.server}: {error}"
            return reply.status, reply.data.decode(errors="replace")

        return side_by_side(send, calls)

    def _login(self) -> dict[str, str]:
        return {one["key"]: one["value"] for one in self._configuration.auth_settings().values() if one["value"]}

    def execute(
        self,
        pod: dict[str, Any],
        container: str,
        command: list[str],
        timeout: float,
        stdin: str = "",
        sink: Callable[[bytes], object] | None = None,
    ) -> tuple[int, str, str]:
        """Run a command in a container: exit status, output and error output. `sink` takes the output instead."""
        options = {"container": container, "command": command, "stdin": bool(stdin), "stdout": True, "stderr": True}
        session = self._open(self._library.stream.stream, "exec", pod, timeout, binary=True, **options)
        # The client keeps a second copy of all output, unless told otherwise.
        session._all = self._library.stream.ws_client._IgnoredIO()
        channels: dict[int, list[bytes]] = {1: [], 2: [], 3: []}
        deadline = time.monotonic() + timeout
        try:
            if stdin:
                session.write_stdin(stdin.encode())
            while session.is_open() and time.monotonic() < deadline:
                session.update(timeout=1)
                for number, parts in channels.items():
                    (sink if sink and number == 1 else parts.append)(session._channels.pop(number, b""))
        except (ConnectionError, ssl.SSLError, require("websocket").WebSocketException):
            pass
        finally:
            session.close(timeout=0)
        output, errors, outcome = (b"".join(parts).decode(errors="replace") for parts in channels.values())
        return _exit_status(outcome, pod["metadata"]["name"], command[0]), output, errors

    def fetch_from_pod(self, pod: dict[str, Any], port: int, path: str, timeout: float) -> str:
        """GET over a port-forward, in plain HTTP."""
        forward = self._open(self._library.stream.portforward, "portforward", pod, timeout, ports=str(port))
        session = http.client.HTTPConnection("localhost", port)
        try:
            session.sock = forward.socket(port)
            session.sock.settimeout(timeout)
            session.request("GET", path)
            return session.getresponse().read().decode(errors="replace")
        except (OSError, http.client.HTTPException) as error:
            raise TransientError(f"port {port} of {pod['metadata']['name']} does not answer ({error})") from None
        finally:
            session.close()
            forward.close()

    def _open(self, opener: Any, verb: str, pod: dict[str, Any], timeout: float, **options: Any) -> Any:
        # A client of its own: the library patches it for the call, which threads cannot share.
        api = self._library.client.CoreV1Api(self._library.client.ApiClient(self._configuration))
        method, name = getattr(api, f"connect_get_namespaced_pod_{verb}"), pod["metadata"]["name"]
        # The library's handshake has no timeout.
        opening = in_background(
            lambda: opener(method, name, pod["metadata"]["namespace"], _preload_content=False, **options)
        )
        try:
            return opening.result(timeout)
        except self._library.client.ApiException as error:
            cause = str(error.reason).partition("-+-+-")[0].strip()
            if any(f"status {code}" in cause for code in (401, 403)):
                raise RemedyError(f"The kubeconfig's user may not use pods/{verb} on {name} ({cause}).") from None
            raise TransientError(f"pod {name} cannot be entered ({cause})") from None
        except futures.TimeoutError:
            # The request may yet be served, and the command then runs.
            raise ReplyLostError(f"the Kubernetes API did not open pod {name} within {timeout:g} s") from None


def _exit_status(outcome: str, pod_name: str, program: str) -> int:
    try:
        status = json.loads(outcome)
    except ValueError:
        raise ReplyLostError(f"the session with pod {pod_name} ended before {program} did") from None
    causes = {cause.get("reason"): cause.get("message") for cause in status.get("details", {}).get("causes", [])}
    if status.get("status") == "Success" or "ExitCode" in causes:
        return int(causes.get("ExitCode", 0))
    if "executable file not found" in status.get("message", ""):
        return 127
    raise ReplyLostError(f"{program} failed in pod {pod_name}: {status.get('message')}")
