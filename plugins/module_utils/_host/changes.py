"""The kinds of change, by the names that journals store. A name, once released, keeps its meaning."""

from __future__ import annotations

from .._storage.move import Move
from .._storage.rejoin import Rejoin
from .change import Change
from .edit_files import EditFiles
from .offline_defrag import OfflineDefrag

CHANGES: dict[str, type[Change]] = {
    "edit_files": EditFiles,
    "move": Move,
    "offline_defrag": OfflineDefrag,
    "rejoin": Rejoin,
}
