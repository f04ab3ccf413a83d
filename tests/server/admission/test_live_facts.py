"""The flags of `serve` that are about a live cloud, with a stand-in that can hang."""

import json
import select
from contextlib import ExitStack

import pytest

from tests.facts.cloud.stand_in import IMAGE, running_stand_in, token_data
from tests.server.lab import head
from tests.support.serving import PATIENCE, Answer, serve

MEMBER = {"X-Auth-Token": "member-token"}
PLACES = 8
POLICY = """\
apiVersion: nova-admission/v2
kind: Policy
name: lab
rules:
  - id: small-disks
    operations: [boot]
    require: boot.disks.all(disk, disk.size_gb < 100)
    message: A disk is too large.
"""
FROM_IMAGE = {"server": {"name": "web", "flavorRef": "10", "imageRef": IMAGE}}


def from_volume(volume):
    root = {"source_type": "volume", "destination_type": "volume", "uuid": volume, "boot_index": 0}
    return {"server": {"name": "web", "flavorRef": "10", "block_device_mapping_v2": [root]}}


@pytest.fixture(scope="module")
def cloud():
    with running_stand_in() as stand_in:
        stand_in.tokens["member-token"] = stand_in.tokens["member"]
        yield stand_in


@pytest.fixture(scope="module")
def server(cloud, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    (folder / "lab.yaml").write_text(POLICY)
    flags = ["--policies", folder / "lab.yaml", "--os-cloud", "stand-in", "--lookup-timeout", 3600]
    flags += ["--max-in-flight", PLACES, "--service-token-roles", "agent, Robot"]
    with serve(*flags, env=cloud.write_clouds_yaml(folder)) as server:
        yield server


def test_boots_that_wait_for_cinder_leave_room_for_one_that_does_not(cloud, server):
    released = cloud.hold("/volumes/")
    with ExitStack() as stack:
        stack.callback(released.set)
        links = [stack.enter_context(server.connect()) for _ in range(PLACES)]
        for number, link in enumerate(links):
            body = json.dumps(from_volume(f"eeeeeeee-0000-4000-8000-{number:012}")).encode()
            link.sendall(head(len(body)) + body)
        answered, _, _ = select.select(links, [], [], PATIENCE)
        assert "waiting for Cinder" in Answer.read(answered[0]).fault["message"]
        assert server.call("POST", "/v1/boot", FROM_IMAGE, MEMBER).status == 200


@pytest.mark.parametrize(("role", "status"), [("robot", 200), ("service", 401)])
def test_the_roles_of_a_service_token_are_a_setting(cloud, server, role, status):
    only_reads = {"access_rules": [{"service": "compute", "method": "GET"}]}
    cloud.tokens["limited"] = token_data("demo", "member", application_credential=only_reads)
    cloud.tokens[f"as-{role}"] = token_data("service", role)
    headers = {"X-Auth-Token": "limited", "X-Service-Token": f"as-{role}"}
    assert server.call("POST", "/v1/boot", FROM_IMAGE, headers).status == status


def test_a_401_names_the_clouds_keystone(cloud, server):
    answer = server.call("POST", "/v1/boot", FROM_IMAGE, {"X-Auth-Token": "bad"})
    assert answer.headers["WWW-Authenticate"] == f'Keystone uri="{cloud.auth["auth_url"]}"'
