"""When a fault strikes. Work on a small database is over in a blink, so it is held at the chosen moment."""

import contextlib

from tests.lab.faults import SlowDefrag
from tests.lab.hosts.interruptions import job_held_at

from .plan import JOB_STEPS


class Cue(contextlib.ExitStack):
    """Closing it lets the held work go on."""

    def __init__(self, lab, plan):
        super().__init__()
        subject = lab[plan.subject]
        verb = "defragmenting" if plan.operation == "defrag" else "stopping"
        self._line = f"] {'moving leadership from' if plan.moment == 'hand_over' else verb} {subject.name} "
        self._is_held = lambda: True
        if plan.moment in JOB_STEPS:
            self._is_held = self.enter_context(job_held_at(subject, plan.moment))
        elif plan.moment == "copy":
            client = lab.client(subject)
            self.enter_context(SlowDefrag(client))
            self._is_held = lambda: client.metrics()["etcd_disk_defrag_inflight"]

    def has_come(self, attempt):
        return self._line in attempt.output and self._is_held()
