"""A folder, ports and processes that go away with their owner, even one that is killed."""

import os
import random
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

# Below the kernel's range for outgoing connections, which could take the port of a stopped member.
PORTS = range(20000, 32000)
GUARDIAN = 'trap "" HUP; read -r line; rm -rf "$1"; kill -s KILL 0'
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Sandbox:
    def __init__(self, parent="/dev/shm"):
        self.folder = Path(tempfile.mkdtemp(prefix="remedy-lab-", dir=parent))
        self._claims = []
        self._processes = []
        # Its input closes when the owner dies, and every process of the sandbox is in its group.
        self._guardian = subprocess.Popen(
            ["sh", "-c", GUARDIAN, "guardian", self.folder], stdin=subprocess.PIPE, process_group=0
        )

    def port(self):
        """A free port that no other sandbox on this machine will be given."""
        for port in random.SystemRandom().sample(PORTS, 500):
            claim = socket.socket(socket.AF_UNIX)
            try:
                claim.bind(f"\0remedy-lab-port-{port}")
                socket.create_server(("127.0.0.1", port)).close()
            except OSError:
                claim.close()
                continue
            self._claims.append(claim)
            return port
        raise OSError("no free port")

    def spawn(self, command, log, env=None):
        with open(log, "ab") as output:
            process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                env={"PATH": SYSTEM_PATH, "HOME": str(self.folder), **(env or {})},
                process_group=self._guardian.pid,
            )
        self._processes.append(process)
        return process

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
        self._guardian.stdin.close()
        self._guardian.wait()
        for claim in self._claims:
            claim.close()
        if os.path.exists(self.folder):
            shutil.rmtree(self.folder)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()
