"""Many requests to the Kubernetes API from a control-plane node, as its administrator. kubectl takes a process each."""

from __future__ import annotations

import base64
import http.client
import json
import os
import ssl
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import urlsplit

from .._errors import RemedyError
from .kubernetes import current_context

TIMEOUT = 30.0
AT_ONCE = 8


class Call(NamedTuple):
    method: str
    url: str
    content_type: str = "application/json"
    # In base64.
    body: str = ""

    @property
    def headers(self) -> dict[str, str]:
        return {"Content-Type": self.content_type, "Accept": "application/json"}


# The HTTP status and the body. Without an answer, 0 and the reason.
Answer = tuple[int, str]


def side_by_side(send: Callable[[Call], Answer], calls: Sequence[Call]) -> list[Answer]:
    """After one that got no answer the rest are not sent, since each would wait as long."""
    silence: list[Answer] = []

    def attempt(call: Call) -> Answer:
        answer = silence[0] if silence else send(call)
        if not answer[0]:
            silence.append(answer)
        return answer

    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(attempt, calls))


def exchange(calls: Sequence[Sequence[str]]) -> list[Answer]:
    configuration = json.loads(current_context())
    cluster, user = configuration["clusters"][0]["cluster"], configuration["users"][0]["user"]
    if "client-key-data" not in user or "certificate-authority-data" not in cluster:
        raise RemedyError("This node's kubeconfig has no client certificate. Give kubeconfig (remedy_kubeconfig).")
    server, own = urlsplit(cluster["server"]), threading.local()
    context = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    # Python reads a key only from a file. This one is in memory.
    with open(os.memfd_create("key"), "wb", buffering=0) as file:
        file.write(b"\n".join(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key")))
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")

    def send(call: Call) -> Answer:
        if not hasattr(own, "connection"):
            own.connection = http.client.HTTPSConnection(server.netloc, timeout=TIMEOUT, context=context)
        try:
            url, body = server.path.rstrip("/") + call.url, base64.b64decode(call.body) or None
            own.connection.request(call.method, url, body, call.headers)
            reply = own.connection.getresponse()
            return reply.status, reply.read().decode(errors="replace")
        except (OSError, http.client.HTTPException) as error:
            return 0, f"{cluster['server']}: {error}"

    return side_by_side(send, [Call(*call) for call in calls])
