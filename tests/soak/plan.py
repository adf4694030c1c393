"""What a seed chooses. Pure, so that a seed is the same run on every machine."""

import random
from dataclasses import dataclass
from typing import NamedTuple

from tests.lab.hosts.disasters import POINTS

HOSTS = ("node1", "node2", "node3")
JOB_STEPS = ("prepare", "stop", "apply", "start", "clean_up")
# Where a job on a host can be held. A restore's last point is too late for a fault.
HELD_MOMENTS = (*JOB_STEPS, "prove", *POINTS[:-1])
RESTART = ("hand_over", "announcement", *JOB_STEPS)
ONLINE = ("hand_over", "announcement", "copy", "copy", "copy")
MOMENTS = {
    "defrag": ONLINE,
    "drain": RESTART,
    "detour": ONLINE,
    "timing": (*RESTART, "prove"),
    "settings": (*RESTART, "prove"),
    "move": RESTART,
    "rejoin": ("announcement", "removal", "addition", "promotion", "apply", "start"),
    "backup": ("announcement", "rehearsal", "fetch"),
    "restore": POINTS[:-1],
}
# These strike the host that runs the task, or the controller. The others strike any member.
TASK_FAULTS = ("dropped_ssh", "killed_controller", "paused_controller", "second_run", "killed_job")
SIGNALS = ("killed_etcd", "freeze")
MEMBER_FAULTS = (*SIGNALS, "power_cut", "partition", "full_disk")
WITHOUT_JOB = ("defrag", "backup")
PAIRS = [
    (operation, fault)
    for fault in TASK_FAULTS + MEMBER_FAULTS
    for operation in MOMENTS
    if fault != "killed_job" or operation not in WITHOUT_JOB
]
MOVES = (("original", "volume"), ("original", "volume"), ("original", "ramdisk"), ("volume", "original"))
# A run there costs several others.
KUBEADM_SHARE = 0.1


class Setup(NamedTuple):
    form: str
    series: str


KUBEADM = Setup("kubeadm", "3.6")
SYSTEMD = (Setup("systemd", "3.5"), Setup("systemd", "3.6"))


@dataclass(frozen=True)
class Plan:
    seed: int
    setup: Setup
    operation: str
    # The hosts that run the task: in this order, or all at once so that only the lock keeps them apart.
    hosts: tuple[str, ...]
    together: bool
    leader: str
    fault: str
    victim: str
    # The fault strikes `delay` seconds after the work on the `subject` member reaches `moment`.
    subject: str
    moment: str
    delay: float
    # It is healed after this many seconds, or when the operation ends.
    duration: float
    move: tuple[str, str]

    def __str__(self):
        operation = f"move {' to '.join(self.move)}" if self.operation == "move" else self.operation
        hosts = ("+" if self.together else ",").join(self.hosts)
        fault = f"{self.fault} of {self.victim} at {self.subject}'s {self.moment}"
        return f"{operation} on {hosts} ({' '.join(self.setup)}): {fault}"


def plan_for(seed):
    """Consecutive seeds take the pairs of operation and fault in turn. The rest is chance."""
    chance = random.Random(seed)
    operation, fault = PAIRS[(seed - 1) % len(PAIRS)]
    is_alone = operation in ("rejoin", "backup", "restore")
    together = chance.random() < 0.2 and not is_alone
    # One online task works on every member. Two restarts are the fewest that could overlap.
    hosts = tuple(chance.sample(HOSTS, 1 if is_alone or (operation == "defrag" and not together) else 2))
    # Mostly the first, so that there is a next member that could be disturbed too early.
    subject = chance.choice(HOSTS if operation == "defrag" else (hosts[0], *hosts))
    runner = hosts[0] if operation == "defrag" else subject
    victim = runner if fault in TASK_FAULTS else chance.choice((subject, *HOSTS))
    moment = chance.choice(_moments(operation, fault, victim == subject))
    leader = subject if moment == "hand_over" or operation == "restore" else chance.choice(HOSTS)
    delay = chance.choice((0, round(chance.uniform(0.01, 0.4), 2)))
    if fault == "killed_job" and (moment == "clean_up" or operation == "restore"):
        # A moment later there is no job.
        delay = 0
    duration = chance.choice((2, 5, 12))
    # A ramdisk is not meant to outlast a power cut.
    move = chance.choice([pair for pair in MOVES if fault != "power_cut" or "ramdisk" not in pair])
    setup = _setup(operation, chance)
    return Plan(seed, setup, operation, hosts, together, leader, fault, victim, subject, moment, delay, duration, move)


def _moments(operation, fault, strikes_subject):
    """Those at which the fault has something to strike."""
    if fault == "killed_job":
        return [moment for moment in MOMENTS[operation] if moment in (*HELD_MOMENTS, "copy")]
    if fault in SIGNALS and (operation == "restore" or (operation == "rejoin" and strikes_subject)):
        return [moment for moment in MOMENTS[operation] if moment in ("start", "promotion")]
    return MOMENTS[operation]


def _setup(operation, chance):
    # Stock kubeadm refuses a drain, and a move would cost a new cluster.
    if operation == "detour" or (operation not in ("drain", "move") and chance.random() < KUBEADM_SHARE):
        return KUBEADM
    return chance.choice(SYSTEMD)
