"""The three strategies of a defrag."""

from tests.lab.ansible import step
from tests.lab.hosts.machine import eventually

from .operation import Operation

UNUSED_MEGABYTES = 4


class Defrag(Operation):
    strategy = "online"
    announcement = "defragmenting {} "

    @property
    def members(self):
        return self.lab.hosts

    def prepare(self):
        self.lab.fragment(UNUSED_MEGABYTES)
        # One member may not have released the filler's pages yet.
        in_use = min(int(client.status()["dbSizeInUse"]) for client in self.lab.clients)
        self._too_large = in_use + UNUSED_MEGABYTES * 1_000_000 // 2

    def task(self, **options):
        due = {"min_db_size": self._too_large, "min_unused_percent": 1, "settle": 0}
        return step("defrag", {"strategy": self.strategy, **due, **options})

    def left_undone(self):
        sizes = {host: int(self.lab.client(host).status()["dbSize"]) for host in self.members}
        return [f"{host}'s database still has {size} bytes" for host, size in sizes.items() if size > self._too_large]


class Drain(Defrag):
    strategy = "drain"
    announcement = "stopping {} "

    @property
    def members(self):
        return self.hosts


class Detour(Drain):
    strategy = "detour"
    announcement = "sending the apiserver of {} "
    find_job = "pgrep --exact remedy-detour"

    def left_undone(self):
        def is_clean(host):
            return "remedy" not in host.run("nft list tables; ps -eo comm=,stat= | grep -v ' Z'").stdout

        eventually("the detour's rule and processes to go", lambda: all(map(is_clean, self.hosts)), timeout=60)
        return super().left_undone()
