"""Reading a large etcd log, through the real task, against jq."""

import json
import random
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.bench.figure import SCALE, Figure
from tests.bench.memory import measured_task


def entries(dice):
    """A cluster in trouble, which is the hard case: about half of the lines are warnings."""
    term = 2
    while True:
        key = f"/registry/pods/team-{dice.randrange(500)}/web-{''.join(dice.choices('bcdfghjklmnpqrstvwxz', k=5))}"
        took, roll = f"{dice.uniform(100, 999):.6f}ms", dice.random()
        if roll < 0.45:
            fields = {"took": took, "expected-duration": "100ms", "prefix": "read-only range "}
            fields |= {"request": f'key:"{key}" ', "response": f"range_response_count:1 size:{dice.randrange(9999)}"}
            yield "warn", "etcdserver/util.go:170", "apply request took too long", fields
        elif roll < 0.9:
            trace = f"trace[{dice.randrange(2**31)}]"
            fields = {"detail": f"{{range_begin:{key}; range_end:; response_count:1; }}", "duration": took}
            fields["steps"] = [f"{trace} 'agreement among raft nodes before linearized reading'  (duration: {took})"]
            yield "info", "traceutil/trace.go:171", f"{trace} range", fields
        elif roll < 0.95:
            fields = {"remote-addr": f"10.0.0.{dice.randrange(255)}:{dice.randrange(65535)}", "error": "EOF"}
            yield "warn", "embed/config_logging.go:169", "rejected connection", fields
        elif roll < 0.9995:
            fields = {"compact-revision": dice.randrange(10**8), "took": took}
            fields |= {"current-db-size-bytes": 411996160, "current-db-size-in-use-bytes": 330998272}
            yield "info", "mvcc/kvstore_compaction.go:66", "finished scheduled compaction", fields
        elif roll < 0.9999:
            yield "warn", "wal/wal.go:805", "slow fdatasync", {"took": f"{dice.uniform(1, 4):.9f}s"}
        else:
            term += 1
            message = f"raft.node: 3217beaddbc496cb elected leader 9e81973e0becd7b0 at term {term}"
            yield "info", "etcdserver/zap_raft.go:77", message, {}


def write_log(path, size):
    """Returns the number of slow requests in it."""
    moment, written, slow = datetime(2025, 3, 1, tzinfo=UTC), 0, 0
    with path.open("w") as file:
        for level, caller, message, fields in entries(random.Random(1)):
            moment += timedelta(milliseconds=50)
            entry = {"level": level, "ts": f"{moment.isoformat(timespec='microseconds')[:-6]}Z", "caller": caller}
            written += file.write(json.dumps(entry | {"msg": message} | fields, separators=(",", ":")) + "\n")
            slow += message == "apply request took too long"
            if written >= size:
                return slow
    return slow


def diagnose(folder, size):
    log = folder / "etcd.log"
    slow = write_log(log, size)
    result, memory = measured_task("diagnose", {"paths": [str(log)]})
    summaries = {finding["id"]: finding["summary"] for finding in result["findings"]}
    assert "slow_disk" in summaries, summaries
    assert f"{slow:,}" in summaries["slow_requests"], summaries
    return result.seconds, memory


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, _memory = diagnose(folder, 100e6 * SCALE)
        large, memory = diagnose(folder, 1000e6 * SCALE)
        started = time.monotonic()
        subprocess.run(
            ["jq", "-c", 'select(.level == "warn")', folder / "etcd.log"], stdout=subprocess.DEVNULL, check=True
        )
        jq = time.monotonic() - started
    yield Figure("diagnose on a 1 GB etcd log", large, "s", jq, "jq filtering it for warnings", limit=1 / 3)
    yield Figure("peak memory of the task's largest process", memory, "MB", limit=150)
    yield Figure("the same 1 GB", large, "s", small, "100 MB", limit=11)
