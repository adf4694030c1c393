"""Real etcd clusters on the loopback interface, with their data in memory. Needs no root."""

import json
import signal

from tests.lab import programs
from tests.lab.client import Client, EtcdctlClient, EtcdError, fragment
from tests.lab.faults import Proxy
from tests.lab.pki import Authority
from tests.lab.sandbox import Sandbox
from tests.lab.waiting import wait_for


class Member:
    """`flags` maps etcd's flags to their values; change them before `start` or `restart`."""

    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        self.id = self.process = None
        self.is_learner = self.frozen = False
        sandbox = cluster.sandbox
        self.port, self.peer_port = sandbox.port(), sandbox.port()
        self.url = self.http_url = cluster.url(self.port)
        self.data_dir = sandbox.folder / name
        self.log_file = sandbox.folder / f"{name}.log"
        self.prefix = []
        self.flags = {
            "name": name,
            "data-dir": self.data_dir,
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": f"http://{cluster.host}:{self.peer_port}",
            "initial-advertise-peer-urls": f"http://{cluster.host}:{self.peer_port}",
            "initial-cluster-token": sandbox.folder.name,
            "logger": "zap",
            # Roomy, so that a busy machine causes no elections.
            "heartbeat-interval": 250,
            "election-timeout": 3000,
            **cluster.flags,
        }
        if cluster.gateway == "split":
            self.http_url = self.flags["listen-client-http-urls"] = cluster.url(sandbox.port())
        self.client_proxy = self.peer_proxy = None
        if cluster.proxied:
            self.client_proxy = Proxy(sandbox.port(), self.port)
            self.peer_proxy = Proxy(sandbox.port(), self.peer_port)
            self.url = self.flags["advertise-client-urls"] = cluster.url(self.client_proxy.port)
            self.flags["initial-advertise-peer-urls"] = f"http://{cluster.host}:{self.peer_proxy.port}"

    def __repr__(self):
        return self.name

    @property
    def hex_id(self):
        return f"{self.id:x}"

    @property
    def peer_url(self):
        return self.flags["initial-advertise-peer-urls"]

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def client(self):
        """A new client of this member, which works however the cluster is secured."""
        cluster = self.cluster
        if not cluster.has_gateway:
            return self.etcdctl
        identity = cluster.anonymous if cluster.user else cluster.identity
        return Client(self.http_url, cluster.ca_cert, *identity, user=cluster.user)

    @property
    def etcdctl(self):
        cluster = self.cluster
        url = cluster.url(self.port)
        return EtcdctlClient(cluster.bin / "etcdctl", url, cluster.ca_cert, *cluster.identity, user=cluster.user)

    def log(self):
        return self.log_file.read_text(errors="replace")

    def start(self):
        if self.cluster.config_file:
            config = self.log_file.with_suffix(".yml")
            config.write_text(json.dumps(self.flags, default=str))
            arguments = [f"--config-file={config}"]
        else:
            arguments = [f"--{name}={value}" for name, value in self.flags.items()]
        command = [*self.prefix, self.cluster.bin / "etcd", *arguments]
        self.process, self.frozen = self.cluster.sandbox.spawn(command, self.log_file), False

    def wait_ready(self):
        client = self.client.copy(timeout=5)

        def answers():
            assert self.running, f"{self.name} exited:\n{self.log()[-3000:]}"
            if not self.is_learner:
                client.revision()
            return client.status()

        self.id = int(wait_for(answers, f"{self.name} to serve", ignore=EtcdError)["header"]["member_id"])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Stops gracefully: a leader hands over first."""
        self.process.terminate()
        self.process.wait(120)

    def restart(self):
        self.stop()
        self.start()
        self.wait_ready()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        self.frozen = True

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)
        self.frozen = False


class Cluster:
    """Members etcd-1 to etcd-N, then learner-1. `with Cluster(...) as cluster` starts and removes it.

    tls: False, True, or "mutual". password: turns on authentication, for the user root.
    gateway: True, False, "split" (on a port of its own; 3.5 only), or "no-client-auth" (the server's certificate
    lacks the usage that the gateway needs to call its own server; with mutual TLS).
    config_file: pass the settings in a file (plain HTTP only). flags: more etcd flags. parent: where the data goes.
    proxied: members advertise a `client_proxy` and a `peer_proxy`, which the lab's own clients go around.
    """

    def __init__(
        self,
        size=3,
        version="3.5",
        tls=False,
        password=None,
        ipv6=False,
        learners=0,
        gateway=True,
        config_file=False,
        flags=None,
        parent="/dev/shm",
        proxied=False,
    ):
        self.version, self.bin = version, programs.etcd_bin(version)
        self.sandbox = Sandbox(parent)
        self.folder = self.sandbox.folder
        self.tls, self.gateway, self.config_file, self.proxied = tls, gateway, config_file, proxied
        self.has_gateway = gateway in (True, "split")
        self.host = "[::1]" if ipv6 else "127.0.0.1"
        self._password, self._learners = password, learners
        self.user = self.ca_cert = None
        self.identity = self.anonymous = (None, None)
        self.flags = {"bcrypt-cost": 4} if password else {}
        if not gateway and not (config_file and version == "3.4"):  # there it is off by default
            self.flags["enable-grpc-gateway"] = False
        if tls:
            self._secure()
        self.flags.update(flags or {})
        self.members = [Member(self, f"etcd-{number}") for number in range(1, size + 1)]

    def _secure(self):
        self.authority = Authority(self.folder / "pki")
        self.ca_cert = self.authority.cert
        usages = ("server",) if self.gateway == "no-client-auth" else ("server", "client")
        self.flags["cert-file"], self.flags["key-file"] = self.authority.issue("server", usages=usages)
        if self.tls == "mutual":
            self.flags.update({"client-cert-auth": True, "trusted-ca-file": self.ca_cert})
            self.identity = self.authority.issue("root", hosts=(), usages=("client",))
            # With authentication on, the gateway refuses a certificate that has a common name.
            self.anonymous = self.authority.issue("anonymous", hosts=(), usages=("client",), common_name=False)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *error):
        self.close()

    def __getitem__(self, name):
        return {member.name: member for member in self.members}[name]

    def url(self, port):
        return f"{'https' if self.tls else 'http'}://{self.host}:{port}"

    def start(self):
        for member in self.members:
            member.flags["initial-cluster"] = self._initial_cluster()
            member.start()
        for member in self.members:
            member.wait_ready()
        for number in range(1, self._learners + 1):
            self.add_learner(f"learner-{number}")
        if self._password:
            self._enable_authentication()
        return self

    def close(self):
        self.sandbox.close()
        for member in self.members if self.proxied else ():
            member.client_proxy.close()
            member.peer_proxy.close()

    def add_learner(self, name, start=True):
        learner = Member(self, name)
        learner.is_learner = True
        add = ("member", "add", name, "--learner", f"--peer-urls={learner.peer_url}")
        # etcd refuses until the members have been connected for five seconds.
        wait_for(lambda: self.voters[0].etcdctl.run(*add), "etcd to accept a learner", ignore=EtcdError, interval=1)
        self.members.append(learner)
        learner.flags.update({"initial-cluster": self._initial_cluster(), "initial-cluster-state": "existing"})
        if start:
            for voter in self.voters:  # the learner asks any one of them who the members are
                voter.wait_ready()
            learner.start()
            learner.wait_ready()
        return learner

    @property
    def voters(self):
        return [member for member in self.members if not member.is_learner]

    @property
    def clients(self):
        return [member.client for member in self.voters]

    @property
    def endpoints(self):
        return [member.url for member in self.voters]

    @property
    def connection(self):
        """The collection's connection options for this cluster."""
        names = ("ca_cert", "client_cert", "client_key", "username", "password")
        values = (self.ca_cert, *self.identity, *(self.user or (None, None)))
        return {"endpoints": self.endpoints} | {n: str(v) for n, v in zip(names, values, strict=True) if v}

    @property
    def variables(self):
        """The same, as the playbooks take them."""
        return {f"remedy_{name}": value for name, value in self.connection.items()}

    def leader(self):
        awake = {member.id: member for member in self.voters if member.running and not member.frozen}

        def agreed():
            opinions = {int(member.client.status().get("leader", 0)) for member in awake.values()}
            return len(opinions) == 1 and awake.get(opinions.pop())

        return wait_for(agreed, "a leader", ignore=EtcdError)

    def followers(self):
        leader = self.leader()
        return [member for member in self.voters if member is not leader]

    def fragment(self, megabytes=4):
        fragment([member.client for member in self.members], megabytes)

    def heal(self):
        """Brings back every member that was frozen or stopped."""
        for member in self.members:
            if member.running:
                member.thaw()
            else:
                member.start()
        for member in self.members:
            member.wait_ready()

    def _initial_cluster(self):
        return ",".join(f"{member.name}={member.peer_url}" for member in self.members)

    def _enable_authentication(self):
        etcdctl = self.voters[0].etcdctl
        etcdctl.run("user", "add", "root", f"--new-user-password={self._password}")
        etcdctl.run("role", "add", "root")
        etcdctl.run("user", "grant-role", "root", "root")
        etcdctl.run("auth", "enable")
        self.user = ("root", self._password)
        for member in self.voters:
            member.wait_ready()
