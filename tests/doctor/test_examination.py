"""Faults that the real test cloud cannot have. tests/cloud/test_doctor.py has the others."""

import dataclasses
from pathlib import Path

import pytest

from tests.doctor.support import QUOTA, causes, problems, rules
from tests.facts.cloud.stand_in import PASSWORD, hang_up, reply, running_stand_in, token_data
from webhook.calls.catalog import VARIABLES
from webhook.doctor.finding import CAUSES
from webhook.doctor.microversions import MINIMUMS
from webhook.doctor.permissions import PERMISSIONS
from webhook.facts.cloud.grant import CATALOG_SERVICES
from webhook.model.variables import walk

SMALL = "require: flavor.vcpus <= 8"
PORTS = "resource: server\nrequire: server.ports.all(port, port.port_security)"
IMAGES = "resource: server\nrequire: server.disks.all(disk, disk.image.name != 'old')"


@pytest.fixture
def cloud():
    with running_stand_in() as stand_in:
        del stand_in.catalog["placement"]  # it answers none of Placement's calls
        yield stand_in


def test_the_tables_name_only_what_variables_declare():
    fields = dict(walk(VARIABLES))
    assert {path for each in MINIMUMS for path in each.paths} <= fields.keys()
    names = {path.rpartition(".")[2] for path in fields}
    declared = {kind for field in fields.values() for kind in field.lookups}
    for permission in PERMISSIONS:
        assert set(permission.fields) <= names
        assert declared.intersection(permission.lookups), permission.purpose


def test_the_docs_explain_each_cause():
    page = (Path(__file__).parents[2] / "docs/doctor.md").read_text()
    assert [code for code in CAUSES if f"| `{code}` |" not in page] == []


async def test_only_what_the_rules_need_is_asked_and_only_with_gets(cloud):
    cloud.on("/image|/volume|/neutron|os-extra_specs", hang_up)
    assert await problems(cloud.account, rules(SMALL)) == []
    assert {each.target for each in cloud.requests("^(?!GET)")} == {"/identity/v3/auth/tokens"}


@pytest.mark.parametrize(
    ("handler", "code"),
    [
        (hang_up, "unreachable"),
        (reply(502, text="Bad gateway"), "unreachable"),
        (reply(200, text="<h1>Dashboard</h1>"), "unreachable"),
        (reply(404, json={}), "unreachable"),
        (reply(401, json={"error": {}}), "token-refused"),
    ],
)
async def test_an_endpoint_that_does_not_work(cloud, handler, code):
    cloud.on("/compute", handler)
    (found,) = await problems(cloud.account, rules(SMALL))
    assert (found.level, found.code) == ("error", code)
    assert f"Nova at {cloud.url}/compute/v2.1" in found.message


async def test_an_outage_of_keystone_is_not_blamed_on_the_password(cloud):
    cloud.on("", hang_up)
    (found,) = await problems(cloud.account, rules(SMALL))
    assert (found.code, found.command) == ("unreachable", f"curl -i {cloud.url}/identity")
    assert PASSWORD not in str(found)


async def test_several_regions_need_a_choice(cloud):
    cloud.regions = ["north", "south"]
    (found,) = await problems(cloud.account, rules(SMALL))
    assert found.command == "nova-admission serve --os-region-name north"
    chosen = dataclasses.replace(cloud.account, regions=dict.fromkeys(CATALOG_SERVICES, "north"))
    assert await problems(chosen, rules(SMALL)) == []


async def test_a_token_for_no_project(cloud):
    del cloud.tokens["service"]["project"]
    assert causes(await problems(cloud.account, rules(SMALL))) == {("error", "no-project")}


async def test_a_lack_is_an_error_only_for_an_enforced_rule(cloud):
    del cloud.catalog["network"]
    cloud.things["servers"] = []
    assert causes(await problems(cloud.account, rules(PORTS))) == {("error", "no-endpoint")}
    for sets in ([rules(f"mode: audit\n{PORTS}")], [rules(SMALL), rules(PORTS)]):
        assert causes(await problems(cloud.account, *sets)) == {("warning", "no-endpoint")}
    assert await problems(cloud.account, rules(f"mode: 'off'\n{PORTS}")) == []


async def test_what_an_exception_reads_is_needed_too(cloud):
    cloud.on("/projects/", reply(403, json={"error": {}}))
    (found,) = await problems(
        cloud.account, rules(SMALL, exception="when: \"'a' in project.tags\"")
    )
    assert "identity:get_project" in found.message
    assert found.command.endswith("/etc/keystone/policy.yaml")


async def test_an_old_nova(cloud):
    cloud.newest, cloud.things["servers"] = 60, []
    assert await problems(cloud.account, rules(SMALL)) == []
    groups = "resource: server\nrequire: size(server.server_groups) < 2"
    (found,) = await problems(cloud.account, rules(groups))
    assert (found.level, found.code) == ("error", "old-microversion")
    assert "2.71" in found.message


async def test_neutron_hides_the_ports_of_a_server_that_has_an_address(cloud):
    cloud.things["servers"][0]["addresses"] = {"private": [{"addr": "192.0.2.1"}]}
    assert await problems(cloud.account, rules(PORTS)) == []
    cloud.things["ports"] = []
    (found,) = await problems(cloud.account, rules(PORTS))
    assert "Neutron's context_is_admin and get_port" in found.message


async def test_cinder_hides_the_image_of_a_volume_that_has_one(cloud):
    cloud.things["servers"] = []
    (found,) = await problems(cloud.account, rules(IMAGES))
    assert "volume_image_metadata:show" in found.message
    cloud.things["volumes"][0]["volume_image_metadata"] = {"container_format": "bare"}
    assert await problems(cloud.account, rules(IMAGES)) == []


async def test_calls_to_neutron_need_the_admin_role_if_they_are_guarded(cloud):
    cloud.tokens["service"] = token_data("service", "service")
    for guarded, level in ((["nova"], "warning"), (["neutron"], "error")):
        found = await problems(cloud.account, rules(PORTS), guarded=guarded)
        assert [each.level for each in found if "call to Neutron" in each.message] == [level]


async def test_a_probe_that_fails_is_no_pass(cloud):
    cloud.on("os-services", reply(500))
    found = await problems(cloud.account, rules(QUOTA))
    assert [each.code for each in found if "os-services:list" in each.message] == ["unreachable"]
