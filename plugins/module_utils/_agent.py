"""The program that serves a task's calls on a host. The rest of module_utils arrives with it, and stays in memory."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
import time
import zlib
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

# A call prints a mark as it begins, its reply between two more, and the end.
READY, MARK, END = "<remedy.etcd ready>", "<remedy.etcd>", "<remedy.etcd end>"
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


def serve(stream: Any) -> None:
    """The stream has the sources, after their size, and then a call on each line."""
    if stream.name != 0:
        _remove_calls(os.path.dirname(stream.name))
    if sys.hexversion < 0x03090000:
        raise SystemExit(f"it has Python {sys.version.split()[0]}")
    sys.meta_path.insert(0, _Sources(json.loads(zlib.decompress(stream.read(int(stream.readline()))))))
    for line in stream:
        request = json.loads(line)
        _say(MARK)
        function = getattr(importlib.import_module(f"{PACKAGE}.{request['module']}"), request["function"])
        # A process for each call: it shares what is compiled, and nothing that a call leaves behind.
        if child := os.fork():
            os.waitpid(child, 0)
            _say(END)
            continue
        try:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.environ.update(request["environment"])
            # No text in the reply can then pass for a mark.
            _say(MARK + json.dumps(_reply(function, request["arguments"])).replace("<", "\\u003c") + MARK)
        except Exception as error:
            _say(f"{type(error).__name__}: {error}")
        finally:
            os._exit(0)


def _say(line: str) -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()


def _reply(function: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    errors = importlib.import_module(f"{PACKAGE}._errors")
    try:
        return {"value": function(**arguments)}
    except errors.RemedyError as error:
        return {"error": errors.encode_error(error)}
    except OSError as error:
        advice = " Use become." if isinstance(error, PermissionError) else ""
        return {
            "error": errors.encode_error(
                errors.RemedyError(f"{error.filename or 'The host'}: {error.strerror}.{advice}")
            )
        }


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
