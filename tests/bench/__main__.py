"""Runs the benchmarks that are named, or all of them.

A benchmark is a file bench_NAME.py in this folder whose run() yields Figures. One that sets NEEDS_ROOT is left out
for other users.
"""

import argparse
import importlib
import os
import sys
import traceback
from pathlib import Path

from tests.bench.figure import SCALE
from tests.lab.memory_watch import MemoryWatch

FOLDER = Path(__file__).parent


def passes(name, benchmark):
    print(f"\n{name} (load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores)", flush=True)
    figures = []
    try:
        for figure in benchmark.run():
            print(f"  {figure}", flush=True)
            figures.append(figure)
    except Exception:
        traceback.print_exc()
        return False
    return bool(figures) and all(figure.passed for figure in figures)


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in FOLDER.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names
    if unknown := set(names) - set(known):
        parser.error(f"no benchmark named {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    if SCALE != 1:
        print(f"Running at {SCALE:g} of full size, where the limits may not hold.")
    sys.path.insert(0, str(FOLDER.parents[1] / "collections"))
    failed = []
    for name in names or known:
        benchmark = importlib.import_module(f"tests.bench.bench_{name}")
        if getattr(benchmark, "NEEDS_ROOT", False) and os.geteuid() != 0:
            print(f"\n{name}: left out, because it needs root")
            failed += [name] if names else []
            continue
        with MemoryWatch(f"the benchmark {name}"):
            failed += [] if passes(name, benchmark) else [name]
    if failed:
        sys.exit(f"\nFailed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
