"""What the role's two summaries share."""

from __future__ import annotations

from ...module_utils._deletions.deletion import EXACT, OLDER, UNPROVEN
from .._model.outcome import ClusterRun

MOST_ROWS = 40
VERSIONS = {EXACT: "exact", OLDER: "OLDER", UNPROVEN: "MAY BE OLDER"}
# What a printed command needs in order to see the same evidence.
_CARRIED = ("backup_dest", "undelete_encryption_config", "undelete_sources", "key_prefixes", "scratch_dir")


def command(run: ClusterRun, **variables: object) -> str:
    given = variables | {name: run.variables[name] for name in _CARRIED if run.variables.get(name)}
    texts = {name: ",".join(one) if isinstance(one, list) else one for name, one in given.items() if one}
    return run.commands.playbook("undelete", **texts)
