"""Backups and snapshots are pruned by one rule: a copy goes only if one that stays can take its place."""

import os
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._etcd.snapshots import SnapshotRequest, ensure_snapshot
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.lineage import Stored
from ansible_collections.remedy.etcd.plugins.plugin_utils._backup.retention import choose_surplus

from tests.unit.copies.world import Data
from tests.unit.keyspace.databases import snapshot

DATA = Data.founded().put(30)
LATER = DATA.put(10)
OTHER = Data.founded().put(50)
WRITES = [(b"/key/%d" % number, b"value") for number in range(9)]
FILE = snapshot(WRITES)


def backup(name, data=DATA, date=None, **notes):
    return Stored(data.as_backup(name, date or name), **notes)


@pytest.mark.parametrize(
    ("backups", "keep", "damaged", "removed", "spared"),
    [
        pytest.param([backup(3), backup(2), backup(1)], None, "", "", "", id="no limit"),
        pytest.param([backup(3, LATER), backup(2), backup(1)], 2, "", "1", "", id="the oldest goes"),
        pytest.param([backup(3, LATER), backup(2, date=4e9), backup(1)], 2, "", "2", "", id="a date in the future"),
        pytest.param([backup(2), backup(1, LATER)], 1, "", "", "1", id="more writes"),
        pytest.param([backup(3, OTHER), backup(2), backup(1)], 1, "", "1", "2", id="the last of another history"),
        pytest.param([backup(3, OTHER), backup(2), backup(1)], 2, "2", "", "1", id="its successor is damaged"),
        pytest.param([backup(3, OTHER), backup(2), backup(1)], 2, "12", "1", "", id="both are damaged"),
        pytest.param([backup(2, OTHER), backup(1)], 1, "1", "", "1", id="damaged, but the only one"),
        pytest.param([backup(2, confirmed=False), backup(1)], 1, "", "", "1", id="its successor is unconfirmed"),
        pytest.param([backup(2, confirmed=False), backup(1, confirmed=False)], 1, "", "1", "", id="both unconfirmed"),
        pytest.param([backup(3, OTHER, lost=["2"]), backup(2), backup(1)], 1, "", "", "", id="after a loss"),
    ],
)
def test_which_backups_are_surplus(backups, keep, damaged, removed, spared):
    newest, *older = backups
    pruning = choose_surplus(newest, older, keep, 100, lambda path: os.path.basename(path) not in damaged)
    assert ["".join(copy.label for copy in copies) for copies in pruning] == [removed, spared]


def test_no_backup_is_read_while_the_newest_can_stand_for_it():
    assert len(choose_surplus(backup(3), [backup(2), backup(1)], 1, 100, pytest.fail).removed) == 2


@pytest.mark.parametrize(
    ("files", "keep", "removed", "spared"),
    [
        pytest.param({2001: FILE, 2002: FILE}, 2, [2001], [], id="the oldest goes"),
        pytest.param({2001: FILE, 2999: FILE}, 2, [2999], [], id="a date in the future"),
        pytest.param({2001: snapshot([*WRITES, (b"/more", b"x")])}, 1, [], [2001], id="more writes"),
        pytest.param({2001: FILE[:-1] + b"?"}, 1, [2001], [], id="damaged"),
        pytest.param({2001: FILE[:-2000]}, 1, [], [2001], id="unreadable"),
    ],
)
def test_which_snapshots_are_surplus(tmp_path, files, keep, removed, spared):
    paths = {year: str(tmp_path / f"etcd-c1-{year}0101T000000.000Z-scheduled-f1.db") for year in files}
    for year, content in files.items():
        Path(paths[year]).write_bytes(content)
    request = SnapshotRequest(str(tmp_path), 0, keep=keep, cluster_id="c1", fingerprint="f1")
    result = ensure_snapshot(request, lambda path: Path(path).write_bytes(FILE))
    assert (result["removed"], result["spared"]) == ([*map(paths.get, removed)], [*map(paths.get, spared)])
    assert set(map(str, tmp_path.iterdir())) == {result["path"], *paths.values()} - set(result["removed"])


def test_a_snapshot_with_a_name_of_1_0_0_is_neither_reused_nor_pruned(tmp_path):
    (old := tmp_path / "etcd-c1-20010101T000000.000Z.db").write_bytes(FILE)
    request = SnapshotRequest(str(tmp_path), 0, max_age=3600, keep=1, cluster_id="c1", fingerprint="f1")
    result = ensure_snapshot(request, lambda path: Path(path).write_bytes(FILE))
    assert set(tmp_path.iterdir()) - {old} == {Path(result["path"])}
    assert old.read_bytes() == FILE
