"""What a seed chooses. Pure, so that a seed is the same run on every machine."""

import random
from dataclasses import dataclass

HOSTS = ("node1", "node2", "node3")
OPERATIONS = {"defrag": 3, "drain": 3, "timing": 2, "move": 2}
# These strike the host that runs the task, or the controller. The others strike any member.
TASK_FAULTS = ("dropped_ssh", "killed_controller", "killed_job")
MEMBER_FAULTS = ("killed_etcd", "power_cut", "freeze", "partition", "full_disk")
JOB_STEPS = ("prepare", "stop", "apply", "start", "clean_up")
MOVES = (("original", "volume"), ("original", "volume"), ("original", "ramdisk"), ("volume", "original"))


@dataclass(frozen=True)
class Plan:
    seed: int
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
        return f"{operation} on {hosts}: {self.fault} of {self.victim} at {self.subject}'s {self.moment}"


def plan_for(seed):
    chance = random.Random(seed)
    operation = chance.choices(list(OPERATIONS), list(OPERATIONS.values()))[0]
    online = operation == "defrag"
    fault = chance.choice([name for name in TASK_FAULTS + MEMBER_FAULTS if not (online and name == "killed_job")])
    together = chance.random() < 0.2
    # One online task works on every member. Two restarts are the fewest that could overlap.
    hosts = tuple(chance.sample(HOSTS, 1 if online and not together else 2))
    # Mostly the first, so that there is a next member that could be disturbed too early.
    subject = chance.choice(HOSTS if online else (hosts[0], *hosts))
    if fault == "killed_job":
        moment = chance.choice(JOB_STEPS)
    elif online:
        moment = chance.choice(("hand_over", "announcement", "copy", "copy", "copy"))
    else:
        moment = chance.choice(("hand_over", "announcement", *JOB_STEPS))
    leader = subject if moment == "hand_over" else chance.choice(HOSTS)
    runner = hosts[0] if online else subject
    victim = runner if fault in TASK_FAULTS else chance.choice((subject, *HOSTS))
    delay = chance.choice((0, round(chance.uniform(0.01, 0.4), 2)))
    if (fault, moment) == ("killed_job", "clean_up"):
        # A moment later there is no job.
        delay = 0
    duration = chance.choice((2, 5, 12))
    # A ramdisk is not meant to outlast a power cut.
    move = chance.choice([pair for pair in MOVES if fault != "power_cut" or "ramdisk" not in pair])
    return Plan(seed, operation, hosts, together, leader, fault, victim, subject, moment, delay, duration, move)
