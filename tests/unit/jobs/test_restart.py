"""The host's job runner with a service in memory: a failure or a kill at each step. tests/live/hosts uses real ones."""

import contextlib
import json
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import (
    CertificateExpiredError,
    CorruptError,
    LockLostError,
    NoSpaceError,
    RemedyError,
    TransientError,
)
from ansible_collections.remedy.etcd.plugins.module_utils._jobs import edit_files, journal, restart, runner, turn

from tests.unit.members.scripted import Clock

STEPS = ("prepare", "stop", "apply", "start", "clean_up")


class Killed(BaseException):
    pass


class Host:
    """A member that reads its file when it starts, and cannot start on the text `broken`."""

    def __init__(self, monkeypatch, folder):
        self.file, self.running_with, self.stops, self.killed_at = folder / "etcd.env", "old", 0, None
        self.file.write_text("old")
        # What each endpoint answers when it is asked for its health.
        self.errors = {}
        self._save = journal.save
        Clock(monkeypatch)
        monkeypatch.setattr(journal, "STATE_FOLDER", str(folder))
        monkeypatch.setattr(journal, "save", self.save)
        monkeypatch.setattr(restart, "service_of", lambda _member: self)
        monkeypatch.setattr(turn.on_host, "call", self.call)
        monkeypatch.setattr(runner, "detached", lambda action: action())
        monkeypatch.setattr(edit_files, "run", lambda *_command: "")

    def save(self, record):
        self._save(record)
        if record["step"] == self.killed_at:
            self.killed_at = None
            raise Killed

    def call(self, operation, arguments):
        if error := self.errors.get(arguments["endpoint"]):
            raise error
        return {"value": operation != "hold_lock" or "rival" not in self.errors}

    def pid(self):
        return 1 if self.running_with else None

    def stop(self, last_check=lambda: None):
        last_check()
        self.running_with, self.stops = None, self.stops + 1

    def start(self):
        self.running_with = self.running_with or self.file.read_text().replace("broken", "")

    def gave_up(self):
        return False

    def perform(self, text="new", confirm_turn=lambda: None):
        member = dict.fromkeys(("name", "endpoint", "runs_under", "unit", "data_dir", "container_data_dir"), "m")
        options = {"files": [{"path": str(self.file), "before": "old", "after": text}]}
        lock = {"endpoint": "p", "claim": {"token": "ours", "ttl": 600}}
        record = {"format": 1, "kind": "edit_files", "member": member, "options": options, "notes": {}}
        record |= {"start_timeout": 30, "turn": {"peers": {"p": "p", "q": "q"}, "lock": lock}}
        return runner._job_of(record, {}).perform(confirm_turn)

    def recover(self):
        return runner.recover_job("m", {})

    @property
    def state(self):
        return self.file.read_text(), self.running_with, journal.unfinished()


@pytest.fixture
def host(monkeypatch, tmp_path):
    return Host(monkeypatch, tmp_path)


def test_a_change_is_applied(host):
    assert (host.perform()["applied"], host.state) == (True, ("new", "new", []))


def test_a_member_that_does_not_come_back_is_put_back(host):
    record = host.perform("broken")
    assert (record["applied"], "did not come back" in record["error"], host.state) == (False, True, ("old", "old", []))


@pytest.mark.parametrize("step", STEPS)
def test_a_killed_job_is_finished_or_undone(host, step):
    host.killed_at = step
    with pytest.raises(Killed):
        host.perform()
    assert journal.unfinished()
    text = "new" if step == "clean_up" else "old"
    assert (host.recover()["applied"], host.state) == (text == "new", (text, text, []))


def test_a_killed_undo_is_resumed(host):
    host.killed_at = "undo"
    with pytest.raises(Killed):
        host.perform("broken")
    assert (host.recover()["applied"], host.state) == (False, ("old", "old", []))


def test_a_member_that_a_boot_has_started_is_not_stopped_again(host):
    host.killed_at = "start"
    with pytest.raises(Killed):
        host.perform()
    host.start()
    assert (host.recover()["applied"], host.stops, host.state) == (True, 1, ("new", "new", []))


