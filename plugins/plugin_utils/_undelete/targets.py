"""What the user has asked to bring back. Pure."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone

from ...module_utils._deletions.keys import DEFINITIONS, FLEETING, NAMESPACES, Name, Scope
from ...module_utils._errors import RemedyError
from ...module_utils._keyspace.names import printable
from ...module_utils._quantities import parse_duration

ANY = "*"
_SHORT_NAMES = {
    **{"ns": NAMESPACES, "project": NAMESPACES, "projects": NAMESPACES, "crd": DEFINITIONS, "crds": DEFINITIONS},
    **{"cm": "configmaps", "cj": "cronjobs", "deploy": "deployments", "ds": "daemonsets", "sts": "statefulsets"},
    **{"hpa": "horizontalpodautoscalers", "ing": "ingresses", "netpol": "networkpolicies", "po": "pods"},
    **{"pdb": "poddisruptionbudgets", "pv": "persistentvolumes", "pvc": "persistentvolumeclaims"},
    **{"rs": "replicasets", "sa": "serviceaccounts", "sc": "storageclasses", "svc": "services"},
}
# Their resources are stored without the group.
_BUILT_IN_GROUP = re.compile(r"(v1\.)?(apps|batch|autoscaling|policy|.*\.(k8s|openshift)\.io)")
_FORM = "Write RESOURCE/NAME or RESOURCE/NAMESPACE/NAME, as in namespaces/shop or secrets/shop/*."


@dataclass(frozen=True)
class Target:
    resource: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return str(Name(self.resource, self.namespace, self.name))

    @property
    def names_one(self) -> bool:
        return ANY not in (self.resource, self.name)

    def matches(self, name: Name) -> bool:
        return (
            self.resource in (ANY, name.resource) and self.namespace == name.namespace and self.name in (ANY, name.name)
        )

    def among(self, resources: Collection[str]) -> Target:
        """With its resource as it is stored, where kubectl would take the user's word for one of these."""
        word, _dot, group = self.resource.partition(".")
        plurals = (word, f"{word}s", f"{word}es", f"{word[:-1]}ies")
        if not group or _BUILT_IN_GROUP.fullmatch(group):
            built_in = [plural for plural in plurals if plural in resources]
        else:
            built_in = []
        custom = [one for one in resources if one.partition(".")[0] in plurals and group in ("", one.partition(".")[2])]
        found = [one for one in custom if group] or built_in or sorted(custom)
        if len(found) > 1:
            raise RemedyError(f"{self} can mean {' or '.join(found)}. Write the resource with its group.")
        return replace(self, resource=found[0]) if found else self


@dataclass(frozen=True)
class Period:
    """In seconds since the epoch."""

    since: float | None = None
    before: float | None = None

    def includes(self, moment: int) -> bool:
        return (self.since is None or moment >= self.since) and (self.before is None or moment < self.before)


def parse_targets(entries: Sequence[str]) -> list[Target]:
    if entries[1:] and not entries[-1].strip():
        raise RemedyError(
            "The objects end in a comma, and Ansible drops what follows a space. Write them with no spaces."
        )
    words = [word.strip("\ufeff'\"") for entry in entries for word in re.split(r"[,\s]+", entry)]
    if not (targets := [_parse(word) for word in words if word]):
        raise RemedyError(f"Nothing is named to bring back. {_FORM}")
    return list(dict.fromkeys(targets))


def scope_of(targets: Sequence[Target]) -> Scope:
    def named(resource: str) -> list[str]:
        return [one.name for one in targets if one.among([resource]).resource == resource]

    return Scope([*named(NAMESPACES), *(one.namespace for one in targets if one.namespace)], named(DEFINITIONS))


def parse_moment(text: str | None, option: str) -> float | None:
    """A time, which is in UTC unless it says otherwise; or how long ago."""
    if not text:
        return None
    with contextlib.suppress(RemedyError):
        return time.time() - parse_duration(text)
    try:
        moment = datetime.fromisoformat(re.sub(r"\s*(Z|UTC)$", "+00:00", text.strip()))
    except ValueError:
        raise RemedyError(f"{option}: {text!r} is not a time. Write it like 2026-03-01T14:05:00Z, or 2h.") from None
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


def format_moment(moment: float | None) -> str | None:
    return datetime.fromtimestamp(moment, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


def shown(name: Name | Target) -> str:
    return printable(str(name).encode())


def _parse(word: str) -> Target:
    resource, *rest = word.split("/")
    resource = _SHORT_NAMES.get(resource.lower(), resource.lower())
    has_pattern = any(ANY in part and part != ANY for part in (resource, *rest)) or rest[:-1] == [ANY]
    if len(rest) not in (1, 2) or not all((resource, *rest)) or has_pattern or (resource == ANY and len(rest) == 1):
        star = " A * stands for a whole name, or for every resource in a namespace." * (ANY in word)
        raise RemedyError(f"{printable(word.encode())!r} names no object. {_FORM}{star}")
    target = Target(resource, rest[0] if len(rest) == 2 else "", rest[-1])
    if (fleeting := target.among(FLEETING).resource) in FLEETING:
        raise RemedyError(f"{fleeting} describe a moment, and are not brought back. Leave out {shown(target)}.")
    return target
