"""Many open connections to etcd from one process on a lab host. Each is dialled again as soon as it closes.

Named kube-apiserver, it stands in for one with thousands of custom resources, which no lab has the memory for. It takes
the apiserver's flags, and like it sends a small frame on each connection every 30 s. This file also runs on the host.
"""

import argparse
import asyncio
import contextlib
import random
import resource
import shlex
import ssl
from pathlib import Path
from urllib.parse import urlsplit

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
WINDOW_UPDATE = b"\0\0\4\x08\0\0\0\0\0\0\0\0\1"
LIFETIME = 1800


class Crowd:
    """`files` are the CA, certificate and key on the host. With `waits`, the block begins once all are open."""

    def __init__(self, host, size, servers, files=(), name="kube-apiserver", waits=True):
        self._waits = waits
        self._host, self._size, self._unit = host, size, f"crowd-{name}"
        flags = [f"--etcd-{kind}file={path}" for kind, path in zip(("ca", "cert", "key"), files, strict=False)]
        words = ["/run/crowd.py", f"--etcd-servers={servers}", *flags, f"--size={size}", f"--count=/run/{self._unit}"]
        self._command = f"exec -a {name} python3 {shlex.join(words)}"

    @property
    def answered(self):
        """How many of its connections are open, and have heard from etcd."""
        return int(self._host.run(["cat", f"/run/{self._unit}"], check=False).stdout or 0)

    def await_all(self, timeout=90):
        from tests.lab.waiting import wait_for

        wait_for(lambda: self.answered == self._size, f"{self._size} connections", timeout, interval=0.3)

    def __enter__(self):
        self._host.write("/run/crowd.py", Path(__file__).read_text())
        self._host.run(["systemd-run", "--collect", f"--unit={self._unit}", "bash", "-c", self._command])
        try:
            if self._waits:
                self.await_all()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self._host.run(f"systemctl stop {self._unit}; rm -f /run/{self._unit}")


async def hold(url, context, answered, dialling):
    while True:
        with contextlib.suppress(OSError, EOFError), contextlib.ExitStack() as closing:
            async with dialling:
                reader, writer = await asyncio.open_connection(url.hostname, url.port, ssl=context)
                closing.callback(writer.transport.abort)
                writer.write(PREFACE)
                await reader.readexactly(9)
            answered.add(writer)
            closing.callback(answered.discard, writer)
            pause = random.uniform(0, 30)
            while True:
                try:
                    if not await asyncio.wait_for(reader.read(4096), pause):
                        break
                except TimeoutError:
                    writer.write(WINDOW_UPDATE)
                    pause = 30
        await asyncio.sleep(0.01)


async def main(given):
    context, answered, dialling = None, set(), asyncio.Semaphore(16)
    if given.etcd_cafile:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(given.etcd_cafile)
        context.load_cert_chain(given.etcd_certfile, given.etcd_keyfile)
        context.set_alpn_protocols(["h2"])
    url = urlsplit(given.etcd_servers.split(",")[0])
    holders = [asyncio.create_task(hold(url, context, answered, dialling)) for _number in range(int(given.size))]
    for _tick in range(5 * LIFETIME):
        Path(f"{given.count}.new").write_text(str(len(answered)))
        Path(f"{given.count}.new").replace(given.count)
        await asyncio.sleep(0.2)
    for holder in holders:
        holder.cancel()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for flag in ("etcd-servers", "etcd-cafile", "etcd-certfile", "etcd-keyfile", "size", "count"):
        parser.add_argument(f"--{flag}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    # asyncio gives each TLS connection a buffer of 256 KiB.
    asyncio.sslproto.SSLProtocol.max_size = 2**14
    asyncio.run(main(parser.parse_args()))
