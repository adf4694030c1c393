"""Find an image in containerd's store. kubelet takes short names and digests; `ctr` only the stored name."""

from __future__ import annotations

import contextlib
import shutil

from .._errors import RemedyError
from .._host.processes import run

_DEFAULT_REGISTRY = "docker.io"


def ctr_images() -> tuple[str, ...]:
    return (shutil.which("ctr", path="/usr/local/bin") or "ctr", "--namespace=k8s.io", "images")


def pull(image: str) -> None:
    """Unless containerd has it. Through the runtime, which knows the mirrors and their logins."""
    with contextlib.suppress(RemedyError):
        stored_name(image, run(*ctr_images(), "ls"))
        return
    try:
        run(shutil.which("crictl", path="/usr/local/bin") or "crictl", "pull", image, timeout=1800)
    except RemedyError as error:
        raise RemedyError(f"The image {image} could not be pulled: {error} Load it on this host.") from None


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
