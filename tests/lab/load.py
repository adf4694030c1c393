"""A bounded write load that remembers what etcd acknowledged."""

import threading
import time
import uuid
from itertools import pairwise

from tests.lab.client import EtcdError
from tests.lab.waiting import wait_for


class Load:
    """Writes to each member from its own thread while the `with` block runs, for at most `limit` seconds."""

    def __init__(self, clients, interval=0.2, timeout=5, limit=900):
        self.prefix = f"/load/{uuid.uuid4().hex[:8]}/"
        self.acknowledged = {}
        self.errors = []
        self._times = []
        self._clients = [client.copy(timeout) for client in clients]
        self._interval, self._limit = interval, limit
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._write, args=pair, daemon=True) for pair in enumerate(self._clients)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        wait_for(lambda: self.acknowledged, "the first write")
        return self

    def __exit__(self, *error):
        self._times.append(time.monotonic())
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    @property
    def longest_gap(self):
        """The longest time, in seconds, in which no member took a write."""
        return max(later - earlier for earlier, later in pairwise(sorted(self._times)))

    def verify(self, clients=None):
        """Asserts that each member holds every acknowledged write, and returns their number."""
        acknowledged = dict(self.acknowledged)
        for client in clients or self._clients:
            reader = client.copy(30)
            wait_for(reader.revision, f"{client.url} to serve reads", ignore=EtcdError)
            stored = reader.items(self.prefix)
            lost = [key for key, value in acknowledged.items() if stored.get(key) != value]
            assert not lost, f"{client.url} lost {len(lost)} of {len(acknowledged)} acknowledged writes: {lost[:5]}"
        return len(acknowledged)

    def _write(self, writer, client):
        deadline = time.monotonic() + self._limit
        while time.monotonic() < deadline and not self._stopping.wait(self._interval):
            key, value = f"{self.prefix}{writer}/{time.monotonic_ns()}", uuid.uuid4().hex.encode()
            try:
                client.put(key, value)
            except EtcdError as error:
                self.errors.append(error)
            else:
                self._times.append(time.monotonic())
                self.acknowledged[key] = value
