"""Runs Ansible's own tools on a copy of the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.lab import programs
from tests.lab.ansible import ROOT
from tests.lab.sandbox import SYSTEM_PATH

BIN = Path(sys.executable).parent
# What pip needs in order to use the machine's own mirror. Nothing else is inherited.
INHERITED = ("PIP_", "SSL_CERT_", "REQUESTS_CA_", "REMEDY_LAB_", "CI", "http_proxy", "https_proxy", "no_proxy")


def run(*command, cwd=ROOT, env=None):
    """The command's output. It must succeed."""
    inherited = {name: value for name, value in os.environ.items() if name.startswith(INHERITED)}
    home = programs.cache() / "tools-home"
    home.mkdir(exist_ok=True)
    settings = {
        **inherited,
        "PATH": os.pathsep.join([str(BIN), SYSTEM_PATH]),
        "HOME": home,
        "LANG": "C.UTF-8",
        "REMEDY_LAB_CACHE": programs.cache(),
        **(env or {}),
    }
    if (pip_config := Path.home() / ".config/pip/pip.conf").exists():
        settings.setdefault("PIP_CONFIG_FILE", pip_config)
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={name: str(value) for name, value in settings.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-20_000:]
    return done.stdout


def copy_checkout(target, links=False):
    """The files that git knows or would add. `links` keeps those that make a checkout run in place."""
    listed = run("git", "-c", "safe.directory=*", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in filter(None, listed.split("\0")):
        if os.path.lexists(ROOT / name) and (links or not name.startswith("collections/")):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, target / name, follow_symlinks=False)
    return target