EXPIRED, SILENT = CertificateExpiredError("the client certificate has expired."), TransientError("no answer")


@pytest.mark.parametrize(
    ("errors", "refusal"),
    [
        (dict.fromkeys("mpq", EXPIRED), "p cannot be asked .the client certificate has expired"),
        ({"m": SILENT, "q": SILENT}, "q does not serve reads"),
        ({"m": SILENT, "rival": True}, "lock expired or was taken over"),
        ({"m": SILENT}, None),
        ({"m": EXPIRED}, None),
        (dict.fromkeys("mpq", SILENT), None),
    ],
    ids=["our certificate", "a peer is down", "another run", "it is silent", "it alone refuses", "no quorum to lose"],
)
def test_a_running_member_is_stopped_for_an_undo_only_where_that_is_safe(host, errors, refusal):
    host.killed_at = "start"
    with pytest.raises(Killed):
        host.perform()
    host.start()
    host.errors = errors
    with pytest.raises(RemedyError, match=refusal or "Putting it back failed"):
        host.recover()
    assert (host.stops, host.running_with) == ((1, "new") if refusal else (2, "old"))
    host.errors = {}
    assert (host.recover()["applied"], journal.unfinished()) == (bool(refusal), [])


def test_with_a_journal_that_names_no_peers_a_member_that_cannot_be_asked_keeps_running(host):
    record = json.loads((Path(__file__).parents[2] / "compatibility/1.0.0/journal.json").read_text())
    journal.save(record)
    host.errors = {record["member"]["endpoint"]: EXPIRED}
    with pytest.raises(RemedyError, match=r"certificate has expired\. It was not stopped"):
        runner.recover_job(record["member"]["data_dir"], {})
    assert host.stops == 0


@pytest.mark.parametrize("step", ["prepare", "stop"])
@pytest.mark.parametrize("running_with", ["old", None])
def test_a_turn_that_is_lost_before_the_stop_leaves_the_service_alone(host, step, running_with):
    def confirm_turn():
        if STEPS.index(journal.load(journal.path_for("m"))["step"]) >= STEPS.index(step):
            raise LockLostError

    host.running_with = running_with
    record = host.perform(confirm_turn=confirm_turn)
    assert (record["applied"], record.get("stopped"), host.stops) == (False, None, 0)
    assert host.state == ("old", running_with, [])


def test_a_journal_of_release_1_0_0_is_recovered(host):
    stored = (Path(__file__).parents[2] / "compatibility/1.0.0/journal.json").read_text()
    record = json.loads(stored.replace("/etc/etcd.env", str(host.file)))
    (file,) = record["options"]["files"]
    host.file.write_text(file["after"])
    host.stop()
    journal.save(record)
    outcome = runner.recover_job(record["member"]["data_dir"], {})
    assert (outcome["applied"], host.state) == (False, (file["before"], file["before"], []))


@pytest.mark.parametrize(
    ("peer", "lock", "refusal"),
    [
        (None, True, None),
        (None, NoSpaceError(""), None),
        (None, CorruptError(""), None),
        (None, False, "lock expired or was taken over, so m was not stopped"),
        (None, TransientError("no leader"), "lock cannot be checked"),
        (TransientError("down"), True, "p no longer serves reads"),
    ],
)
def test_the_host_checks_the_peers_and_the_lock(monkeypatch, peer, lock, refusal):
    asked = []

    def call(operation, _arguments):
        asked.append(operation)
        if isinstance(answer := lock if operation == "hold_lock" else peer, Exception):
            raise answer
        return {"value": answer}

    Clock(monkeypatch)
    monkeypatch.setattr(turn.on_host, "call", call)
    with pytest.raises(RemedyError, match=refusal) if refusal else contextlib.nullcontext():
        turn.require_turn("m", {"peers": {"p": "url"}, "lock": {"endpoint": "url", "claim": {}}}, {})
    assert refusal or asked == ["check_health", "hold_lock"]
