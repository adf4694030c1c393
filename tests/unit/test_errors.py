"""etcd's errors become classes once, and keep them on the way to the controller."""

import json

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils import _errors as errors
from ansible_collections.remedy.etcd.plugins.module_utils._etcd.client import server_error


def over_the_wire(error):
    return errors.decode_error(json.loads(json.dumps(errors.encode_error(error))))


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("etcdserver: not leader", errors.NotLeaderError),
        ("etcdserver: no leader", errors.QuorumLostError),
        ("etcdserver: mvcc: required revision has been compacted", errors.CompactedError),
        ("etcdserver: mvcc: required revision is a future revision", errors.FutureRevisionError),
        ("etcdserver: mvcc: database space exceeded", errors.NoSpaceError),
        ("write /var/lib/etcd/member/snap/db.tmp.1: no space left on device", errors.DiskFullError),
        ("etcdserver: corrupt cluster", errors.CorruptError),
        ("etcdserver: member not found", errors.MemberNotFoundError),
        ("etcdserver: permission denied", errors.PermissionDeniedError),
        ("etcdserver: rpc not supported for learner", errors.LearnerRefusedError),
        ("etcdserver: invalid auth token", errors.InvalidTokenError),
        ("x509: certificate has expired or is not yet valid", errors.CertificateExpiredError),
        ("tls: bad certificate", errors.CertificateError),
        ("etcdserver: request timed out, possibly due to previous leader failure", errors.ReplyLostError),
        ("etcdserver: can only promote a learner member which is in sync with leader", errors.TransientError),
        ("etcdserver: bad leader transferee", errors.RemedyError),
    ],
)
def test_an_error_arrives_as_its_class(message, kind):
    arrived = over_the_wire(server_error("https://m0:2379", message))
    assert arrived.__class__ is kind
    assert message in str(arrived)


def test_a_class_that_the_controller_lacks_arrives_as_its_parent():
    encoded = errors.encode_error(errors.ReplyLostError("gone", member="m0"))
    encoded["kinds"].insert(0, "KnownOnlyOnTheHost")
    arrived = errors.decode_error(encoded)
    assert (type(arrived), arrived.result) == (errors.ReplyLostError, {"member": "m0"})


def test_the_cause_arrives_apart_from_the_way_out():
    arrived = over_the_wire(errors.RemedyError("m0 is on v3. It is down.", "Start it."))
    assert (str(arrived), arrived.cause) == ("m0 is on v3. It is down. Start it.", "m0 is on v3. It is down.")
