"""Find an image in containerd's store. kubelet takes short names and digests; `ctr` only the stored name."""

from __future__ import annotations

from .._errors import RemedyError

_DEFAULT_REGISTRY = "docker.io"


def stored_name(image: str, listing: str) -> str:
    """`listing` is the output of `ctr images ls`, whose columns begin with name, type and digest."""
    digests = {row[0]: row[2] for row in map(str.split, listing.splitlines()[1:]) if len(row) > 2}
    name, _at, digest = image.partition("@")
    if digest:
        # The digest decides, as it does for kubelet: the tag beside it may have moved.
        found = [stored for stored, its in digests.items() if digest in (its, stored.partition("@")[2])]
    else:
        found = [stored for stored in (_in_full(name), name) if stored in digests]
    if not found:
        raise RemedyError(f"containerd has no image {image}.")
    return found[0]


def _in_full(name: str) -> str:
    registry, slash, path = name.partition("/")
    if not slash or not ("." in registry or ":" in registry or registry == "localhost"):
        registry, path = _DEFAULT_REGISTRY, name
    registry = registry.replace(f"index.{_DEFAULT_REGISTRY}", _DEFAULT_REGISTRY)
    if registry == _DEFAULT_REGISTRY and "/" not in path:
        path = f"library/{path}"
    return f"{registry}/{path}" if ":" in path else f"{registry}/{path}:latest"
