"""Refuse a secret or a URL where it does not belong, before any message or result can quote it. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._errors import RemedyError
from .places import in_bucket

# Of age, and PEM, also in base64 as a kubeconfig has it.
_PRIVATE_KEY = re.compile(r"(?i:AGE-SECRET-KEY-|AGE-PLUGIN-[A-Z0-9-]+-1)|PRIVATE KEY( BLOCK)?-----|LS0tLS1CRUdJTi")
_SECRET_SETTING = re.compile(r"(?i)password|(cluster|discovery)[-_]token|://[^/\s]*@")
_SECRET_WORD = re.compile(r"(?i)passw|_pass\b|token|://\S*[@?]")
_PATH_NAME = re.compile(
    r"(\w+_)?(dest|dir|paths?|cert|identity|kubeconfig|device|encryption_config)|client_key|restore_from|report"
)
_PATH_OPTIONS = ("snapshot", "source")
_URL = re.compile(r".*?([A-Za-z][A-Za-z0-9+.-]*)://")
# As scp and rclone write a place, and what a tool that tidies paths makes of a URL.
_REMOTE = re.compile(r"\s*([\w+.@\[\]-]+:[/~]|(?i:s3|gs|az|b2|swift):)")
_TAKE_BUCKETS = ("backup_dest", "restore_from")
# These may hold anything, and no message quotes them.
_FREE_FORM = ("password", "hosts", "before", "looks", "holders", "host_files", "members")


def refuse_misplaced(given: Mapping[str, Any], take_buckets: Sequence[str] = ()) -> None:
    """`given` holds a module's options or a role's variables, as the user wrote them."""
    for full_name, value in given.items():
        name = full_name.removeprefix("remedy_")
        if name in _FREE_FORM:
            continue
        is_path = bool(_PATH_NAME.fullmatch(name)) or name in _PATH_OPTIONS
        if any(map(_PRIVATE_KEY.search, _texts(value))):
            raise RemedyError(f"{full_name} holds a private key, so nothing was done. {_instead(name, is_path)}")
        if name == "endpoints" and any("@" in text for text in _texts(value)):
            raise RemedyError("An endpoint must not hold a user or password. Use the username and password options.")
        if name == "settings" and any(map(_SECRET_SETTING.search, _texts(value))):
            raise RemedyError(
                f"{full_name} holds a password or the cluster's token, so nothing was done. etcd reads those only "
                "when a cluster is founded. Take it out."
            )
        for entry in (value if isinstance(value, list) else [value]) if is_path else []:
            _require_path(full_name, entry, name in (*_TAKE_BUCKETS, *take_buckets))


def may_hold_secret(text: str) -> bool:
    return bool(_PRIVATE_KEY.search(text) or _SECRET_WORD.search(text))


def _require_path(name: str, value: Any, takes_bucket: bool) -> None:
    text = str(value)
    if takes_bucket and in_bucket(text):
        return
    if isinstance(value, Mapping) or "\n" in text.strip() or text.lstrip().startswith('{"'):
        raise RemedyError(f"{name} holds the content of a file, so nothing was done. Give the file's path.")
    url = _URL.match(text)
    # A kubeconfig may be a list of files, with colons between them.
    if url or (_REMOTE.match(text) and not name.endswith("kubeconfig")):
        # The rest of a URL can hold a password or a signature.
        what = f"a URL ({url[1]}://...)" if url else "a place on another machine"
        if takes_bucket:
            raise RemedyError(
                f"{name} is neither a path nor s3://BUCKET/PREFIX, so nothing was done. BUCKET is the bucket's name "
                "alone: the server goes into AWS_ENDPOINT_URL, and the keys into AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY. PREFIX cannot have @, ? or /../ in it."
            )
        raise RemedyError(
            f"{name} looks like {what}, so nothing was done. Give a path, and copy the files to or from there yourself."
        )


def _instead(name: str, is_path: bool) -> str:
    if name.endswith("recipients"):
        return "Give its public half, as `age-keygen -y` prints it."
    return "Give the path of a file, not its content." if is_path else "Take it out."


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for entry in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from _texts(entry)
    else:
        # A value from a vault is no str until it is made one.
        yield str(value)
