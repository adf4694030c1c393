"""The kinds of change, by the names that journals store. A name, once released, keeps its meaning."""

from __future__ import annotations

from .change import Change
from .edit_files import EditFiles
from .offline_defrag import OfflineDefrag

CHANGES: dict[str, type[Change]] = {
    "edit_files": EditFiles,
    "offline_defrag": OfflineDefrag,
}
