"""Objects whose deletion has begun and not ended. Kubernetes cannot call it off, and their names are not free."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from ...module_utils._deletions.keys import Name
from ...module_utils._errors import RemedyError, TransientError
from .._base.report import Report
from .._base.retry import retrying
from .._base.tables import some_of
from .._kubernetes.objects import Object
from .api import Api
from .stored import Stored
from .targets import shown
from .volumes import CLAIMS, VOLUMES, is_erased_with_claim

_RETAIN = '--patch={"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'


def require_safe_volumes(api: Api, terminating: Sequence[Stored]) -> None:
    """This is the last moment at which their data can be saved."""

    def goes(volume: Object) -> bool:
        claim = volume["spec"].get("claimRef") or {}
        names = (
            Name(VOLUMES, "", volume["metadata"]["name"]),
            Name(CLAIMS, claim.get("namespace", ""), claim.get("name", "")),
        )
        return any(one.name in names or one.name.contains(names[1]) for one in terminating)

    erased = [one for one in api.items(f"/api/v1/{VOLUMES}") if is_erased_with_claim(one)]
    if names := [one["metadata"]["name"] for one in erased if goes(one)]:
        raise RemedyError(
            f"{shown(terminating[0].name)} is still terminating, and the data in {some_of(names)} is about to be "
            "erased, by the policy Delete. Nothing was done.",
            save_volumes=shlex.join(["kubectl", "patch", "pv", *names, _RETAIN]),
        )


def await_end(api: Api, terminating: Sequence[Stored], timeout: float, report: Report) -> None:
    def check() -> None:
        found = api.get([one.path for one in terminating])
        for stored in terminating:
            if (present := found[stored.path]) and present["metadata"].get("deletionTimestamp"):
                raise TransientError(f"{shown(stored.name)} is still terminating{_holders(present)}")

    try:
        retrying(check, timeout, report.waiting)
    except TransientError as error:
        raise RemedyError(f"{error}. Nothing was created. Clear what holds it, and run this again.") from None


def _holders(present: Object) -> str:
    conditions = present.get("status", {}).get("conditions") or []
    are_true = (one for one in conditions if one.get("status") == "True" and present["kind"] == "Namespace")
    causes = [one["message"] for one in are_true] or [
        f"held by {one}" for one in present["metadata"].get("finalizers", [])
    ]
    return f" ({'; '.join(causes)})" * bool(causes)
