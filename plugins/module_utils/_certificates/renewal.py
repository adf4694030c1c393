"""Renew certificates with kubeadm, keeping the old files, and put those back if anything fails."""

from __future__ import annotations

import os
import shutil
import ssl
import tempfile
import time
from typing import Any

from .._errors import RemedyError
from .._files import make_folder, sync, write_atomically
from .._host.processes import run
from .._jobs.journal import STATE_FOLDER
from .._jobs.runner import detached, host_lock
from .._wire import repeatable

_KUBEADM_FOLDERS = ("/usr/local/bin", "/usr/bin", "/opt/bin")


@repeatable
def check_renewal(folder: str) -> None:
    """`folder` is kubeadm's certificate directory."""
    if os.geteuid() != 0:
        raise RemedyError("Renewing certificates needs root. Use become.")
    _kubeadm()
    if not os.path.isfile(key := f"{folder}/etcd/ca.key"):
        raise RemedyError(f"kubeadm cannot sign on this host: {key} is missing. Renew them where the CA's key is kept.")


def renew(folder: str, files: dict[str, str], ask_cluster: bool) -> dict[str, Any]:
    """`files` maps kubeadm's name for each certificate to its path. Returns where the old files are kept."""
    check_renewal(folder)
    with host_lock():
        return detached(lambda: _renew(folder, files, ask_cluster))


def _renew(folder: str, files: dict[str, str], ask_cluster: bool) -> dict[str, Any]:
    old = {path: _read(path) for certificate in files.values() for path in (certificate, _key_of(certificate))}
    kept = _keep(old, folder)
    # Without a kubeconfig, kubeadm uses its defaults at once, where it would first wait for an API that is down.
    options = [f"--cert-dir={folder}", *([] if ask_cluster else [f"--kubeconfig={kept}/none"])]
    try:
        for name, certificate in files.items():
            output = run(_kubeadm(), "certs", "renew", name, *options)
            if _read(certificate) == old[certificate]:
                raise RemedyError(f"kubeadm did not renew {certificate}: {output.strip()[-300:]}")
            # Fails unless the key belongs to the certificate.
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(certificate, _key_of(certificate), password="")
            sync(certificate)
            sync(_key_of(certificate))
    except (OSError, RemedyError) as error:
        for path, content in old.items():
            if not os.path.exists(path) or _read(path) != content:
                write_atomically(path, content)
        shutil.rmtree(kept)
        raise RemedyError(f"{str(error).rstrip('.')}. The old files are back in place.") from None
    return {"old_files": kept}


def _keep(files: dict[str, bytes], folder: str) -> str:
    kept = tempfile.mkdtemp(prefix=time.strftime("certificates-%Y%m%dT%H%M%SZ-", time.gmtime()), dir=STATE_FOLDER)
    sync(STATE_FOLDER)
    for path, content in files.items():
        copy = os.path.join(kept, os.path.relpath(path, folder))
        make_folder(os.path.dirname(copy), 0o700)
        write_atomically(copy, content)
    return kept


def _key_of(certificate: str) -> str:
    return f"{os.path.splitext(certificate)[0]}.key"


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _kubeadm() -> str:
    found = shutil.which("kubeadm") or shutil.which("kubeadm", path=os.pathsep.join(_KUBEADM_FOLDERS))
    if not found:
        raise RemedyError("kubeadm is not installed on this host. Install the cluster's version of it.")
    return found
