"""The proof of a change of settings, with a service in memory: a late crash, a refused write, a kill at each step."""

import json
import time
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import (
    CertificateExpiredError,
    CorruptError,
    LockLostError,
    RemedyError,
    TransientError,
    WriteRefusedError,
)
from ansible_collections.remedy.etcd.plugins.module_utils._jobs import journal, runner, turn

from tests.unit.jobs.test_restart import Host, Killed

OLD, NEW = ("old", "old", []), ("new", "new", [])


class ProvingHost(Host):
    """With the text `new` it may crash, and is then started again. It also may refuse writes."""

    def __init__(self, monkeypatch, folder):
        super().__init__(monkeypatch, folder)
        self.crashes_after, self.started_at, self.write_errors = float("inf"), 0, []

    def start(self):
        super().start()
        self.started_at = time.monotonic()

    def pid(self):
        crashes = (time.monotonic() - self.started_at) // self.crashes_after if self.running_with == "new" else 0
        return super().pid() and 1 + int(crashes)

    def call(self, operation, arguments):
        if operation == "check_write" and self.running_with == "new" and self.write_errors:
            raise self.write_errors.pop(0)
        return super().call(operation, arguments)

    def change(self, text="new", confirm_turn=lambda: None, **options):
        stored = json.loads((Path(__file__).parents[2] / "compatibility/1.0.0/journal.json").read_text())
        files = [{"path": str(self.file), "before": self.file.read_text(), "after": text}]
        record = {"format": 1, "kind": "change_settings", "member": dict.fromkeys(stored["member"], "m"), "notes": {}}
        record |= {"options": {"files": files, "flags": {}, "watch_seconds": 10, **options}, "start_timeout": 30}
        record["turn"] = {"peers": {"p": "p", "q": "q"}, "lock": None}
        return runner._job_of(record, {}).perform(confirm_turn)


@pytest.fixture
def host(monkeypatch, tmp_path):
    return ProvingHost(monkeypatch, tmp_path)


@pytest.mark.parametrize(("crash", "watch", "state"), [(8, 10, OLD), (25, 30, OLD), (25, 10, NEW)])
def test_a_crash_during_the_watch_puts_the_member_back(host, crash, watch, state):
    host.crashes_after = crash
    record = host.change(watch_seconds=watch)
    assert (host.state, f"exited {crash} s after" in record.get("error", "")) == (state, state == OLD)


@pytest.mark.parametrize(
    ("errors", "state"),
    [
        ([WriteRefusedError("too large")], OLD),
        ([TransientError("no leader")] * 10, NEW),
        ([TransientError("invalid token")] * 1000, OLD),
        ([CorruptError("alarm")] * 2, NEW),
    ],
    ids=["refused", "an election", "never", "an alarm"],
)
def test_only_a_lasting_refusal_of_writes_puts_the_member_back(host, errors, state):
    host.write_errors = list(errors)
    assert (host.change()["applied"], host.state) == (state == NEW, state)


@pytest.mark.parametrize("is_good", [True, False])
@pytest.mark.parametrize("step", ["start", "prove"])
def test_after_a_kill_and_a_boot_the_proof_is_made_anew(host, step, is_good):
    host.killed_at, host.crashes_after = step, 99 if is_good else 8
    with pytest.raises(Killed):
        host.change()
    host.start()
    assert (host.recover()["applied"], host.state, host.stops) == ((True, NEW, 1) if is_good else (False, OLD, 2))


def test_a_failed_proof_is_undone_once_that_is_safe_though_the_member_answers(host):
    host.write_errors, host.errors = [WriteRefusedError("too large")], {"q": TransientError("down")}
    with pytest.raises(RemedyError, match="could not be undone: q does not serve reads"):
        host.change()
    assert host.state == ("new", "new", [journal.path_for("m")])
    host.errors = {}
    assert (host.recover()["applied"], host.state) == (False, OLD)


def test_an_undo_that_was_refused_before_any_proof_does_not_condemn_the_change(host):
    host.killed_at = "start"
    with pytest.raises(Killed):
        host.change()
    host.start()
    host.errors = dict.fromkeys("mpq", CertificateExpiredError("ours has expired"))
    with pytest.raises(RemedyError, match="cannot be asked"):
        host.recover()
    host.errors = {}
    assert (host.recover()["applied"], host.state, host.stops) == (True, NEW, 1)


def test_a_member_that_a_boot_has_started_without_the_change_is_not_stopped_again(host):
    host.killed_at = "apply"
    with pytest.raises(Killed):
        host.change()
    host.start()
    assert (host.recover()["applied"], host.state, host.stops) == (False, OLD, 1)


def test_a_failed_repair_does_not_bar_the_next(host):
    host.file.write_text("broken")
    host.stop()
    assert (host.change("brokenbroken", was_down=True)["applied"], host.state) == (False, ("broken", "", []))
    assert (host.change(was_down=True)["applied"], host.state) == (True, NEW)


def test_a_repair_that_loses_its_turn_starts_nothing(host):
    def confirm_turn():
        raise LockLostError

    host.stop()
    assert (host.change(confirm_turn=confirm_turn, was_down=True)["applied"], host.state) == (False, ("old", None, []))


@pytest.mark.parametrize(("refusing", "asked"), [("", "p"), ("p", "pq"), ("pq", "pq")])
def test_the_host_renews_the_lock_through_a_peer_that_takes_the_write(monkeypatch, refusing, asked):
    tried = []

    def call(operation, arguments):
        if operation == "hold_lock":
            tried.append(arguments["endpoint"])
            if arguments["endpoint"] in refusing:
                raise WriteRefusedError("too large")
        return {"value": True}

    monkeypatch.setattr(turn.on_host, "call", call)
    turn.require_turn("m", {"peers": {"p": "p", "q": "q"}, "lock": {"endpoint": "p", "claim": {}}}, {})
    assert "".join(tried) == asked
