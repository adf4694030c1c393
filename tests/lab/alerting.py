"""A real ansible-rulebook, Alertmanager and Prometheus on loopback, around a lab cluster."""

import http.client
import json
import shutil
import sys
from pathlib import Path

import yaml

from tests.lab import programs
from tests.lab.ansible import ROOT
from tests.lab.sandbox import SYSTEM_PATH
from tests.lab.waiting import wait_for

BIN = Path(sys.executable).parent
TOKEN = "lab-token"
WITH_USR_SHARE = ("unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0" /usr/share && exec "$@"')


class Rulebook:
    """`remedy.etcd.alerts`, from an installed copy of the collection. It ends with the sandbox."""

    def __init__(self, sandbox, inventory, token=TOKEN, callback=None):
        self.port, self._log = sandbox.port(), sandbox.folder / "rulebook.log"
        (sandbox.folder / "inventory.yml").write_text(json.dumps(inventory, default=str))
        installed = sandbox.folder / "collections/ansible_collections/remedy/etcd"
        for name in ("extensions/eda", "meta", "playbooks", "plugins", "roles"):
            shutil.copytree(ROOT / name, installed / name, dirs_exist_ok=True)
        shutil.copy(ROOT / "galaxy.yml", installed)
        settings = {"REMEDY_LISTEN_PORT": str(self.port)} | ({"REMEDY_ALERT_TOKEN": token} if token else {})
        env = {
            "PATH": f"{BIN}:{SYSTEM_PATH}",
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
            "ANSIBLE_COLLECTIONS_PATH": str(installed.parents[2]),
            "ANSIBLE_PIPELINING": "true",
            "ANSIBLE_REMOTE_TMP": str(sandbox.folder / "remote"),
        } | ({"ANSIBLE_STDOUT_CALLBACK": callback} if callback else {})
        command = [BIN / "ansible-rulebook", "--rulebook", "remedy.etcd.alerts", "-i", "inventory.yml"]
        self.process = sandbox.spawn([*command, "--env-vars", ",".join(settings)], self._log, env | settings)

    @property
    def output(self):
        return self._log.read_text()

    def wait_until(self, condition, what):
        def reached():
            assert self.process.poll() is None, self.output
            return condition()

        try:
            wait_for(reached, what, timeout=300, ignore=ConnectionError, interval=0.5)
        except TimeoutError as error:
            raise TimeoutError(f"{error}\n{self.output}") from None

    def post(self, alerts, token=TOKEN):
        """As Alertmanager does. Returns the HTTP status."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request("POST", "/alerts", json.dumps({"version": "4", "alerts": alerts}), headers)
        status = connection.getresponse().status
        connection.close()
        return status


def start_monitoring(sandbox, rulebook, cluster, name, rules):
    """Prometheus watches the cluster, and Alertmanager has the example's configuration."""
    folder, alertmanager = sandbox.folder, f"127.0.0.1:{sandbox.port()}"
    (folder / "token").write_text(TOKEN)
    routing = yaml.safe_load((ROOT / "examples/prometheus/alertmanager.yml").read_text())
    routing["route"]["routes"][0]["group_wait"] = "1s"
    (webhook,) = routing["receivers"][1]["webhook_configs"]
    webhook["url"] = webhook["url"].replace(":5000/", f":{rulebook.port}/")
    webhook["http_config"]["authorization"]["credentials_file"] = str(folder / "token")
    targets = [url.removeprefix("http://") for url in cluster.endpoints]
    watching = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s", "external_labels": {"remedy_cluster": name}},
        "rule_files": ["rules.yml"],
        "scrape_configs": [{"job_name": "etcd", "static_configs": [{"targets": targets}]}],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]},
    }
    files = {"alertmanager": routing, "prometheus": watching, "rules": {"groups": [{"name": "etcd", "rules": rules}]}}
    for file, content in files.items():
        (folder / f"{file}.yml").write_text(yaml.safe_dump(content))

    def start(package, config, address, *flags):
        program = programs.packaged(package, package, f"/usr/bin/{package}")
        command = [program, f"--config.file={config}", f"--web.listen-address={address}", *flags]
        # Debian's Alertmanager reads its templates from /usr/share, also when it was only unpacked.
        if (shared := programs.cache() / package / "root/usr/share").exists() and not shutil.which(package):
            command = [*WITH_USR_SHARE, shared, *command]
        sandbox.spawn(command, folder / f"{package}.log")

    start("prometheus-alertmanager", "alertmanager.yml", alertmanager, "--storage.path=am", "--cluster.listen-address=")
    start("prometheus", "prometheus.yml", f"127.0.0.1:{sandbox.port()}", "--storage.tsdb.path=tsdb")
