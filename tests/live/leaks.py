"""Marked secrets, and the places where none may turn up."""

import base64
import contextlib
import os
import secrets
import subprocess
from pathlib import Path

from tests.lab.ansible import Ansible


class Secrets(dict):
    """By name."""

    def new(self, name):
        # Nothing in it says that it is one, so masking by a label does not hide it.
        return self.setdefault(name, f"mk{secrets.token_hex(12)}")

    def add_key(self, name, pem):
        """The longest line, but not the first, which keys of one kind largely share."""
        self[name] = max(pem.strip().splitlines()[2:-1], key=len)

    def found_in(self, content):
        content = content.encode() if isinstance(content, str) else content
        return [name for name, text in self.items() if any(content.find(form) >= 0 for form in _forms(text.encode()))]

    def found_under(self, *folders):
        found = {}
        for path in (Path(at, name) for folder in folders for at, _folders, names in os.walk(folder) for name in names):
            with contextlib.suppress(OSError):
                if path.is_file() and (names := self.found_in(path.read_bytes())):
                    found[str(path)] = names
        return found


def _forms(text):
    """As it is, and at each of the three places that it can have within base64."""
    return [text, *(base64.b64encode(text[shift:])[:-4] for shift in range(3))]


class ControllerDisk:
    """Holds the controller's home and temporary files. Its blocks also show files that are gone, or had no name."""

    def __init__(self, lab, folder):
        # In memory, where writing each block at once costs nothing.
        self._lab, self._image, self.path = lab, lab.folder / "memory/controller.img", folder / "controller"
        self.path.mkdir()
        subprocess.run(["mkfs.ext4", "-q", "-F", "-O", "^has_journal", self._image, "192M"], check=True)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        # SSH's masters would keep it mounted.
        for socket in (self._lab.folder / "ssh").glob("*"):
            subprocess.run(
                ["ssh", "-F", "/dev/null", "-S", socket, "-O", "exit", "lab"], capture_output=True, check=False
            )
        self._image.unlink()

    def ansible(self, inventory=None):
        mount = ["unshare", "--mount", "sh", "-c", 'mount -o loop,sync "$0" "$1" && shift && exec "$@"']
        places = dict.fromkeys(("HOME", "TMPDIR", "ANSIBLE_LOCAL_TEMP"), self.path)
        prefix = [*self._lab.network.enter(), *mount, self._image, self.path]
        return Ansible(inventory or self._lab.inventory, prefix=prefix, env=places)

    def holds(self, marked):
        with open(self._image, "rb") as file:
            chunks = iter(lambda: file.read(2**20), b"")
            return marked.found_in(b"".join(chunk for chunk in chunks if chunk != bytes(len(chunk))))
