"""The program that a host runs for each call. The rest of module_utils arrives with it, and stays in memory."""

from __future__ import annotations

import binascii
import contextlib
import importlib
import json
import os
import sys
import time
import zlib
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

# Printed as the call begins, and again after its reply.
MARK = "<remedy.etcd>"
FILE_NAME = "remedy-etcd-call"
PACKAGE = "remedy_etcd"
# A call that came in a file is started within moments of its arrival.
_ABANDONED_AFTER = 60


class _Sources:
    """Imports from the texts that were sent, and so compiles only what the call needs."""

    def __init__(self, texts: dict[str, str]) -> None:
        self._texts = texts

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=name not in self._texts) if name.startswith(PACKAGE) else None

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def get_code(self, name: str) -> CodeType:
        return compile(source=self._texts.get(name, "").encode(), filename=name, mode="exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        exec(self.get_code(module.__name__), vars(module))


def serve(sources: bytes, call: bytes) -> None:
    request = json.loads(binascii.a2b_base64(call))
    if request["folder"]:
        _remove_calls(request["folder"].rstrip("/"))
    if sys.hexversion < 0x03090000:
        sys.exit(f"it has Python {sys.version.split()[0]}")
    print(MARK, flush=True)
    os.environ.update(request["environment"])
    sys.meta_path.insert(0, _Sources(json.loads(zlib.decompress(binascii.a2b_base64(sources)))))
    errors = importlib.import_module(f"{PACKAGE}._errors")
    function = getattr(importlib.import_module(f"{PACKAGE}.{request['module']}"), request["function"])
    try:
        reply = {"value": function(**request["arguments"])}
    except errors.RemedyError as error:
        reply = {"error": errors.encode_error(error)}
    except OSError as error:
        advice = " Use become." if isinstance(error, PermissionError) else ""
        failure = errors.RemedyError(f"{error.filename or 'The host'}: {error.strerror}.{advice}")
        reply = {"error": errors.encode_error(failure)}
    # The mark's first character is escaped, so that no text in the reply can end it.
    print(MARK + json.dumps(reply).replace("<", "\\u003c") + MARK, flush=True)


def _remove_calls(ours: str) -> None:
    """A call's file can hold a password, and only a controller that stays alive would remove it."""
    with contextlib.suppress(OSError):
        for folder in os.scandir(os.path.dirname(ours)):
            with contextlib.suppress(OSError):
                path = os.path.join(folder, FILE_NAME)
                is_the_logins = folder.stat(follow_symlinks=False).st_uid == os.stat(ours).st_uid
                is_abandoned = time.time() - os.lstat(path).st_mtime > _ABANDONED_AFTER
                if folder.path == ours or (is_the_logins and is_abandoned and not folder.is_symlink()):
                    os.remove(path)
