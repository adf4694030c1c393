"""A bare Kubernetes control plane over an etcd cluster: no kubelet, no root."""

import base64
import http.client
import json
import socket
import ssl
import subprocess

from tests.lab import programs
from tests.lab.pki import Authority
from tests.lab.sandbox import Sandbox
from tests.lab.waiting import wait_for


class Component:
    """One process of the control plane. `flags` maps its flags to their values."""

    def __init__(self, plane, name, flags):
        self.plane, self.name, self.flags = plane, name, flags
        self.log_file = plane.folder / f"{name}-{len(plane.components)}.log"
        self.process = None

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def log(self):
        return self.log_file.read_text(errors="replace")

    def start(self):
        flags = [f"--{name}={value}" for name, value in self.flags.items()]
        command = [*self.plane.prefix, programs.kubernetes_bin() / self.name, *flags]
        self.process = self.plane.sandbox.spawn(command, self.log_file)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


class ControlPlane:
    """`with ControlPlane(cluster.connection) as plane` starts a kube-apiserver that lists every endpoint given.

    `flags` are more apiserver flags. To run in another network namespace, give the command `prefix` that enters it
    and a `connect` that makes sockets there, as for `Client`.
    """

    def __init__(self, etcd, flags=None, prefix=(), connect=socket.create_connection):
        self.sandbox = Sandbox()
        self.folder = self.sandbox.folder
        self.prefix, self._connect = prefix, connect
        self.components = []
        self.port = self.sandbox.port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.authority = Authority(self.folder / "pki")
        self.admin = self.authority.issue("admin", hosts=(), usages=("client",), organization="system:masters")
        self.kubeconfig = self.write_kubeconfig("admin", self.admin)
        serving, signing = self.authority.issue("apiserver"), self.authority.issue("service-accounts")
        etcd_files = {"etcd-cafile": "ca_cert", "etcd-certfile": "client_cert", "etcd-keyfile": "client_key"}
        self.apiserver = self._add(
            "kube-apiserver",
            {
                "etcd-servers": ",".join(etcd["endpoints"]),
                **{flag: etcd[option] for flag, option in etcd_files.items() if option in etcd},
                "bind-address": "127.0.0.1",
                "advertise-address": "127.0.0.1",
                "endpoint-reconciler-type": "none",
                "secure-port": self.port,
                "tls-cert-file": serving.cert,
                "tls-private-key-file": serving.key,
                "client-ca-file": self.authority.cert,
                "authorization-mode": "RBAC",
                "service-account-issuer": self.url,
                "service-account-key-file": signing.cert,
                "service-account-signing-key-file": signing.key,
                "service-cluster-ip-range": "10.96.0.0/24",
                # Nothing makes default service accounts here, and pods would be refused without them.
                "disable-admission-plugins": "ServiceAccount",
                **(flags or {}),
            },
        )

    def __enter__(self):
        try:
            self.apiserver.start()
            self.wait_ready()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        self.sandbox.close()

    def wait_ready(self):
        def ready():
            assert self.apiserver.running, f"kube-apiserver exited:\n{self.apiserver.log()[-3000:]}"
            return self.request("GET", "/readyz")[0] == 200

        wait_for(ready, "kube-apiserver", timeout=300, ignore=(OSError, http.client.HTTPException), interval=0.5)

    def controller_manager(self, flags=None):
        """Starts one. It runs a single cheap controller unless `flags` sets `controllers`."""
        return self._start_client("kube-controller-manager", {"controllers": "ttl-controller", **(flags or {})})

    def scheduler(self, flags=None):
        return self._start_client("kube-scheduler", flags or {})

    def kubectl(self, *arguments, stdin=None):
        """Returns kubectl's output. A dict as `stdin` is sent as JSON."""
        done = subprocess.run(
            [*self.prefix, programs.kubernetes_bin() / "kubectl", "--kubeconfig", self.kubeconfig, *arguments],
            input=json.dumps(stdin) if isinstance(stdin, dict) else stdin or "",
            capture_output=True,
            text=True,
            env={"HOME": str(self.folder), "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            check=False,
        )
        assert done.returncode == 0, f"kubectl {arguments}: {done.stderr}"
        return done.stdout

    def connection(self, timeout=120):
        """An administrator's connection, for `request` to reuse."""
        context = ssl.create_default_context(cafile=self.authority.cert)
        context.load_cert_chain(*self.admin)
        sock = self._connect(("127.0.0.1", self.port), timeout)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.sock, connection.auto_open = context.wrap_socket(sock, server_hostname="127.0.0.1"), False
        return connection

    def request(self, method, path, body=None, connection=None):
        """Returns the status and the reply, parsed if it is JSON. Much cheaper than kubectl. PATCH merges."""
        used = connection or self.connection()
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            used.request(method, path, body and json.dumps(body), {"Content-Type": kind})
            reply = used.getresponse()
            content = reply.read().decode()
        finally:
            if not connection:
                used.close()
        return reply.status, json.loads(content) if reply.getheader("Content-Type") == "application/json" else content

    def write_kubeconfig(self, name, pair=None, token=None, server=None):
        """A kubeconfig, with the context `lab`, for a certificate from `authority` or for a token."""

        def data(path):
            return base64.b64encode(path.read_bytes()).decode()

        user = {"client-certificate-data": data(pair.cert), "client-key-data": data(pair.key)} if pair else {}
        cluster = {"server": server or self.url, "certificate-authority-data": data(self.authority.cert)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": name, "user": user or {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": name}}],
            "current-context": "lab",
        }
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def _add(self, name, flags):
        self.components.append(Component(self, name, flags))
        return self.components[-1]

    def _start_client(self, name, flags):
        return self._add(name, {"kubeconfig": self.kubeconfig, "secure-port": 0, **flags}).start()
