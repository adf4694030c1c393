import pytest

from tests.lab.hosts.lab import HostLab


@pytest.fixture
def lab():
    """A lab of its own, since these tests leave hosts changed. node3 leads."""
    with HostLab("systemd") as lab:
        lab.make_leader(lab["node3"])
        yield lab
