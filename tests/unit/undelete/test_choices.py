"""What a target stands for, and what a listing makes of deletions."""

import json

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._deletions.deletion import Deletion, Version, merged
from ansible_collections.remedy.etcd.plugins.module_utils._deletions.keys import Keys
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._undelete.evidence import Evidence
from ansible_collections.remedy.etcd.plugins.plugin_utils._undelete.incidents import incidents
from ansible_collections.remedy.etcd.plugins.plugin_utils._undelete.keyring import Keyring
from ansible_collections.remedy.etcd.plugins.plugin_utils._undelete.selection import Selector
from ansible_collections.remedy.etcd.plugins.plugin_utils._undelete.targets import Period, parse_moment, parse_targets

KEYS = Keys(["/registry"])
RESOURCES = ["services", "services.serving.knative.dev", "deployments", "ingresses", "widgets.a.io", "widgets.b.io"]


def version(path, revision, **metadata):
    content = {"apiVersion": "v1", "kind": "Any", "metadata": {"name": path.rpartition("/")[2], **metadata}}
    return Version.of(revision, json.dumps(content).encode())


def deleted(path, revision, *versions, at=0, last=2, known_since=0):
    key = f"/registry/{path}"
    fidelity = "exact" if versions else ""
    last = versions[0].revision if versions else last
    return Deletion(
        key, KEYS.name_of(key.encode()), revision, last, at, "log", fidelity, known_since, versions=list(versions)
    )


def terminated(revision, since, known_since):
    """The namespace shop, which began to terminate at 100 s after the epoch."""
    last = version("shop", since, deletionTimestamp="1970-01-01T00:01:40Z")
    return deleted("namespaces/shop", revision, last, known_since=known_since)


def evidence(*deletions):
    return Evidence(KEYS, merged(deletions), {}, None, {})


def chosen(found, *targets):
    selection = Selector(found, Keyring([])).select(parse_targets(targets), Period())
    return {str(one.name): one.fidelity for one in selection.chosen.values()}


@pytest.mark.parametrize(
    ("typed", "resource"),
    [
        ("svc", "services"),
        ("Service", "services"),
        ("service.serving.knative.dev", "services.serving.knative.dev"),
        ("deployment.apps", "deployments"),
        ("ingress.networking.k8s.io", "ingresses"),
        ("widget.b.io", "widgets.b.io"),
    ],
)
def test_a_resource_is_named_as_for_kubectl(typed, resource):
    assert parse_targets([f"{typed}/shop/web"])[0].among(RESOURCES).resource == resource


def test_a_resource_of_two_groups_is_not_guessed():
    with pytest.raises(RemedyError, match=r"can mean widgets\.a\.io or widgets\.b\.io"):
        parse_targets(["widgets/shop/blue"])[0].among(RESOURCES)


def test_pasted_targets_and_times_are_taken():
    assert list(map(str, parse_targets([" ns/shop, 'secrets/shop/*'\r\n", "ns/shop"]))) == [
        "namespaces/shop",
        "secrets/shop/*",
    ]
    times = ("1970-01-01T01:00:00Z", "1970-01-01 01:00", "1970-01-01 01:00:00 UTC", "1970-01-01T03:00:00+02:00")
    assert {parse_moment(text, "since") for text in times} == {3600}


def test_a_backup_fills_in_a_namespace_only_where_the_start_of_its_deletion_is_not_on_record():
    objects = {f"/registry/secrets/shop/{name}": version(name, 2) for name in ("unrecorded", "taken", "changed")}
    recorded = {"secrets/shop/taken": "exact", "secrets/shop/changed": "older", "namespaces/shop": "exact"}
    for known_since, more in ((90, {}), (110, {"secrets/shop/unrecorded": "unproven"})):
        taken = deleted("secrets/shop/taken", 21), deleted("secrets/shop/changed", 22, last=15)
        found = evidence(*taken, terminated(30, 20, known_since))
        found.add_backup("backup", 10, 50, [], objects)
        assert chosen(found, "ns/shop") == recorded | more


def test_an_object_brings_its_namespace_and_nothing_else_in_it():
    found = evidence(deleted("secrets/shop/a", 21), deleted("secrets/shop/b", 22), terminated(30, 20, 90))
    assert list(chosen(found, "secrets/shop/a")) == ["secrets/shop/a", "namespaces/shop"]


def test_what_was_terminating_before_its_namespace_was_deleted_on_purpose():
    held = version("held", 19, deletionTimestamp="1970-01-01T00:01:30Z")
    found = evidence(deleted("secrets/shop/held", 22, held), terminated(30, 20, 90))
    assert list(chosen(found, "ns/shop")) == ["namespaces/shop"]


def test_the_command_for_a_burst_leaves_out_other_deletions_and_no_name_is_a_template():
    times = {"old": 1000, **dict.fromkeys("abcd", 2000), "e": 2030, "{{ evil }}": 3000}
    found = evidence(
        *(deleted(f"roles/shop/{name}", at, at=at) for name, at in times.items()), deleted("pods/shop/p", 9)
    )
    assert [(*map(str, one.targets), one.period) for one in incidents(found, Keyring([]))] == [
        ("roles/shop/old", Period()),
        ("roles/shop/*", Period(2000, 2031)),
        ("roles/shop/*", Period(3000)),
    ]
