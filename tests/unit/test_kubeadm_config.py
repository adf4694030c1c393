"""Recording a flag in kubeadm-config, against a scripted API."""

import json

from ansible_collections.remedy.etcd.plugins.plugin_utils._base.report import Report
from ansible_collections.remedy.etcd.plugins.plugin_utils._kubernetes.api import ApiError, Kube
from ansible_collections.remedy.etcd.plugins.plugin_utils._kubernetes.kubeadm import ETCD_SECTION, keep_across_upgrades


class StartingApi(Kube):
    def __init__(self, refusals):
        self.refusals = refusals
        self.stored = {"data": {"ClusterConfiguration": "apiVersion: kubeadm.k8s.io/v1beta4\n"}}

    def request(self, method, path, body=None, query=None):
        self.refusals -= 1
        if self.refusals >= 0:
            raise ApiError("forbidden", 403)
        self.stored = body or self.stored
        return json.dumps(self.stored)


def record(api):
    report = Report(print)
    keep_across_upgrades(api, report, ETCD_SECTION, {"quota-backend-bytes": "33554432"}, {})
    return "33554432" in str(api.stored), " ".join(report.warnings)


def test_an_apiserver_that_has_not_loaded_its_roles_is_asked_again():
    assert record(StartingApi(refusals=2)) == (True, "")


def test_a_lasting_refusal_is_told_with_the_change_to_make():
    is_recorded, warning = record(StartingApi(refusals=1000))
    assert not is_recorded
    assert "(forbidden)" in warning
    assert "set quota-backend-bytes=33554432" in warning
