"""Looking at a host's storage from outside, and running the collection's move job there without Ansible."""

import json
import subprocess
import uuid
from pathlib import Path

from tests.lab.ansible import step

from .host import CHECKOUT, DATA_DIR
from .machine import eventually
from .systemd_form import SSL

DRIVER = Path(__file__).with_name("move_driver.py")
# What a refusal must leave alone. The member's own files change as it runs, so only their names count.
STATE = f"""
find /etc /var/lib/remedy-etcd {DATA_DIR}.remedy -type f -exec md5sum {{}} + 2>/dev/null | sort
find /etc/systemd /var/lib/remedy-etcd {DATA_DIR}* -printf '%p %u %m\\n' 2>/dev/null | sort
cat /proc/1/mountinfo; pgrep --exact etcd
"""


def task_on(host, module, options):
    return host.lab.ansible.tasks([step(module, options, name="task")], hosts=host.name)["task"]


def state_of(host, *devices):
    return host.run(STATE + "".join(f"cksum {device}\n" for device in devices), check=False).stdout


def our_files(host):
    return host.run("find /etc -name '*remedy*' -o -name 'var-lib-etcd.mount'").stdout.split()


def serving_from(host):
    """The filesystem type and source of the data directory, as the etcd process sees them."""
    pid = eventually(f"etcd on {host.name}", host.etcd_pid)
    mounts = [line.split() for line in host.read(f"/proc/{pid}/mountinfo").splitlines()]
    fields = [mount for mount in mounts if mount[4] == DATA_DIR] or [mount for mount in mounts if mount[4] == "/var"]
    return tuple(fields[-1][-3:-1])


def member_ids(lab):
    """Each member's own view of the member list."""
    return [sorted((one["name"], one["ID"], one.get("isLearner")) for one in view.members()) for view in lab.clients]


def wait_blocked(host, service="etcd"):
    """Wait until the boot has given up on the service, and return what our units logged."""
    eventually("the boot to end", lambda: not host.run("systemctl list-jobs --no-legend").stdout.strip())
    assert host.run(f"systemctl is-active {service}", check=False).stdout.strip() != "active"
    assert host.etcd_pid() is None
    return host.run("journalctl --sync; journalctl -b --output=cat --unit='remedy-etcd*'", check=False).stdout


class MoveJob:
    """The real job on a host of the systemd form. It can be killed between any two of its acts."""

    def __init__(self, host):
        self.host = host
        code = subprocess.run(
            ["tar", "-c", "--exclude=__pycache__", "-C", CHECKOUT / "plugins", "module_utils"],
            capture_output=True,
            check=True,
        )
        host.run("mkdir -p /opt/driver && tar -x -C /opt/driver", input=code.stdout, text=False)
        host.write("/opt/driver/move_driver.py", DRIVER.read_text())
        host.sync()

    def move(self, backing, device="", killed_at=None):
        """The journal's record, or {"killed": True}. `killed_at` counts acts from the stop, or names a note."""
        options = {"backing": backing, "device": device, "formats": ["ext4"], "quota": 2**27, "allow_slow_device": True}
        member = {
            "name": self.host.name,
            "endpoint": self.host.endpoint,
            "runs_under": "systemd",
            "unit": "etcd.service",
        }
        member |= {"data_dir": DATA_DIR, "container_data_dir": DATA_DIR}
        job = {"id": uuid.uuid4().hex, "kind": "move", "options": options, "member": member, "start_timeout": 120}
        return self._call(job=job, killed_at=killed_at)

    def recover_job(self, killed_at=None):
        return self._call(data_dir=DATA_DIR, killed_at=killed_at)

    def _call(self, **request):
        admin = f"{SSL}/admin-{self.host.name}"
        options = {"ca_cert": f"{SSL}/ca.pem", "client_cert": f"{admin}.pem", "client_key": f"{admin}-key.pem"}
        options |= {"endpoints": [self.host.endpoint], "timeout": 10}
        request["access"] = {"options": options, "discovered": {}, "route": "gateway"}
        return json.loads(self.host.run(["python3", "/opt/driver/move_driver.py", json.dumps(request)]).stdout)
