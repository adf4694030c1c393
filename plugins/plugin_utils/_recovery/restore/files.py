"""A host's steps when its keys and configuration come back from a backup, before the data."""

from __future__ import annotations

import base64
import posixpath
import re
from dataclasses import asdict
from typing import Any

from ....module_utils._errors import RemedyError
from ....module_utils._host.calls import read_files
from ....module_utils._host.survey import MANIFESTS
from ....module_utils._recovery import host_files
from ....module_utils._recovery.host_files import SAME
from ....module_utils._recovery.site import FILES
from ....module_utils._storage.layout import Layout
from ..._archive.catalogue import Backup, backups_at, read_backup, store_at
from ..._archive.history import as_stored
from ..._archive.host_archive import HostFile, files_of
from ..._archive.identity import is_loopback
from ..._archive.setup import Setup, addresses_in
from ..._archive.unpacking import Unpacker
from ..._base.agent import Agent
from ..._base.report import Report
from ..._base.retry import retrying
from ..._platforms.advice import require
from ..._platforms.record import Task
from . import setups
from .model import ChoiceNeededError, Host, Json
from .progress import REJOIN, Progress

_KUBELET_STATE, _KUBELET_LOGIN = "/var/lib/kubelet/config.yaml", "/etc/kubernetes/kubelet.conf"
# A move's units and a fence are not in a backup, and these drop-ins would wait for them.
_OF_STORAGE = re.compile(r".*\.service\.d/remedy-etcd-[^/]*|/run/.*")
_HELD = "Its files came from a backup, and it has no data yet. Run the {} playbook."


def stand_in(name: str, look: Json, place: str, agent: Agent, unpacker: Unpacker) -> Json | None:
    """In place of the look at a host that lacks its member: what the backups say it was. None if it needs none."""
    found = look.get("value", {}).get("member")
    # A package may have started an etcd of its own, which is on loopback and has never been written to.
    is_stranger = found and all(map(is_loopback, found["peer_urls"])) and not Host(**found).has_writes
    if found and not is_stranger:
        return None
    backups = [backup for backup in backups_at(store_at(place)) if backup.host_files]
    own = set(agent(host_files.own_addresses, sorted({address for one in backups for address in _addresses(one)})))
    # Every host has the addresses of a cluster on loopback.
    ours = [one for one in backups if own & _addresses(one) and (not one.cluster.host or name in one.host_files)]
    _require_one_cluster(ours)
    for backup in ours:
        for setup in setups.setups_in(backup, unpacker).values():
            if own.intersection(setup.addresses):
                is_itself = found and found["peer_urls"] == setup.peer_urls
                return None if is_itself else _as_look(backup, setup, agent, was_asked=bool(found))
    if not found and (named := next((backup for backup in backups if name in backup.host_files), None)):
        if moved := setups.setups_in(named, unpacker).get(name):
            raise RemedyError(
                f"In {named.path}, this host has the address {', '.join(moved.addresses)}, and its certificates are "
                "for that. Give it that address again, or leave it out with --limit."
            )
        raise RemedyError(
            f"The files in {named.path} do not show this host's member and its data directory. Unpack them by hand."
        )
    return None


def _addresses(backup: Backup) -> set[str]:
    return {address for member in backup.cluster.members for address in addresses_in(member["peer_urls"])}


def _require_one_cluster(backups: list[Backup]) -> None:
    """A bare host has no CA and no data that would tell sites with the same addresses apart."""
    newest: list[Backup] = []
    for backup in backups:
        if not any(backup.cluster.resembles_but_for_id(one.cluster) for one in newest):
            newest.append(backup)
    if len(newest) > 1:
        raise ChoiceNeededError(
            f"Backups of {len(newest)} clusters, or with different CAs, have this host's address. Name the one to use.",
            [as_stored(backup).copy for backup in newest],
        )


def _as_look(backup: Backup, setup: Setup, agent: Agent, was_asked: bool) -> Json:
    require({**vars(setup), "member": setup.member["name"]}, Task.RESTORE)
    state = agent(host_files.examine_bare, setup.member)
    doubt = f"etcd still runs on {state['hostname']}, and cannot be asked without its files. It may have newer data "
    doubt += "than the backup. Stop it, or set remedy_allow_rollback=true"
    member = Host.unexamined(setup.member["name"], setup.peer_urls, backup.cluster.members)
    described: Json = {
        "endpoint": setup.member["endpoint"],
        "site": {"member": setup.member},
        "version": backup.etcd_version,
    }
    described |= {"unknown": doubt if state["running"] and not was_asked else "", "is_bare": True}
    return {"member": asdict(member) | described | state, "client_urls": [], "apiservers": [], "encryption_keys": None}


