"""Container images made from the lab's programs, already unpacked in a containerd store that hosts start from."""

import hashlib
import io
import json
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

from tests.lab import programs
from tests.lab.sandbox import SYSTEM_PATH

from . import rootfs
from .machine import run

REPOSITORY = "lab.invalid"
PAUSE_IMAGE = f"{REPOSITORY}/pause:lab"
# What Kubernetes 1.34 ships.
ETCD_SERIES = "3.6"
# kubeadm chooses etcd's flags by this tag, and takes 3.6.0-lab for a version before 3.6.
ETCD_TAG = f"{ETCD_SERIES}.1-lab"
# Like the official image: etcd's three programs and no shell.
ETCD_IMAGE = f"{REPOSITORY}/etcd:{ETCD_TAG}"
# Like OpenShift's: the same, with a shell and curl.
TOOLS_IMAGE = f"{REPOSITORY}/etcd-tools:lab"
CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
APPLETS = ("sh", "env", "cat", "rm", "sleep", "ls", "mkdir", "df", "stat", "sha256sum")
IMPORT = """
"$0/containerd" --config containerd.toml --root "$1" --state "$PWD/state" --address "$PWD/socket" &
for archive in *.tar; do
    "$0/ctr" --address "$PWD/socket" --connect-timeout 120s --namespace k8s.io images import "$archive" || exit
done
kill $! && wait
"""


def kubernetes_version():
    return run(programs.kubernetes_bin() / "kubeadm", "version", "--output=short").stdout.strip()


def copy_store(folder):
    """Give a host its own store. Hard links make that quick, and let all hosts share one copy in memory."""
    store = _store()
    run("cp", "--archive", "--link", store, folder)
    for database in folder.glob("*/*.db"):
        database.unlink()
        shutil.copy(store / database.relative_to(folder), database)


def _store():
    base = rootfs.base_root()
    libc = _with_libraries(base, "/bin/busybox")
    busybox = libc.pop("/bin/busybox")
    etcd = libc | {f"/usr/local/bin/{name}": programs.etcd_bin(ETCD_SERIES) / name for name in programs.ETCD_PROGRAMS}
    shell = {f"/bin/{applet}": busybox for applet in APPLETS} | {"/usr/bin/env": busybox}
    images = {
        PAUSE_IMAGE: libc | {"/bin/sleep": busybox},
        ETCD_IMAGE: etcd,
        TOOLS_IMAGE: etcd | shell | _with_libraries(base, "/usr/bin/curl"),
    }
    version = kubernetes_version()
    for name in CONTROL_PLANE:
        images[f"{REPOSITORY}/{name}:{version}"] = libc | {f"/usr/local/bin/{name}": programs.kubernetes_bin() / name}

    def build(store):
        with tempfile.TemporaryDirectory() as scratch:
            for number, (tag, files) in enumerate(images.items()):
                _write_archive(Path(scratch, f"{number}.tar"), tag, files)
            unused = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
            Path(scratch, "containerd.toml").write_text(f"version = 2\ndisabled_plugins = {json.dumps(unused)}\n")
            apart = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", f"--wd={scratch}"]
            run(
                *apart,
                "sh",
                "-c",
                f"mount -t tmpfs -o size=512M tmpfs /run || exit\n{IMPORT}",
                base / "usr/bin",
                store,
                timeout=900,
            )

    recipe = [(tag, list(files), rootfs.fingerprint(files.values())) for tag, files in images.items()]
    return rootfs.cached("images", recipe, build)


def _with_libraries(base, program):
    """Map the paths of one of the root's programs, and of its libraries, to the files behind them."""
    paths = [program, *re.findall(r"(/\S+) \(0x", run("chroot", base, "ldd", program).stdout)]
    targets = run("chroot", base, "realpath", *paths).stdout.split()
    return {path: base / target.lstrip("/") for path, target in zip(paths, targets, strict=True)}


def _write_archive(path, tag, files):
    """Write a one-layer image in the format of `docker save`."""
    layer = _tar({name.lstrip("/"): source.read_bytes() for name, source in files.items()})
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Env": [f"PATH={SYSTEM_PATH}"], "Cmd": ["sleep", "inf"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"]}]
    documents = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    path.write_bytes(_tar({"layer.tar": layer, **documents}))


def _tar(contents):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in contents.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()
