"""What is added to the given settings, for a config file and for kubeadm."""

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._discovery.settings import from_config, from_flags
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.installation import Installation
from ansible_collections.remedy.etcd.plugins.plugin_utils._settings.completion import complete

GATES, OLD_CHECK = "feature-gates", "experimental-initial-corrupt-check"
MODE, RETENTION = "auto-compaction-mode", "auto-compaction-retention"


def member(platform, *flags):
    return Installation(platform=platform, runs_under="kubelet", origin="", settings=from_flags(list(flags), ""))


@pytest.mark.parametrize(
    ("flag", "given", "gates"),
    [
        (f"--{GATES}=InitialCorruptCheck=true", {GATES: "A=true"}, "InitialCorruptCheck=true,A=true"),
        (f"--{GATES}=InitialCorruptCheck=true", {GATES: "InitialCorruptCheck=false"}, "InitialCorruptCheck=false"),
        (f"--{GATES}=InitialCorruptCheck=true,A=true", {GATES: None}, "InitialCorruptCheck=true"),
        (f"--{OLD_CHECK}=true", {GATES: "A=true"}, "A=true"),
        (f"--{OLD_CHECK}=true", {GATES: "A=true", OLD_CHECK: None}, "InitialCorruptCheck=true,A=true"),
    ],
)
def test_kubeadms_corruption_check_stays_unless_it_is_named(flag, given, gates):
    assert complete(member("kubeadm", flag), (3, 6), given).values == given | {GATES: gates}
    assert complete(member("systemd", flag), (3, 6), given).values == given


def test_removing_one_of_kubeadms_flags_gives_its_value_and_clears_the_record():
    given = {"snapshot-count": None, "max-wals": None, OLD_CHECK: None}
    completed = complete(member("kubeadm", "--snapshot-count=5", f"--{OLD_CHECK}=false"), (3, 5), given)
    assert completed.values == {"snapshot-count": "10000", "max-wals": None, OLD_CHECK: "true"}
    assert (completed.recorded, len(completed.notes)) == (given, 2)
    with pytest.raises(RemedyError, match="Give it a value"):
        complete(member("kubeadm"), (3, 6), {"trusted-ca-file": None})


@pytest.mark.parametrize(
    ("text", "given", "added"),
    [
        ("", {RETENTION: "1"}, {MODE: "periodic"}),
        (f"{MODE}: revision", {RETENTION: "1"}, {}),
        (f"{MODE}: revision\n{RETENTION}: '1'", {MODE: None}, {MODE: "periodic"}),
        (f"{RETENTION}: '1'", {RETENTION: None}, {}),
        (f"{RETENTION}: '1'", {"max-wals": "7"}, {}),
    ],
)
def test_a_retention_in_a_config_file_gets_a_mode(text, given, added):
    installation = Installation("systemd", "systemd", "", settings=from_config(text, ""), config_file="/etc/etcd.yml")
    assert complete(installation, (3, 5), given).values == given | added
