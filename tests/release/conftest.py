"""The collection as others get it: a copy outside the checkout, and other versions of ansible-core."""

import pytest

from tests.release.tools import copy_checkout


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """Through the checkout's links, ansible-test finds no files and passes."""
    return copy_checkout(tmp_path_factory.mktemp("copy") / "ansible_collections/remedy/etcd")
