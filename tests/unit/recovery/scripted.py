"""A run of the restore role over scripted hosts."""

from dataclasses import asdict
from types import SimpleNamespace

from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.transit import Transit
from ansible_collections.remedy.etcd.plugins.plugin_utils._base.report import Report
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.operation import OPERATION
from ansible_collections.remedy.etcd.plugins.plugin_utils._run.loading import function_of

from tests.unit.fleet.scripted import run_role
from tests.unit.recovery.hosts import DATA, OPTIONS, host


class Transfer:
    def login_uid(self):
        return 1000

    def upload(self, local, remote):
        pass

    send = upload

    def pieces(self, remote):
        return ()


def looked_at(one):
    return {"value": {"member": asdict(one), "client_urls": [one.endpoint], "apiservers": []}}


def play(tmp_path, hosts=None, failing=None, options=OPTIONS, others=(), later=()):
    """The role's tasks over scripted hosts. Returns the calls that were made, and the summary's outcome."""
    hosts = hosts or {name: host(name, None if name == "c" else DATA) for name in "abc"}
    calls, outside = [], [{one.host: looked_at(one) for one in asked} for asked in (others, later)]

    def agent(function, site, *arguments):
        name = site["member"]["name"]
        calls.append((function.__name__, name))
        if calls[-1] == failing:
            raise RemedyError("It broke.")
        replies = {"hold": hosts[name].data, "extract": hosts["a"].data, "stage": "new", "prove": {}}
        return replies.get(function.__name__)

    def answer(taken):
        if taken.name == "look_at_member":
            return outside[bool(calls)].get(taken.host, {"failed": True, "msg": "It is unreachable."})
        task = SimpleNamespace(host=taken.host, report=Report(print), agent=agent, transfer=Transfer(), access={})
        task.transit, task.link = Transit(str(tmp_path), "key"), SimpleNamespace()
        task.task_vars = {"ansible_play_batch": hosts, "ansible_play_hosts": hosts}
        try:
            function_of(taken.step.name)(task, *taken.step.arguments["args"])
        except RemedyError as error:
            task.report.result.update(error.result, failed=True, msg=str(error))
        return task.report.result

    looks = {name: {"key": "all", "member": looked_at(one)} for name, one in hosts.items()}
    inventory = {name: {"groups": {}} for name in [*hosts, *outside[0], *outside[1]]}
    given = {name.replace("source", "from"): value for name, value in asdict(options).items()}
    given = {name if name.startswith("allow") else f"restore_{name}": value for name, value in given.items()}
    ended, _taken = run_role(OPERATION, looks, answer, inventory=inventory, **given)
    return calls, OPERATION.outcome(ended.runs[0])
