"""The connection with which a detour tries its rule. Connection tracking can let any single one pass the rule by."""

import socket
from types import SimpleNamespace

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._detour import detour
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError


class Relays:
    def __init__(self, missed):
        self._missed, self._seen = missed, set()

    def __contains__(self, connection):
        self._seen.add(connection)
        return len(self._seen) > self._missed


def try_the_rule(missed):
    with socket.create_server(("127.0.0.1", 0)) as member:
        detour.Detour._require_arrival(None, SimpleNamespace(relays=Relays(missed)), member.getsockname())


def test_the_detour_is_given_up_only_if_no_trial_arrives(monkeypatch):
    monkeypatch.setattr(detour, "_TRIAL_TIMEOUT", 0.05)
    try_the_rule(missed=3)
    with pytest.raises(RemedyError, match="another firewall rule"):
        try_the_rule(missed=100)
