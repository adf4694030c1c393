"""The kinds of change, by the names that journals store. A name, once released, keeps its meaning."""

from __future__ import annotations

from .change import Change
from .change_settings import ChangeSettings
from .edit_files import EditFiles
from .move import Move
from .offline_defrag import OfflineDefrag
from .rejoin import Rejoin

CHANGES: dict[str, type[Change]] = {
    "change_settings": ChangeSettings,
    "edit_files": EditFiles,
    "move": Move,
    "offline_defrag": OfflineDefrag,
    "rejoin": Rejoin,
}
