"""What must go with the given settings for them to work, and to outlast an upgrade. Pure."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ...module_utils._errors import RemedyError
from .._members.settings import Values
from .._model.installation import Installation
from .._platforms.registry import platform_of

_GATES, _CORRUPT_CHECK = "feature-gates", "InitialCorruptCheck"
_OLD_CORRUPT_CHECK = "experimental-initial-corrupt-check"
_MODE, _RETENTION = "auto-compaction-mode", "auto-compaction-retention"

# kubeadm writes these at every upgrade. Its configuration can give them other values, but cannot leave them out.
_KUBEADMS = {"snapshot-count": "10000", "client-cert-auth": "true", "peer-client-cert-auth": "true"}
_KUBEADMS_BEFORE_3_6 = {_OLD_CORRUPT_CHECK: "true", "experimental-watch-progress-notify-interval": "5s"}
_KUBEADMS_FROM_3_6 = {_GATES: f"{_CORRUPT_CHECK}=true", "watch-progress-notify-interval": "5s"}
_KUBEADMS_FILES = re.compile(r"(peer-)?(cert|key|trusted-ca)-file")


@dataclass
class Completed:
    # What the member is to run with.
    values: dict[str, str | None]
    # The same for the installer's configuration, where None gives the installer's own value.
    recorded: dict[str, str | None]
    notes: list[str] = field(default_factory=list)

    def add(self, flag: str, value: str, note: str) -> None:
        self.values[flag] = self.recorded[flag] = value
        self.notes.append(note)


def complete(installation: Installation, series: tuple[int, ...], given: Values) -> Completed:
    completed = Completed(dict(given), dict(given))

    def future(flag: str) -> str | None:
        return completed.values.get(flag, installation.value(flag))

    is_about_compaction = given.keys() & {_MODE, _RETENTION} and future(_RETENTION)
    if installation.config_file and is_about_compaction and not future(_MODE):
        note = f"{_MODE} is set to periodic: without one, etcd before 3.6 takes a config file's bare number for 0."
        completed.add(_MODE, "periodic", note)
    if platform_of(installation).uses_kubeadm_config:
        _keep_kubeadms_flags(installation, series, completed)
        gates = given.get(_GATES)
        if gates and f"{_CORRUPT_CHECK}=" not in gates and not future(_OLD_CORRUPT_CHECK):
            note = f"kubeadm's {_CORRUPT_CHECK}=true stays in {_GATES}. To turn it off, add {_CORRUPT_CHECK}=false."
            completed.add(_GATES, f"{_KUBEADMS_FROM_3_6[_GATES]},{gates}", note)
    return completed


def _keep_kubeadms_flags(installation: Installation, series: tuple[int, ...], completed: Completed) -> None:
    """Removing one gives kubeadm's value now, so that the next upgrade changes nothing unasked."""
    # kubeadm before 1.34 writes the old flags for etcd 3.6 too.
    has_new_flags = series >= (3, 6) and not _KUBEADMS_BEFORE_3_6.keys() <= installation.settings.keys()
    own = _KUBEADMS | (_KUBEADMS_FROM_3_6 if has_new_flags else _KUBEADMS_BEFORE_3_6)
    for flag, value in completed.recorded.items():
        if value is None and _KUBEADMS_FILES.fullmatch(flag):
            raise RemedyError(f"kubeadm writes {flag} at every upgrade, so it cannot be removed. Give it a value.")
        # Older releases of kubeadm lack some of them.
        if value is None and flag in own and (flag in _KUBEADMS or flag in installation.settings):
            completed.values[flag] = own[flag]
            completed.notes.append(
                f"kubeadm writes {flag}={own[flag]} at every upgrade, so removing it gives that value. "
                "To have another, set it."
            )
        if value is not None and flag in _KUBEADMS_BEFORE_3_6:
            completed.notes.append(
                f"Remove {flag} before an upgrade to etcd 3.6, which does not start with it beside kubeadm's new flag."
            )
