"""The evidence that is kept in a data directory."""

import os
import time

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._deletions.secured import Secured
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError

from tests.unit.undelete.test_choices import deleted, version

SECRET = deleted("secrets/shop/database", 9, version("database", 8, note="a\nb"), version("database", 5))
FORMAT_1 = b"""{"format": 1, "cluster": "c1"}
{"key": "/registry/secrets/shop/a", "name": ["secrets", "shop", "a"], "revision": 9, "last_revision": 8, "at": 100, \
"source": "log", "fidelity": "exact", "known_since": 50, "is_pending": false, "is_inferred": false, "sealed_with": "", \
"is_controlled": false, "versions": [[8, 5]]}
value"""


@pytest.fixture
def secured(tmp_path):
    secured = Secured(str(tmp_path), "c1")
    secured.add([SECRET], 0)
    return secured


def test_it_is_read_back_whole_and_only_for_its_own_cluster(secured, tmp_path):
    assert [one.as_json(True) for one in secured.read()] == [SECRET.as_json(True)]
    assert Secured(str(tmp_path), "restored").read() == []


def test_format_1_opens_and_a_file_that_is_cut_short_is_passed_over(secured, tmp_path):
    (tmp_path / "remedy-undelete/1.deletions").write_bytes(FORMAT_1)
    (tmp_path / "remedy-undelete/2.deletions").write_bytes(FORMAT_1[:-1])
    assert sorted(one.versions[0].read()[:5] for one in secured.read()) == [b"value", b'{"api']
    assert secured.problems == [f"{secured.folder}/2.deletions is damaged, so the deletions in it are left out."]


@pytest.mark.parametrize(("days", "kept"), [(6, 1), (8, 0)])
def test_it_goes_after_a_week(secured, days, kept):
    os.utime(secured.files()[0], (time.time() - days * 86400,) * 2)
    secured.prune()
    assert len(secured.files()) == kept


def test_it_takes_no_room_that_etcd_needs_and_follows_no_link(secured, tmp_path):
    with pytest.raises(RemedyError, match="disk has only"):
        secured.add([SECRET], db_size=2**60)
    assert len(os.listdir(secured.folder)) == 1
    os.rename(secured.folder, tmp_path / "elsewhere")
    os.symlink(tmp_path / "elsewhere", secured.folder)
    with pytest.raises(RemedyError, match="is not a folder of this user's"):
        secured.add([SECRET], 0)
    assert secured.read() == []
