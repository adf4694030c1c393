"""One run: an operation under a write load, a fault inside it, a rerun, and the checks."""

import contextlib
import subprocess
import time
from dataclasses import dataclass, field

from tests.lab.ansible import ROOT
from tests.lab.client import EtcdError
from tests.lab.hosts.machine import eventually, on_each
from tests.lab.waiting import wait_for

from . import evidence, faults, operations
from .cues import Cue

# The first attempt gives up soon, so that faults outlast its patience. The rerun must hold on a busy machine.
HASTY = {"timeout": 3, "wait_timeout": 6}
QUEUEING = {"timeout": 3, "wait_timeout": 30}
PATIENT = {"timeout": 10, "wait_timeout": 90}
LONGEST_RUN = 400


@dataclass
class Outcome:
    problems: list[str] = field(default_factory=list)
    landed: bool = False
    attempt: str = "unfinished"
    writes: int = 0
    disturbances: int = 0
    story: list[str] = field(default_factory=list)


class SoakRun:
    def __init__(self, lab, plan, operation=None, patience=60):
        self._lab, self._plan, self._patience = lab, plan, patience
        self.operation = operation or operations.BY_NAME[plan.operation](lab, plan)
        self.outcome = Outcome()
        self._outage = None

    def perform(self):
        lab, outcome = self._lab, self.outcome
        self._prepare()
        began, members = time.time(), _member_ids(lab.etcd)
        with lab.write_load(interval=0.3, timeout=3) as load, Cue(lab, self._plan) as cue:
            attempt = self._start(self._plan.hosts, self._plan.together, QUEUEING if self._plan.together else HASTY)
            self._interfere(attempt, cue)
            succeeded = self._judge_attempt(attempt)
            self._rerun(cue, succeeded)
            silent = [host for host in lab.hosts if not _serves(lab.client(host, timeout=5), self._patience)]
        undone = [f"{host} serves no reads" for host in silent] or self.operation.left_undone()
        outcome.problems += [f"no convergence: {cause}" for cause in undone]
        serving = [lab.client(host) for host in lab.hosts if host not in silent]
        outcome.problems += [f"lost data: {cause}" for cause in lost_data(load, serving, members)]
        outcome.writes = len(load.acknowledged)
        self._judge_disturbances(evidence.read_events(lab.hosts, began))
        return outcome

    def _prepare(self):
        lab = self._lab
        on_each(lab.hosts, _cache_bytecode)
        # A killed run's lock, and the last run's load.
        lab.etcd.delete("/")
        self.operation.prepare()
        lab.make_leader(lab[self._plan.leader])
        assert self.operation.left_undone(), "the operation has nothing to do"

    def _start(self, hosts, together, options):
        """A host goes ahead although the one before it failed: then only the gate protects the cluster."""
        play = {"gather_facts": False, "ignore_errors": True, "ignore_unreachable": True}
        task = self.operation.task(**options)
        plays = [{**play, "hosts": batch, "tasks": [task]} for batch in ([hosts] if together else hosts)]
        return self._lab.ansible.playbook(plays, background=True)

    def _interfere(self, attempt, cue):
        plan = self._plan
        fault = faults.BY_NAME[plan.fault](self._lab[plan.victim], attempt)
        wait_for(lambda: _ended(attempt) or cue.has_come(attempt), "the cue", LONGEST_RUN, EtcdError, interval=0.05)
        stopped = plan.victim == plan.subject and plan.moment in ("apply", "start")
        # A held defrag stays in flight until the fault is healed. A held job goes on to meet the fault.
        holds_on = plan.moment == "copy" or (plan.fault == "killed_controller" and not plan.delay)
        if not holds_on and (plan.delay or (stopped and fault.needs_running_member)):
            cue.close()
        time.sleep(plan.delay)
        running = not _ended(attempt)
        self.outcome.landed = fault.strike() and running
        struck = self._note(f"{plan.fault} struck")
        if not holds_on:
            cue.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            attempt.process.wait(plan.duration)
        healed = self._note("healing")
        fault.heal()
        if plan.fault != "killed_controller":
            cue.close()
        if fault.downs_member and self.outcome.landed:
            self._outage = (plan.victim, plan.fault, struck, healed)

    def _judge_attempt(self, attempt):
        """It may fail, but only in words. Returns the hosts on which it claimed success."""
        self._finish(attempt, "first attempt")
        failed = any(result.failed for result in attempt.results)
        self.outcome.attempt = "killed" if attempt.rc < 0 else "stopped" if failed else "finished"
        return {result.host for result in attempt.results if not result.failed}

    def _rerun(self, cue, succeeded):
        # The interrupted host first, as in the roles: its stopped member closes the gate for the others.
        hosts = sorted(self._plan.hosts, key=lambda name: (name in succeeded, name != self._plan.subject))
        rerun = self._start(hosts, False, PATIENT)
        # Work that a killed controller left behind is still going on when the next run meets it.
        wait_for(lambda: _ended(rerun) or "\n  [node" in rerun.output, "the rerun's first step", LONGEST_RUN)
        cue.close()
        self._finish(rerun, "rerun")
        results = {result.host: result for result in rerun.results}
        for name in hosts:
            if name not in results or results[name].failed:
                cause = results[name].msg if name in results else "no result"
                self.outcome.problems.append(f"no convergence: the rerun failed on {name}: {cause}")
            elif name in succeeded and results[name].changed:
                self.outcome.problems.append(f"no convergence: {name} had reported success, and changed again")

    def _finish(self, run, title):
        run.wait(LONGEST_RUN)
        self._note(f"the {title} ended\n{run.output}")
        if any(sign in run.output for sign in ("Traceback (most", "Unexpected failure", "Task failed: Unexpected")):
            self.outcome.problems.append(f"the {title} crashed")

    def _judge_disturbances(self, events):
        spans = evidence.disturbances(events)
        down = evidence.outage(events, *self._outage) if self._outage else None
        self.outcome.disturbances = len(spans)
        foreseeable = self._plan.moment == "prepare" and not self._plan.delay
        self.outcome.problems += [f"two at once: {cause}" for cause in evidence.two_at_once(spans, down, foreseeable)]
        # Work was done, so a silent journal means that the check above is blind.
        if not spans and not self.outcome.problems:
            self.outcome.problems.append("the journal shows no work on any member")
        self.outcome.story += [f"{evidence.clock(moment)} {member} {message}" for moment, member, message in events]

    def _note(self, text):
        now = time.time()
        self.outcome.story.append(f"{evidence.clock(now)} {text}")
        return now


def _cache_bytecode(host):
    """Compiling Ansible's code anew would be the largest part of each module call."""
    packages, cache = "/usr/local/lib/python3.11/dist-packages", "/opt/bytecode"
    if not host.exists(cache):
        host.write(f"{packages}/lab_bytecode.py", (ROOT / "tests/lab/bytecode/sitecustomize.py").read_text())
        host.write(f"{packages}/lab.pth", f"import os, lab_bytecode; os.environ['REMEDY_LAB_BYTECODE'] = {cache!r}\n")
        host.run(["mkdir", cache])


def _serves(client, within):
    with contextlib.suppress(TimeoutError):
        return eventually(f"{client.url} to serve reads", client.revision, within)
    return False


def lost_data(load, clients, member_ids):
    """Every member must hold every acknowledged write, and still belong to the same cluster."""
    found = [f"{client.url} has other members" for client in clients if _member_ids(client) != member_ids]
    for client in clients:
        try:
            load.verify([client])
        except AssertionError as error:
            found.append(str(error).splitlines()[0])
    return found


def _member_ids(client):
    return sorted(member["ID"] for member in client.members())


def _ended(run):
    return run.process.poll() is not None
