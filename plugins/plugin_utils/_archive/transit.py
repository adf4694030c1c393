"""Files that wait on the controller during a run, encrypted with a key that is only ever in the run's memory."""

from __future__ import annotations

import hmac
import io
import os
import secrets
import shutil
from collections.abc import Mapping
from typing import Any, BinaryIO, cast

from ansible import constants

from ...module_utils._errors import RemedyError
from ...module_utils._files import free_space
from ...module_utils._quantities import format_size
from .._base.libraries import require

_PREFIX = "remedy-transit-"
_BLOCK = 16


class Transit:
    def __init__(self, parent: str, secret: str) -> None:
        self._parent, self._secret = parent, secret.encode()
        self._folder = os.path.join(parent, _PREFIX + self._derive("").hex()[:12])

    @classmethod
    def of_this_run(cls, task_vars: Mapping[str, Any]) -> Transit:
        """A role's tasks share a key. Ansible removes its folder when the run ends."""
        key = task_vars.get("_remedy_run", {}).get("key")
        return cls(vars(constants)["DEFAULT_LOCAL_TMP"], str(key or secrets.token_hex()))

    def path_of(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def holds(self, path: str) -> bool:
        return os.path.dirname(path) == self._folder

    def create(self, name: str | None = None) -> BinaryIO:
        """Each name has a key of its own, so give one name only ever the same content."""
        os.makedirs(self._folder, mode=0o700, exist_ok=True)
        return self._sealed(self.path_of(name or secrets.token_hex(16)), "w+b")

    def open(self, path: str) -> BinaryIO:
        """One of these files, or any other."""
        if self.holds(path):
            return self._sealed(path, "rb")
        if path.startswith(os.path.join(self._parent, _PREFIX)):
            raise RemedyError(f"{path} is from another run, whose key is gone. Run this again.")
        return open(path, "rb")

    def require_room(self, size: int) -> None:
        if (free := free_space(self._parent)) < size:
            raise RemedyError(
                f"The controller has {format_size(free)} free in {self._parent}, and the snapshot needs "
                f"{format_size(size)}. Set ANSIBLE_LOCAL_TEMP to a folder with more room."
            )

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _sealed(self, path: str, mode: str) -> BinaryIO:
        return cast(BinaryIO, _SealedFile(path, mode, self._derive(os.path.basename(path))))

    def _derive(self, name: str) -> bytes:
        return hmac.digest(self._secret, name.encode(), "sha256")


class _SealedFile(io.RawIOBase):
    """AES in counter mode, which keeps sizes and offsets: a database is read at random. Its checksum guards it."""

    def __init__(self, path: str, mode: str, key: bytes) -> None:
        self.name = path
        self._ciphers = require("cryptography.hazmat.primitives.ciphers")
        self._algorithm = self._ciphers.algorithms.AES(key)
        self._stream: Any = None
        self._stream_at = -1
        self._file = open(path, mode)  # noqa: SIM115

    def read(self, size: int = -1) -> bytes:
        return self._apply(self.tell(), self._file.read(size))

    def write(self, data: Any) -> int:
        return self._file.write(self._apply(self.tell(), data))

    def pread(self, size: int, offset: int) -> bytes:
        return self._apply(offset, os.pread(self.fileno(), size, offset))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def seekable(self) -> bool:
        return True

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        """Good for the size and the dates, and not for the content."""
        self._file.flush()
        return self._file.fileno()

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()

    def _apply(self, offset: int, data: bytes) -> bytes:
        if offset != self._stream_at:
            counter = self._ciphers.modes.CTR((offset // _BLOCK).to_bytes(_BLOCK, "big"))
            self._stream = self._ciphers.Cipher(self._algorithm, counter).encryptor()
            self._stream.update(bytes(offset % _BLOCK))
        self._stream_at = offset + len(data)
        return bytes(self._stream.update(data))
