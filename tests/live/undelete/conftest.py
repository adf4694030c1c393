import pytest

from tests.live.undelete.kubernetes import kubernetes


@pytest.fixture(scope="package")
def k8s(tmp_path_factory):
    with kubernetes(tmp_path_factory.mktemp("kubernetes"), tls="mutual") as made:
        yield made
