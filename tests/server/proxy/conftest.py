import contextlib
import json

import pytest

from tests.facts.cloud.stand_in import running_stand_in
from tests.support.serving import serve, wait_for

SELF_SERVICE = {
    "apiVersion": "nova-admission/v2",
    "kind": "Config",
    "policy": "flavor-manage",
    "params": {"self_service_roles": ["flavor-creator"]},
}


@pytest.fixture(scope="package")
def shared_nova():
    with running_stand_in() as stand_in:
        yield stand_in


@pytest.fixture
def nova(shared_nova):
    shared_nova.reset()
    return shared_nova


@contextlib.contextmanager
def proxying(nova, folder, *flags):
    (folder / "self-service.json").write_text(json.dumps(SELF_SERVICE))
    policies = ("--policies", "builtin", "--policies", folder / "self-service.json")
    cloud = ("--os-cloud", "stand-in", "--lookup-timeout", 60, "--cache-entries", 0)
    logins = nova.count("POST /identity")
    with serve(*policies, *cloud, *flags, env=nova.write_clouds_yaml(folder)) as server:
        wait_for(lambda: nova.count("POST /identity") > logins)  # so that no test counts it
        yield server


@pytest.fixture(scope="package")
def proxy(shared_nova, tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxy")
    with proxying(shared_nova, folder, "--upstream", shared_nova.url) as server:
        yield server


@pytest.fixture
def start_proxy(nova, tmp_path):
    """start_proxy(*flags) gives a proxy that is this test's alone."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags: stack.enter_context(proxying(nova, tmp_path, *flags))
