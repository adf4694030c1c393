"""The backup role: the other hosts' keys and configuration, and then the backup."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._errors import RemedyError
from .._action import EtcdAction
from .._copies.loss import loss_in
from .._fleet.work import Operation, Round, Work, call, module
from .._model.cluster import Member
from .._model.outcome import PLAN, ClusterRun, Result
from .host_files import HostFiles, gather
from .outcome import outcome
from .staging import Staging, TaskHost


def work(run: ClusterRun) -> Work:
    given, loss = run.variables, loss_in(run.looks)
    members, encrypted = run.status["members"], bool(given.get("backup_recipients"))
    others = {
        host: call(fetch_files, members, encrypted, run.variables_of(host)["backup_staging_dir"])
        for host, look in run.looks.items()
        if host != run.coordinator and "host_unreachable" not in look
    }
    fetched = yield Round("Fetch the other hosts' keys and configuration", others, PLAN)
    step = module(
        "backup",
        dest=given["backup_dest"],
        keep=given.get("backup_keep"),
        max_age=given.get("backup_max_age"),
        rehearse=given["backup_rehearse"],
        recipients=given.get("backup_recipients"),
        allow_unencrypted=given["backup_allow_unencrypted"],
        staging_dir=given["backup_staging_dir"],
        accept_history=given.get("backup_accept_history"),
        holders=[copy.as_json() for copy in loss.holders] if loss and loss.of_the_cluster else [],
        host_files=[one["host_files"] for one in fetched.values()],
    )
    yield Round("Back up", {run.coordinator: step})


def fetch_files(task: EtcdAction, listed: Sequence[Result], encrypted: bool, staging_dir: str) -> None:
    files, staging = HostFiles(), Staging(TaskHost(task), staging_dir, encrypted)
    members = [
        Member(one["id"], one["name"], peer_urls=tuple(one["peer_urls"]), client_urls=tuple(one["client_urls"]))
        for one in listed
    ]
    try:
        if not task.report.check_mode:
            staging.sweep()
            with staging.opened(task.report):
                files = gather(staging, members, task.transit)
    except (RemedyError, AnsibleConnectionFailure, OSError) as error:
        # The snapshot matters more than one host's files.
        task.report.result["error"] = str(error).strip()
    task.report.result["host_files"] = {"host": task.host, **asdict(files)}


OPERATION = Operation("backup", work, outcome, modules=("backup",), reads_copies=True)
