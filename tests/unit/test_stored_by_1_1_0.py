"""What release 1.1.0 stored on the controller still opens."""

import shutil
from pathlib import Path

from ansible_collections.remedy.etcd.plugins.plugin_utils._archive import catalogue, history
from ansible_collections.remedy.etcd.plugins.plugin_utils._metrics import textfile

STORED = Path(__file__).parents[1] / "compatibility/1.1.0"


def test_its_backup_is_whole_and_shows_its_history():
    backup = catalogue.named_backup(catalogue.store_at(str(STORED / "backup")))
    catalogue.verify(backup)
    copy = history.as_stored(backup).copy
    assert (backup.is_dependable, copy.revision, copy.keys, len(copy.witness.writes)) == (True, 6, 5, 5)


def test_its_metrics_are_kept(tmp_path):
    path = Path(shutil.copy(STORED / "metrics.prom", tmp_path / "remedy_etcd_node1.prom"))
    before = path.read_text().splitlines()
    textfile.update(str(tmp_path), "node1", {textfile.series("history_lost"): 0})
    assert set(before) < set(path.read_text().splitlines())
