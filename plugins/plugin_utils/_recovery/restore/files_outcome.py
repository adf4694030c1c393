"""What the restore role says about the hosts' files."""

from __future__ import annotations

import shlex
from collections import Counter
from dataclasses import replace

from ....module_utils._recovery.host_files import DIFFERS, NEW, SAME
from ..._archive.setup import addresses_in
from ..._base.tables import listed
from ..._copies.table import SURVIVORS
from ..._model.outcome import ClusterRun, Outcome
from .model import Host
from .progress import PUT_BACK, REJOIN, Progress

AGAIN = "Remove the cause and run the same command again."
_DEFAULTS = "/root/kubeadm-defaults.yaml"
_OWN_SETTINGS = (
    "kubelet then has kubeadm's default settings. Once the cluster is back, give it the cluster's own: on each node, "
    "run `kubeadm upgrade node phase kubelet-config && systemctl restart kubelet`. Flags such as --node-ip go into "
    "/var/lib/kubelet/kubeadm-flags.env."
)


def lines(progress: Progress, check_mode: bool) -> list[str]:
    told, kept = [], progress.values(PUT_BACK)
    for host, found in progress.compared.items():
        states, count = found["states"], Counter(found["states"].values())
        if not states:
            told.append(f"{host}: the backup has none of its files, so it keeps its own.")
        elif check_mode or host in kept:
            aside = f", kept aside in {kept[host]}" if kept.get(host) else ", to be kept aside" * bool(count[DIFFERS])
            told.append(
                f"Files of {host}: {count[NEW]} new, {count[SAME]} the same, {count[DIFFERS]} different{aside}."
            )
            told += [f"  {state:7} {path}" for path, state in states.items() if check_mode and state != SAME]
    if moved := [host for host, found in progress.compared.items() if found.get("had_storage")]:
        told.append(f"On {listed(moved)}, the data was on a volume or ramdisk. A backup does not set that up again.")
    return told


def state(progress: Progress) -> str:
    """After a run that has stopped early. Empty if it has put no file back."""
    if not (hosts := [host for host, result in progress.results(PUT_BACK).items() if result.get("changed")]):
        return ""
    whole = all(host in progress.values(PUT_BACK) for host in hosts)
    return (
        f"No member's data was changed. The files of {listed(hosts)} {'are' if whole else 'may be partly'} back, and "
        "etcd is kept from starting there."
    )


def without_data(run: ClusterRun, progress: Progress, command: str) -> Outcome | None:
    """For a run that ends with the files. `command` repeats it."""
    told = lines(progress, run.check_mode)
    if failure := progress.failure_of_files():
        return Outcome(state(progress) or "Nothing was changed.", next_steps=[AGAIN], failure=failure)
    if not run.check_mode and (hosts := progress.without_kubelet):
        return Outcome(
            state(progress),
            (),
            told,
            [*map(_kubelet_step, hosts), f"Then:\n{command}", _OWN_SETTINGS],
            failure=lack(hosts),
        )
    if not progress.only_files:
        return None
    names = listed([host.host for host in progress.hosts])
    if progress.only_files == REJOIN:
        why, commands = "The cluster has quorum", replace(run.commands, limit="")
        rejoins = (commands.playbook("rejoin", replace_member=host.host) for host in progress.hosts)
        steps = [f"Give it the cluster's data:\n{rejoin}" for rejoin in rejoins]
    else:
        why = f"There is newer data on {listed(progress.decision['newer_on'])}"
        rebuild = run.commands.playbook("restore", "--check", restore_from=SURVIVORS)
        steps = [f"See how the cluster is rebuilt from that:\n{rebuild}"]
    told.append(
        f"{why}, so only the files come from {progress.files_from}. For its data too, set remedy_allow_rollback=true."
    )
    if run.check_mode:
        return Outcome(f"Would put back the files of {names}.", (), told, [f"To go ahead:\n{command}"], True)
    return Outcome(f"The files of {names} are back. etcd is kept from starting there.", (), told, steps, True)


def lack(hosts: list[Host]) -> str:
    return (
        f"The backup is from release 1.1.0, and lacks kubelet's configuration and certificates, which "
        f"{listed([host.host for host in hosts])} need. kubeadm can make them, once the other files are back."
    )


def _kubelet_step(host: Host) -> str:
    """The defaults of that host's kubeadm are in a format that it reads, whatever its version."""
    edit = shlex.quote(f"s/1.2.3.4/{addresses_in(host.peer_urls)[0]}/; s/name: node$/name: {host.name}/")
    commands = [f"kubeadm config print init-defaults | sed {edit} > {_DEFAULTS}"]
    commands += [
        f"kubeadm init phase {phase} --config={_DEFAULTS}" for phase in ("kubeconfig kubelet", "kubelet-start")
    ]
    return f"On {host.host}, as root, run `{' && '.join(commands)}`. Ignore that kubelet cannot start yet."
