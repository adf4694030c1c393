"""Open what the apiserver has encrypted at rest. No key or value goes into a message."""

from __future__ import annotations

import base64
import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import yaml

from ...module_utils._deletions.history import LANDMARK, Landmark
from ...module_utils._deletions.keys import Name
from ...module_utils._deletions.values import sealed_with
from ...module_utils._errors import RemedyError
from ...module_utils._quantities import MIB, format_size
from .._base.libraries import require
from .stored import Stored, UnreadableError

_MAX_CONFIGURATION = MIB
# The value's parts before its ciphertext: k8s, enc, the provider, v1 and the key's name.
_PREFIX_PARTS = 5


def _aescbc(secret: bytes, sealed: bytes, _key: bytes) -> bytes:
    ciphers, padding = (require(f"cryptography.hazmat.primitives.{name}") for name in ("ciphers", "padding"))
    decryptor = ciphers.Cipher(ciphers.algorithms.AES(secret), ciphers.modes.CBC(sealed[:16])).decryptor()
    unpadder = padding.PKCS7(128).unpadder()
    return bytes(unpadder.update(decryptor.update(sealed[16:]) + decryptor.finalize()) + unpadder.finalize())


def _aesgcm(secret: bytes, sealed: bytes, key: bytes) -> bytes:
    try:
        return bytes(
            require("cryptography.hazmat.primitives.ciphers.aead").AESGCM(secret).decrypt(sealed[:12], sealed[12:], key)
        )
    except require("cryptography.exceptions").InvalidTag:
        raise ValueError("wrong key") from None


def _secretbox(secret: bytes, sealed: bytes, _key: bytes) -> bytes:
    try:
        return bytes(require("nacl.secret").SecretBox(secret).decrypt(sealed))
    except require("nacl.exceptions").CryptoError:
        raise ValueError("wrong key") from None


_CIPHERS: dict[str, Callable[[bytes, bytes, bytes], bytes]] = {
    "aescbc": _aescbc,
    "aesgcm": _aesgcm,
    "secretbox": _secretbox,
}


class Keyring:
    """`configurations` are read one by one, as long as a key is missing: a backup's must first be unpacked."""

    def __init__(self, configurations: Iterable[str | bytes]) -> None:
        self._unread = iter(configurations)
        # After a rotation, one name can stand for several keys.
        self._keys: list[tuple[str, bytes]] = []

    def knows(self, label: str) -> bool:
        return next(self._secrets(label), None) is not None

    def uid_of(self, landmark: Landmark | None) -> str:
        """Empty if unknown."""
        with contextlib.suppress(UnreadableError):
            return self.open(landmark.key, LANDMARK, base64.b64decode(landmark.value)).uid if landmark else ""
        return ""

    def open(self, key: str, name: Name, value: bytes) -> Stored:
        if not (label := sealed_with(value)):
            return Stored.of(name, value)
        provider, sealed = label.partition(":")[0], value.split(b":", _PREFIX_PARTS)[-1]
        if provider not in _CIPHERS:
            raise UnreadableError(
                f"is encrypted by KMS ({label}), which only the apiserver's plugin can open. Restore a backup into a "
                "cluster that has this plugin, and copy it from there"
            )
        for secret in self._secrets(label):
            # aescbc does not notice a wrong key, but what it gives then is no object.
            with contextlib.suppress(ValueError, UnreadableError):
                return Stored.of(name, _CIPHERS[provider](secret, sealed, key.encode()))
        raise UnreadableError(
            f"is encrypted with the key {label}, and no key that was found opens it. Give the apiserver's "
            "EncryptionConfiguration of that time as remedy_undelete_encryption_config, or a backup that holds it"
        )

    def _secrets(self, label: str) -> Iterator[bytes]:
        tried = 0
        while label.partition(":")[0] in _CIPHERS:
            yield from (secret for name, secret in self._keys[tried:] if name == label)
            tried = len(self._keys)
            if (configuration := next(self._unread, None)) is None:
                return
            self._keys += keys_in(configuration)


def keys_in(configuration: str | bytes) -> list[tuple[str, bytes]]:
    """Each with PROVIDER:NAME. Empty for anything but an EncryptionConfiguration."""
    try:
        documents: list[Any] = [one for one in yaml.safe_load_all(configuration) if one]
        return [
            (f"{provider}:{key['name']}", base64.b64decode(key["secret"]))
            for rule in documents[0]["resources"]
            for entry in rule["providers"]
            for provider, settings in entry.items()
            if provider in _CIPHERS and settings
            for key in settings["keys"]
        ]
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []


def read_configuration(path: str) -> bytes:
    """The user's own file."""
    path = os.path.expanduser(path.strip())
    if not os.path.isfile(path):
        raise RemedyError(f"encryption_config: {path} is not a file on the controller. Check the path.")
    try:
        with open(path, "rb") as file:
            content = file.read(_MAX_CONFIGURATION + 1)
    except OSError as error:
        raise RemedyError(f"encryption_config: {path} cannot be read: {error.strerror}.") from None
    if len(content) > _MAX_CONFIGURATION:
        raise RemedyError(f"encryption_config: {path} is over the limit of {format_size(_MAX_CONFIGURATION)}.")
    try:
        list(yaml.safe_load_all(content))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own message would quote the keys.
        where = f" at line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise RemedyError(f"encryption_config: {path} is not valid YAML or JSON{where}. Copy it again.") from None
    if not keys_in(content):
        raise RemedyError(
            f"encryption_config: {path} is not an EncryptionConfiguration with an aescbc, aesgcm or secretbox key. "
            "Give the file that the apiserver's --encryption-provider-config names."
        )
    return content