class HostFiles:
    """One host's files in the backup that was chosen."""

    def __init__(self, name: str, progress: Progress, agent: Agent, unpacker: Unpacker) -> None:
        self._progress, self._agent = progress, agent
        self._host = next(host for host in progress.reached if host.host == name)
        self._backup = read_backup(store_at(progress.files_from), progress.files_from)
        by_host = setups.setups_in(self._backup, unpacker)
        stored_as = next((host for host, one in by_host.items() if one.peer_urls == self._host.peer_urls), None)
        self._setup = by_host.get(stored_as or "")
        files = files_of(self._backup, stored_as, unpacker) if stored_as else []
        self._files = [file for file in files if not _OF_STORAGE.fullmatch(file.path)]
        self._had_storage = any(Layout(self._data_dir).drop_in(self._unit) == file.path for file in files)
        # Release 1.1.0 took kubelet's login, and not the certificate that it names.
        self._is_without_kubelet = bool(files) and self._is_pod and not self._backup.setups
        if self._is_without_kubelet:
            self._files = [file for file in self._files if file.path != _KUBELET_LOGIN]

    def compare(self) -> Json:
        """Every refusal that can be foreseen."""
        path, setup, member = self._backup.path, self._setup, self._host.site["member"]
        if not setup:
            if self._host.lacks_files:
                raise RemedyError(f"{path} has no files of this host. Name another backup, or leave the host out.")
            return {"states": {}}
        if any(setup.member[key] != member[key] for key in ("name", "unit", "data_dir")):
            raise RemedyError(
                f"In {path}, this host's member has another name, unit or data directory than it has now. Name "
                "another backup, or leave out remedy_restore_files."
            )
        owners = [(file.user, file.group) for file in self._files] + [tuple(one[1:]) for one in setup.folders.values()]
        accounts = sorted({*owners, *((user, "0") for user in setups.users_of(self._files))})
        described = list(map(_described, self._files))
        found = self._agent(host_files.compare, described, setups.programs_of(self._files), list(map(list, accounts)))
        is_named_by_flag = any(b"hostname-override" in file.content for file in self._files)
        if self._is_pod and setup.hostname.lower() not in ("", found["hostname"].lower()) and not is_named_by_flag:
            raise RemedyError(
                f"It was named {setup.hostname}, and kubelet's certificate is for that name. There, run "
                f"`hostnamectl set-hostname {setup.hostname}`."
            )
        state = self._agent(read_files, [_KUBELET_STATE, _KUBELET_LOGIN]) if self._is_without_kubelet else {}
        return {"states": found["states"], "had_storage": self._had_storage, "lacks_kubelet": None in state.values()}

    def put_back(self, report: Report, identity: str | None) -> str | None:
        """Returns where the files that differed are kept."""
        progress, states = self._progress, self._progress.compared[self._host.host]["states"]
        if not self._setup or (set(states.values()) == {SAME} and not self._host.lacks_files):
            return None
        # Last comes what shows a member, so that a host that has half its files still counts as bare.
        files = sorted(self._files, key=lambda one: setups.is_unit(one) or posixpath.dirname(one.path) == MANIFESTS)
        sent = [_described(file) | {"content": base64.b64encode(file.content).decode()} for file in files]
        fence: Json = {"reason": _HELD.format("rejoin" if progress.only_files == REJOIN else "restore")}
        fence["peers"] = [url for host in progress.reached if host is not self._host for url in host.peer_urls]
        if progress.only_files != REJOIN:
            fence |= {"restore": FILES, "origin": progress.only_files or progress.plan.origin, "identity": identity}
        count = sum(state != SAME for state in states.values())
        report.changed = bool(count) or not self._host.awaits_data
        if count:
            report.progress(f"putting {count} files back")
        arguments = self._setup.member, sent, self._setup.folders, fence, setups.image_of(files)
        return retrying(lambda: self._agent(host_files.put_back, *arguments))

    @property
    def _is_pod(self) -> bool:
        return bool(self._host.site["member"]["runs_under"] == "kubelet")

    @property
    def _data_dir(self) -> str:
        return str(self._host.site["member"]["data_dir"])

    @property
    def _unit(self) -> str:
        return str(self._host.site["member"]["unit"])


def _described(file: HostFile) -> dict[str, Any]:
    facts = {name: value for name, value in vars(file).items() if name != "content"}
    return facts | {"size": len(file.content), "sha256": file.sha256}
