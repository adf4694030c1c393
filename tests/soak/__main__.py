"""Seeded random faults during every kind of change, backup and recovery, on the host lab. Needs root."""

import argparse
import itertools
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from tests.lab.ansible import Ansible
from tests.lab.hosts.lab import FORMS, HostLab
from tests.lab.hosts.machine import LabError
from tests.lab.memory_watch import MemoryWatch

from .plan import MOMENTS, plan_for
from .run import SoakRun


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--runs", type=_positive, default=300, help="how many seeds (default: 300)")
    parser.add_argument("--seed", type=int, default=1, help="the first seed; each next one adds 1 (default: 1)")
    parser.add_argument("--form", choices=FORMS, help="only the seeds that run on this kind of host")
    parser.add_argument("--operation", choices=MOMENTS, action="append", help="only the seeds of this operation")
    options = parser.parse_args()
    plans = [
        plan
        for plan in map(plan_for, range(options.seed, options.seed + options.runs))
        if options.form in (None, plan.setup.form) and plan.operation in (options.operation or MOMENTS)
    ]
    if not plans:
        parser.error("none of these seeds has that form and operation")
    tally = Counter()
    try:
        with MemoryWatch("the soak"), tempfile.TemporaryDirectory(prefix="remedy-soak-") as Ansible.bytecode:
            for setup, group in itertools.groupby(sorted(plans, key=lambda plan: plan.setup), lambda plan: plan.setup):
                with HostLab(setup.form, series=setup.series) as lab:
                    soak(lab, group, tally)
    except LabError as error:
        print(error, file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
    print(f"The fault landed inside the operation in {tally['landed']} of {tally['passed'] + tally['failed']} runs.")
    print(f"{tally['passed']} passed, {tally['failed']} failed")
    return 0 if tally["passed"] == len(plans) else 1


def soak(lab, plans, tally):
    worn_out = False
    for plan in plans:
        if worn_out:
            lab.rebuild()
        started, run = time.monotonic(), SoakRun(lab, plan)
        outcome = run.outcome
        try:
            run.perform()
        except Exception as error:
            outcome.problems.append(f"the run broke off: {error!r:.300}")
            outcome.story.append(traceback.format_exc())
        verdict = "failed" if outcome.problems else "passed"
        tally.update({verdict: 1, "landed": int(outcome.landed)})
        print(
            f"seed {plan.seed} {verdict}: {plan}; {'landed' if outcome.landed else 'MISSED'}, attempt {outcome.attempt}"
            f", {outcome.disturbances} disturbances, {outcome.writes} writes, {time.monotonic() - started:.0f} s",
            flush=True,
        )
        if outcome.problems:
            print(*(f"  {line}" for line in (*outcome.problems, _keep_story(plan, outcome))), sep="\n", flush=True)
        worn_out = bool(outcome.problems) or run.operation.wears_out_the_lab


def _keep_story(plan, outcome):
    path = Path(tempfile.mkdtemp(prefix="remedy-soak-")) / f"seed-{plan.seed}.txt"
    path.write_text("\n".join([repr(plan), *outcome.problems, *outcome.story, ""]))
    return f"See {path}. Repeat it with --runs 1 --seed {plan.seed}."


def _positive(text):
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
