"""What counts as a key or a URL in the wrong place, and what is only an odd path."""

import base64

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._base.misplaced import refuse_misplaced
from ansible_collections.remedy.etcd.plugins.plugin_utils._base.places import tidied

PEM = "-----BEGIN EC PRIVATE KEY-----\nhidden\n-----END EC PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"remedy_restore_identity": "age-secret-key-1hidden"}, "private key"),
        ({"remedy_restore_identity": "AGE-PLUGIN-YUBIKEY-1hidden"}, "private key"),
        ({"recipients": ["age1good", "# created\nAGE-SECRET-KEY-PQ-1hidden"]}, "public half"),
        ({"remedy_cluster": PEM}, "private key"),
        ({"settings": {"key-file": PEM}}, "private key"),
        ({"remedy_settings": "ETCD_INITIAL_CLUSTER_TOKEN=hidden"}, "token"),
        ({"settings": {"discovery-password": "hidden"}}, "password"),
        ({"client_key": base64.b64encode(PEM.encode()).decode()}, "private key"),
        ({"kubeconfig": "users:\n- user: {token: hidden}"}, "content of a file"),
        ({"kubeconfig": {"users": [{"token": "hidden"}]}}, "content of a file"),
        ({"endpoints": ["https://root:hidden@etcd:2379"]}, "password"),
        ({"dest": " GS://hidden"}, "URL"),
        ({"dest": "/srv/s3://hidden"}, "URL"),
        ({"dest": "file:///hidden"}, "URL"),
        ({"dest": "s3:/hidden"}, "another machine"),
        ({"dest": "s3:hidden"}, "another machine"),
        ({"dest": "s3://hidden/x"}, "URL"),
        ({"remedy_backup_dest": "s3://key:hidden@bucket/x"}, "AWS_ENDPOINT_URL"),
        ({"remedy_backup_dest": "s3://hidden:9000/bucket"}, "AWS_ENDPOINT_URL"),
        ({"remedy_backup_dest": "https://hidden/bucket"}, "s3://BUCKET/PREFIX"),
        ({"remedy_restore_from": "s3://bucket/x?signature=hidden"}, "PREFIX cannot"),
        ({"remedy_restore_from": "s3://bucket/../hidden"}, "PREFIX cannot"),
        ({"remedy_paths": ["etcd.log", "https://host/log?signature=hidden"]}, "URL"),
    ],
)
def test_it_is_refused_by_name_alone(given, words):
    with pytest.raises(RemedyError, match=words) as caught:
        refuse_misplaced(given)
    assert "hidden" not in str(caught.value)


@pytest.mark.parametrize(
    "given",
    [
        {"dest": "backups/03:00/"},
        {"settings": {"auth-token": "jwt,priv-key=/etc/jwt.key", "auth-token-ttl": 60}},
        {"dest": "at-03:00.db"},
        {"dest": "./s3:/bucket"},
        {"device": "/dev/disk/by-path/pci-0000:00:1f.2-ata-1"},
        {"kubeconfig": "config:/etc/kubernetes/admin.conf"},
        {"remedy_restore_survivor": "node1:/var/lib/etcd/remedy-old-1", "remedy_snapshot": False},
        {"endpoints": ["https://etcd:2379"], "password": PEM, "client_key": None},
    ],
)
def test_odd_but_proper_values_pass(given):
    refuse_misplaced(given)


@pytest.mark.parametrize("place", ["s3://bucket/a b/é", " S3://bucket//a b/é/\r\n"])
def test_a_bucket_is_taken_as_people_paste_it(place):
    refuse_misplaced({"remedy_backup_dest": place, "remedy_restore_from": place, "dest": place}, ["dest"])
    assert tidied(place) == "s3://bucket/a b/é"
