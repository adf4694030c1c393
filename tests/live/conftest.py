"""Clusters that a file's tests share."""

import contextlib

import pytest

from tests.lab.loopback import Cluster

pytest.register_assert_rewrite("tests.live.scenarios", "tests.lab.load")


@pytest.fixture(scope="module")
def shared_cluster():
    """Call it like `Cluster`. Tests of one file that ask for the same cluster get the same one, healed."""
    clusters = {}
    with contextlib.ExitStack() as stack:

        def get(*arguments, **options):
            key = repr((arguments, options))
            if key not in clusters:
                clusters[key] = stack.enter_context(Cluster(*arguments, **options))
            clusters[key].heal()
            return clusters[key]

        yield get
