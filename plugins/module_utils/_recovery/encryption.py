"""The names of the keys with which this host's apiserver can read what is encrypted at rest. No key leaves the host."""

from __future__ import annotations

import os
import re

from .._host.processes import find_processes, read_text
from .._wire import repeatable

# A host has no YAML parser. In YAML and in JSON, a key's name follows its provider's.
_WORDS = re.compile(
    r"""\b(aescbc|aesgcm|secretbox|kms)["']?\s*:|\bname["']?\s*:\s*(?:"([^"]*)"|'([^']*)'|([^,}\r\n]+))"""
)


@repeatable
def encryption_keys(path: str) -> list[str] | None:
    """Each as PROVIDER:NAME. `path` is as the apiserver sees it. None if the file is not found."""
    roots = [f"/proc/{process.pid}/root" for process in find_processes("kube-apiserver")]
    found = next((root + path for root in (*roots, "") if os.path.isfile(root + path)), None)
    return None if found is None else key_names(read_text(found))


def key_names(configuration: str) -> list[str]:
    names, provider = [], ""
    for word, *name in _WORDS.findall(re.sub(r"(?m)(^|\s)#.*", "", configuration)):
        provider = word or provider
        if not word:
            names.append(f"{provider}:{''.join(name).strip()}")
    return names
