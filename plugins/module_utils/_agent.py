"""The host end of a call from an action plugin, shared by the private modules."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ._errors import RemedyError, encode_error

# A payload is started within moments of its arrival.
_ABANDONED_AFTER = 60


def serve(handle: Callable[..., Any]) -> None:
    """Call `handle` with the request's fields, and return its value or its error."""
    module: Any = AnsibleModule(  # type: ignore[no-untyped-call,unused-ignore]
        argument_spec={"request": {"type": "str", "required": True, "no_log": True}}, supports_check_mode=True
    )
    # The request is masked as one string. Were the password masked by itself, the password "etcd" would
    # garble every member's name. JSON text also keeps Ansible from reading anything in it as a template.
    request = json.loads(module.params["request"])
    envelope = request.pop("envelope")
    os.environ.update(envelope["environment"])
    if envelope["payload_folder"]:
        _remove_payloads(envelope["payload_folder"].rstrip("/"))
    try:
        reply = {"value": handle(**request)}
    except RemedyError as error:
        reply = {"error": encode_error(error)}
    except OSError as error:
        advice = " Use become." if isinstance(error, PermissionError) else ""
        reply = {"error": encode_error(RemedyError(f"{error.filename or 'The host'}: {error.strerror}.{advice}"))}
    module.exit_json(reply=json.dumps(reply))


def _remove_payloads(ours: str) -> None:
    """Without pipelining the request came in a file, which only a controller that stays alive removes."""
    parent = os.path.dirname(ours)
    with contextlib.suppress(OSError):
        for folder in (os.path.join(parent, name) for name in os.listdir(parent) if name.startswith("ansible-tmp-")):
            with contextlib.suppress(OSError):
                for entry in os.scandir(folder):
                    if entry.name.startswith("AnsiballZ__") and (folder == ours or _is_abandoned(entry, ours)):
                        os.remove(entry)


def _is_abandoned(payload: os.DirEntry[str], ours: str) -> bool:
    status = os.lstat(os.path.dirname(payload))
    if status.st_uid != os.stat(ours).st_uid or not payload.is_file(follow_symlinks=False):
        return False
    with open(payload, "rb") as file:
        return time.time() - payload.stat().st_mtime > _ABANDONED_AFTER and b".remedy.etcd." in file.read(2**22)


def serve_functions(*functions: Callable[..., Any]) -> None:
    """Serve the one of these that the request names."""
    by_name = {function.__name__: function for function in functions}
    serve(lambda operation, arguments: by_name[operation](**arguments))
