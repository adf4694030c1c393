"""How a place for backups is written: as a path on the controller, or as s3://BUCKET/PREFIX. Pure."""

from __future__ import annotations

import os
import re

_SCHEME = "s3://"
# No password, port or signature, which a message would then quote.
_BUCKET = re.compile(r"(?i:s3)://(?P<bucket>[A-Za-z0-9][\w.-]{1,253}[A-Za-z0-9])(?P<key>/[^@?\x00-\x1f]*)?", re.ASCII)


def in_bucket(place: str) -> tuple[str, str] | None:
    """The bucket and the key or prefix, if it is such a place."""
    found = _BUCKET.fullmatch(place.strip())
    names = [name for name in (found["key"] or "").split("/") if name] if found else []
    # Some servers and proxies resolve these, and others keep them.
    return (found["bucket"], "/".join(names)) if found and not {".", ".."} & set(names) else None


def tidied(place: str) -> str:
    """The one way to write it."""
    if found := in_bucket(place):
        return _SCHEME + "/".join(filter(None, found))
    return os.path.abspath(os.path.expanduser(place))
