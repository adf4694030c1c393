"""A reset under TLS, as Python 3.9 raises it with a recent OpenSSL. Other builds cannot, so the socket is scripted."""

import ssl
from unittest import mock

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import CertificateError, TransientError
from ansible_collections.remedy.etcd.plugins.module_utils._etcd import http
from ansible_collections.remedy.etcd.plugins.module_utils._etcd.connection import Connection

ORIGIN = "https://127.0.0.1:2379"
CONNECTION = Connection([ORIGIN], 1)


def tls_error(number, text):
    error = ssl.SSLError(number, text)
    error.reason = None
    return error


RESET = tls_error(ssl.SSL_ERROR_SYSCALL, "[SYS] unknown error")
ALERT = tls_error(ssl.SSL_ERROR_SSL, "tlsv13 alert certificate required")


def post():
    with http.request(CONNECTION, f"{ORIGIN}/v3/maintenance/status", 1, b"{}"):
        pass


def dial_for_grpc():
    http.check_dial(CONNECTION, ORIGIN)


@pytest.mark.parametrize("call", [post, dial_for_grpc])
@pytest.mark.parametrize(
    ("read", "kind", "words"),
    [(ALERT, CertificateError, "requires a client certificate"), (RESET, TransientError, "closed the connection")],
    ids=["alert", "reset"],
)
def test_after_a_failed_write_the_read_names_the_cause(monkeypatch, call, read, kind, words):
    peer = mock.MagicMock()
    peer.__enter__.return_value = peer
    peer.sendall.side_effect = RESET
    peer.recv.side_effect = peer.makefile.return_value.readline.side_effect = read
    monkeypatch.setattr(http, "_dial", lambda *_arguments: peer)
    with pytest.raises(kind, match=words):
        call()
