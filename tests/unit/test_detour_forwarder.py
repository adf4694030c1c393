"""The forwarder on real sockets, under the hosts' Python. With no firewall rule, clients dial its own port."""

import contextlib
import socket
import subprocess

import pytest

from tests.lab import programs
from tests.lab.ansible import ROOT

FORWARDER = """
import os, resource, socket, sys
from module_utils._detour.forwarder import Forwarder

class OwnsEverything:
    among = staticmethod(set)

apiserver, listener = OwnsEverything(), socket.create_server(("127.0.0.1", 0))
peers = {"dead": [("127.0.0.1", int(sys.argv[1]))], "alive": [("::1", int(sys.argv[2]))]}
forwarder = Forwarder({listener.getsockname(): listener}, apiserver, peers, capacity=3)
print(listener.getsockname()[1], flush=True)
limits = resource.getrlimit(resource.RLIMIT_NOFILE)
for line in sys.stdin:
    exec(line)
    print(flush=True)
"""


class Rig:
    def __init__(self, stack):
        self._stack = stack
        self.peer = stack.enter_context(socket.create_server(("::1", 0), family=socket.AF_INET6))
        self.peer.settimeout(20)
        dead = stack.enter_context(socket.socket())
        dead.bind(("127.0.0.1", 0))
        command = [programs.python39(), "-c", FORWARDER, *(str(one.getsockname()[1]) for one in (dead, self.peer))]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = stack.enter_context(subprocess.Popen(command, env={"PYTHONPATH": ROOT / "plugins"}, **pipes))
        self._port = int(self.process.stdout.readline())

    def inside(self, statement):
        print(statement, file=self.process.stdin, flush=True)
        self.process.stdout.readline()

    def dial(self):
        return self._stack.enter_context(socket.create_connection(("127.0.0.1", self._port), 20))

    def carried(self):
        client = self.dial()
        client.sendall(b"ask")
        server = self._stack.enter_context(self.peer.accept()[0])
        server.sendall(server.recv(3).upper())
        assert client.recv(3) == b"ASK"
        return client


@pytest.fixture
def rig():
    with contextlib.ExitStack() as stack:
        yield Rig(stack)


def test_it_passes_a_dead_member_and_drops_the_connections_to_one_that_it_leaves(rig):
    client = rig.carried()
    rig.inside("forwarder.leave('alive')")
    assert client.recv(1) == b""


def test_it_accepts_again_after_descriptors_ran_out(rig):
    rig.carried()
    # One more descriptor is enough to accept a client, and too few to ask who owns it.
    rig.inside("os.close(free := os.dup(0)); resource.setrlimit(resource.RLIMIT_NOFILE, (free + 1, limits[1]))")
    assert rig.dial().recv(1) == b""
    rig.inside("resource.setrlimit(resource.RLIMIT_NOFILE, limits)")
    rig.carried()


def test_beyond_its_capacity_a_client_is_turned_away_and_not_left_waiting(rig):
    for _client in range(3):
        rig.carried()
    assert rig.dial().recv(1) == b""


def test_its_process_ends_rather_than_outlive_the_accept_loop(rig):
    rig.inside("apiserver.among = None")
    rig.dial()
    assert rig.process.wait(20) == 1
