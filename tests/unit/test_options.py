"""Durations, sizes, endpoints, and which source of connection settings wins."""

import importlib
from pathlib import Path

import pytest
import yaml
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.module_utils._etcd.connection import parse_endpoints, resolve
from ansible_collections.remedy.etcd.plugins.module_utils._quantities import parse_duration, parse_size

ROOT = Path(__file__).parents[2]
DISCOVERED = {"endpoints": ["https://found:2379"], "ca_cert": "/d/ca", "client_cert": "/d/crt", "client_key": "/d/key"}


@pytest.mark.parametrize(
    ("text", "seconds"),
    [(90, 90), (0.5, 0.5), ("90s", 90), ("1m30s", 90), (" 1m 30s\n", 90), ("250ms", 0.25), ("2m17s", 137), ("0", 0)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "soon", "-5s", "5x", "1m30", "nan", "inf", True, "1e3"])
def test_a_bad_duration_names_its_option(text):
    with pytest.raises(RemedyError, match=r"settle: .* is not a duration"):
        parse_duration(text, "settle")


@pytest.mark.parametrize(
    ("text", "size"), [(512, 512), ("100MB", 10**8), ("2GiB", 2**31), ("1.5 Gi", 3 * 2**29), ("22mib", 22 * 2**20)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "big", "-1", "1,5GB", "10 PB"])
def test_a_bad_size_names_its_option(text):
    with pytest.raises(RemedyError, match=r"min_db_size: .* is not a size"):
        parse_size(text, "min_db_size")


def test_endpoints_as_people_paste_them():
    pasted = ["HTTPS://A:2379/, https://b:2379\r\n", "c", "[::1]:12379", "https://a:2379"]
    assert parse_endpoints(pasted, tls=True) == [
        f"https://{end}" for end in ("a:2379", "b:2379", "c:2379", "[::1]:12379")
    ]


@pytest.mark.parametrize("text", ["ftp://a", "http://a:port", "http://a:2379/v3", "http://", "http://[::1", "a..b"])
def test_a_bad_endpoint(text):
    with pytest.raises(RemedyError, match="is not an etcd address"):
        parse_endpoints([text])


def test_a_password_in_an_endpoint_is_not_repeated():
    with pytest.raises(RemedyError) as caught:
        parse_endpoints(["https://root:hunter2@a:2379"])
    assert "hunter2" not in str(caught.value)


def test_credentials_come_whole_from_the_first_source_that_has_any():
    environ = {"ETCDCTL_ENDPOINTS": "https://env:2379", "ETCDCTL_USER": "root:pw", "ETCDCTL_CACERT": "/e/ca"}
    given = resolve({"timeout": 5, "ca_cert": "/o/ca"}, environ, DISCOVERED)
    assert (given.endpoints, given.ca_cert, given.client_cert, given.password) == (
        ["https://env:2379"],
        "/o/ca",
        None,
        None,
    )
    inherited = resolve({"timeout": 5, "endpoints": ["https://o:1"]}, environ, DISCOVERED)
    assert (inherited.ca_cert, inherited.client_cert, inherited.password) == ("/e/ca", None, "pw")
    assert inherited.sources == {"endpoints": "options", "credentials": "environment"}
    assert resolve({"timeout": 5}, {}, DISCOVERED).client_key == "/d/key"


def test_half_a_pair_is_not_completed_from_another_source():
    with pytest.raises(RemedyError, match="never mixed"):
        resolve({"timeout": 5, "client_cert": "/o/crt"}, {"ETCDCTL_KEY": "/e/key"}, DISCOVERED)


def test_every_public_action_is_in_the_group_and_documents_the_connection_options():
    group = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]["etcd"]
    assert sorted(group) == sorted(path.stem for path in (ROOT / "plugins/action").glob("[a-z]*.py"))
    for name in group:
        module = importlib.import_module(f"ansible_collections.remedy.etcd.plugins.modules.{name}")
        assert "remedy.etcd._connection" in yaml.safe_load(module.DOCUMENTATION)["extends_documentation_fragment"]


@pytest.mark.parametrize("defaults", sorted(ROOT.glob("roles/*/defaults/main.yml")), ids=lambda path: path.parts[-3])
def test_role_defaults_match_the_argument_spec(defaults):
    spec = yaml.safe_load((defaults.parents[1] / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]
    for name, value in yaml.safe_load(defaults.read_text()).items():
        assert name.startswith("remedy_")
        assert "{{" in str(value) or spec["options"][name].get("default") == value
