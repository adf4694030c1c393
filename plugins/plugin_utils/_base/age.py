"""Encrypt and decrypt in age's format, in constant memory. No message quotes a key."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, BinaryIO

from ...module_utils._errors import RemedyError
from ...module_utils._quantities import MIB
from .libraries import require

MAGIC = b"age-encryption.org/"


class IdentityError(RemedyError):
    """The identity file cannot be used, or has not the right key."""


def public_keys(entries: list[str]) -> list[str]:
    """One key for each line, without comments. An entry may be the whole text of a recipients file."""
    lines = _key_lines("\n".join(entries))
    if entries and not lines:
        raise RemedyError("recipients holds no key. Give one, or leave the option out for a backup in the clear.")
    return list(dict.fromkeys(" ".join(line.split()[:2]) if line.startswith("ssh-") else line for line in lines))


def parse_recipients(keys: list[str]) -> list[Any]:
    recipients = []
    for number, key in enumerate(keys, 1):
        pyrage = require("pyrage")
        try:
            recipients.append((pyrage.ssh if key.startswith("ssh-") else pyrage.x25519).Recipient.from_str(key))
        except pyrage.RecipientError:
            raise RemedyError(
                f"recipients: key {number} is not a public key. Those start with age1, ssh-ed25519 or ssh-rsa. "
                "Give the key itself, as `age-keygen -y FILE` prints it."
            ) from None
    return recipients


def encrypt(source: BinaryIO, target: BinaryIO, recipients: list[Any]) -> None:
    with _Watch() as watch:
        require("pyrage").encrypt_io(watch.of(source), watch.of(target), recipients)


def decrypt(source: BinaryIO, target: BinaryIO, path: str, identity_file: str) -> None:
    """`path` names the source in errors."""
    pyrage, identities = require("pyrage"), _identities(os.path.expanduser(identity_file))
    try:
        with _Watch() as watch:
            pyrage.decrypt_io(watch.of(source), watch.of(target), identities)
    except pyrage.DecryptError as error:
        raise IdentityError(
            f"The key in {identity_file} does not open {path} ({error}). Give the identity of one of its recipients."
        ) from None
    except OSError as error:
        # The library reports a cut or altered file this way, with no error number.
        raise RemedyError(f"{path} cannot be decrypted: {error.strerror or 'it is cut short or damaged'}.") from None


class _Watch:
    """Raises a file's own error. The library rewords those, and drops one from its last write."""

    def __init__(self) -> None:
        self._error: Exception | None = None

    def __enter__(self) -> _Watch:
        return self

    def __exit__(self, *_raised: object) -> None:
        if self._error:
            raise self._error from None

    def of(self, file: BinaryIO) -> SimpleNamespace:
        names = ("read", "write", "flush", "seek")
        return SimpleNamespace(**{name: functools.partial(self._call, getattr(file, name)) for name in names})

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except Exception as error:
            self._error = self._error or error
            raise


def _identities(identity_file: str) -> list[Any]:
    pyrage = require("pyrage")
    try:
        with open(identity_file, "rb") as file:
            content = file.read(MIB)
        # PowerShell saves UTF-16.
        lines = _key_lines(content.decode(json.detect_encoding(content), errors="replace"))
        if lines and lines[0].startswith("-----BEGIN"):
            return [pyrage.ssh.Identity.from_buffer("\n".join([*lines, ""]).encode())]
        return [pyrage.x25519.Identity.from_str(line) for line in lines or [""]]
    except OSError as error:
        raise IdentityError(f"The identity file {identity_file} cannot be read: {error.strerror}.") from None
    except pyrage.IdentityError:
        raise IdentityError(
            f"{identity_file} is not an identity file. Give one from age-keygen, or an SSH private key, "
            "without a passphrase."
        ) from None


def _key_lines(text: str) -> list[str]:
    lines = (line.strip("\ufeff \t") for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]
