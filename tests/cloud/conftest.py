"""Fixtures for the tests that need a real cloud. Run tests/cloud/setup.sh first."""

import contextlib
import os
from pathlib import Path

import pytest

from tests.cloud.rig.admission import serving
from tests.cloud.rig.cloud import Cloud, running_cloud


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.cloud)
    items.sort(key=_is_on_mariadb)  # so that each of the two clouds starts only once


def _is_on_mariadb(item):
    return any(mark.args[0] == "shared_cloud" for mark in item.iter_markers("parametrize"))


@pytest.fixture(scope="session")
def shared_cloud(request, tmp_path_factory):
    """The one running cloud, in whatever state the last test left it.

    Nova is on SQLite, unless the test has the mark `lookups.on_mariadb`. pytest stops the one
    cloud before it starts the other.
    """
    database = getattr(request, "param", "sqlite")
    if folder := os.environ.get("TEST_CLOUD"):  # started by hand: python -m tests.cloud.rig
        if database == "mariadb" and Cloud(folder).database != database:
            pytest.skip("TEST_CLOUD was not started with --database mariadb")
        yield Cloud(folder)
    else:
        with running_cloud(tmp_path_factory.mktemp("cloud"), database) as cloud:
            yield cloud


@pytest.fixture
def cloud(shared_cloud):
    """The cloud, as it was seeded."""
    shared_cloud.reset()
    return shared_cloud


@pytest.fixture
def networked_cloud(cloud):
    """The cloud with the seed's networks, security groups and ports, and a zone for each host."""
    cloud.reset(networks=True, zones=True)
    return cloud


@pytest.fixture
def serve(cloud):
    """serve(*flags) starts `nova-admission serve --os-cloud service` and gives its URL."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **more: stack.enter_context(serving(cloud, *flags, **more)).url
