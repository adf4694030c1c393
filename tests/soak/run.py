"""One run: an operation under a write load, a fault inside it, a rerun, and the checks."""

import contextlib
import subprocess
import time
from dataclasses import dataclass, field

from tests.lab.client import EtcdError
from tests.lab.hosts.machine import eventually
from tests.lab.load import Load
from tests.lab.waiting import wait_for

from . import evidence, faults, operations
from .attempts import HASTY, LONGEST_RUN, PATIENT, QUEUEING, has_begun, has_ended
from .cues import Cue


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
        lab, outcome, plan, operation = self._lab, self.outcome, self._plan, self.operation
        self._prepare()
        members = {lab.client(host).status()["header"]["member_id"] for host in operation.unreplaced}
        with Load(map(lab.client, operation.written_to), interval=0.3, timeout=3) as load:
            operation.cause_emergency()
            began = time.time()
            with Cue(operation) as cue:
                attempt = operation.start(plan.hosts, plan.together, QUEUEING if plan.together else HASTY)
                rival = self._interfere(attempt, cue)
                self._rerun(cue, self._judge_attempt(attempt, rival))
            silent = [host for host in lab.hosts if not _serves(lab.client(host, timeout=5), self._patience)]
        undone = [f"{host} serves no reads" for host in silent] or operation.left_undone()
        outcome.problems += [f"no convergence: {cause}" for cause in undone]
        serving = [lab.client(host) for host in lab.hosts if host not in silent]
        outcome.problems += [f"lost data: {cause}" for cause in lost_data(load, serving, members)]
        outcome.writes = len(load.acknowledged)
        self._judge_disturbances(evidence.read_events(lab.hosts, began))
        if not outcome.problems:
            lab.wait_healthy()
            operation.clean_up()
        return outcome

    def _prepare(self):
        lab = self._lab
        # A killed run's lock, and the last run's load.
        for prefix in ("/remedy.etcd/", "/load/"):
            lab.etcd.delete(prefix)
        # Reading a pod's log keeps kubelet from deleting it.
        evidence.read_events(lab.hosts, time.time())
        self.operation.prepare()
        for host in lab.hosts:
            host.sync()
        lab.make_leader(lab[self._plan.leader])
        assert self.operation.left_undone(), "the operation has nothing to do"

    def _interfere(self, attempt, cue):
        plan = self._plan
        fault = faults.BY_NAME[plan.fault](self._lab[plan.victim], attempt, self.operation)
        wait_for(lambda: has_ended(attempt) or cue.has_come(attempt), "the cue", LONGEST_RUN, EtcdError, interval=0.05)
        stopped = (plan.victim == plan.subject or plan.operation == "restore") and plan.moment in ("apply", "start")
        # A held defrag stays in flight until the fault is healed. A held job goes on to meet the fault.
        holds_on = plan.moment == "copy" or (plan.fault == "killed_controller" and not plan.delay)
        if not holds_on and (plan.delay or (stopped and fault.needs_running_member)):
            cue.close()
        time.sleep(plan.delay)
        running = not has_ended(attempt)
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
        return fault.rival

    def _judge_attempt(self, attempt, rival):
        """It may fail, but only in words. Returns the hosts on which it claimed success."""
        self._finish(attempt, "first attempt")
        if rival:
            self._finish(rival, "second run")
        verdicts = self.operation.verdicts(attempt)
        failed = any(verdict.failed for verdict in verdicts.values())
        self.outcome.attempt = "killed" if attempt.rc < 0 else "stopped" if failed else "finished"
        return {host for host, verdict in verdicts.items() if not verdict.failed}

    def _rerun(self, cue, succeeded):
        # The interrupted host first, as in the roles: its stopped member closes the gate for the others.
        hosts = sorted(self._plan.hosts, key=lambda name: (name in succeeded, name != self._plan.subject))
        rerun = self.operation.start(hosts, False, PATIENT)
        # Work that a killed controller left behind is still going on when the next run meets it.
        wait_for(lambda: has_begun(rerun), "the rerun's first step", LONGEST_RUN)
        cue.close()
        self._finish(rerun, "rerun")
        results = self.operation.verdicts(rerun)
        for name in hosts:
            if name not in results or results[name].failed:
                cause = results[name].message if name in results else "no result"
                self.outcome.problems.append(f"no convergence: the rerun failed on {name}: {cause}")
            elif name in succeeded and results[name].changed:
                self.outcome.problems.append(f"no convergence: {name} had reported success, and changed again")
        for run in [] if self.outcome.problems else self.operation.follow_up(PATIENT):
            self._finish(run, "follow-up")

    def _finish(self, run, title):
        run.wait(LONGEST_RUN)
        self._note(f"the {title} ended\n{run.output}")
        if any(sign in run.output for sign in ("Traceback (most", "Unexpected failure", "Task failed: Unexpected")):
            self.outcome.problems.append(f"the {title} crashed")

    def _judge_disturbances(self, events):
        spans = evidence.disturbances(events)
        down = evidence.outage(events, *self._outage) if self._outage else None
        self.outcome.disturbances = len(spans)
        foreseeable = self._plan.moment in ("prepare", "stop") and not self._plan.delay
        too_early = self.operation.too_early(spans, down, foreseeable)
        self.outcome.problems += [f"two at once: {cause}" for cause in too_early]
        # Work was done, so a silent journal means that the check above is blind.
        if self.operation.disturbs and not spans and not self.outcome.problems:
            self.outcome.problems.append("the journal shows no work on any member")
        self.outcome.story += [f"{evidence.clock(moment)} {member} {message}" for moment, member, message in events]

    def _note(self, text):
        now = time.time()
        self.outcome.story.append(f"{evidence.clock(now)} {text}")
        return now


def _serves(client, within):
    with contextlib.suppress(TimeoutError):
        return eventually(f"{client.url} to serve reads", client.revision, within)
    return False


def lost_data(load, clients, member_ids):
    """Every member must hold every acknowledged write, and know three voters, among them `member_ids`."""
    found = []
    for client in clients:
        voters = {member["ID"] for member in client.members() if not member.get("isLearner")}
        if len(voters) != 3 or not member_ids <= voters:
            found.append(f"{client.url} has other members")
        try:
            load.verify([client])
        except AssertionError as error:
            found.append(str(error).splitlines()[0])
    return found
