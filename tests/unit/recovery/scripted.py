"""A run of the restore role over scripted hosts."""

import functools
from dataclasses import asdict

from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.transit import Transit
from ansible_collections.remedy.etcd.plugins.plugin_utils._base.report import Report
from ansible_collections.remedy.etcd.plugins.plugin_utils._fleet import variables
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.outcome import ClusterRun
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.outcome import outcome
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.progress import Progress
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.workflow import HostPhases, decide

from tests.unit.recovery.hosts import DATA, OPTIONS, host


class Transfer:
    def login_uid(self):
        return 1000

    def upload(self, local, remote):
        pass

    send = receive = upload


def looked_at(one):
    return {"value": {"member": asdict(one), "client_urls": [one.endpoint], "apiservers": []}}


def play(tmp_path, hosts=None, failing=None, options=OPTIONS, others=(), later=()):
    """The role's tasks over scripted hosts. Returns the calls that were made, and the summary's outcome."""
    hosts = hosts or {name: host(name, None if name == "c" else DATA) for name in "abc"}
    registered = {"_remedy_restore_look": {name: looked_at(one) for name, one in hosts.items()}}
    for variable, asked in (("outside", others), ("outside_again", later)):
        loop = {"results": [{"item": one.host, **looked_at(one)} for one in asked]}
        registered[f"_remedy_restore_{variable}"] = dict.fromkeys(hosts, loop)
    calls, report, transit = [], Report(print), Transit(str(tmp_path), "key")

    def by_host(variable):
        return registered.get(variable, {})

    def agent(function, site, *arguments):
        name = site["member"]["name"]
        calls.append((function.__name__, name))
        if calls[-1] == failing:
            raise RemedyError("It broke.")
        replies = {"hold": hosts[name].data, "extract": hosts["a"].data, "stage": "new", "prove": {}}
        return replies.get(function.__name__)

    def attempt(work, result):
        try:
            work()
        except RemedyError as error:
            result.update(error.result, error=str(error))

    attempt(lambda: decide(Progress(by_host), options, report, transit), report.result)
    registered["_remedy_plan"] = dict.fromkeys(hosts, report.result)
    for phase in report.result.get("phases", []):
        results = {}
        for name in hosts:
            step = Report(print)
            phases = HostPhases(name, Progress(by_host), options, agent, Transfer(), step, {}, transit, 60)
            attempt(functools.partial(phases.run, phase), step.result)
            results[name] = step.result | {"run": report.result["run"]}
        registered[f"_remedy_restore_{phase}"] = results
    given = variables.defaults(variables.options_of("restore")) | {"restore_from": options.source}
    return calls, outcome(ClusterRun("a", False, given, {}, "a", False, by_host))
