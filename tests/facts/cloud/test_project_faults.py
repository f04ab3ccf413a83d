"""Faults in the lookups of networks, projects, usage and resizes: a 503, never a smaller answer."""

import pytest

from tests.facts.cloud.asking import ask
from tests.facts.cloud.stand_in import GROUP, IMAGE, SERVER, flavor, hang, reply, token_data
from tests.facts.cloud.test_faults import is_outage
from webhook.facts.cloud import Cloud

CALLS = [
    ("server-attributes", SERVER, "/servers/"),
    ("any-image", IMAGE, "/images/"),
    ("server-ports", SERVER, "/ports"),
    ("server-ports", SERVER, "/networks"),
    ("server-ports", SERVER, "/security-groups"),
    ("port", "p1", "/ports/"),
    ("port", "p1", "/security-groups"),
    ("network", "n1", "/networks/"),
    ("project-networks", "demo", "shared=False"),
    ("project-networks", "demo", "shared=True"),
    ("security-group", "web", "/security-groups"),
    ("security-group", GROUP, "/security-groups.id="),
    ("server-group", "g1", "/os-server-groups/"),
    ("group-members", "g1", "/os-server-groups/"),
    ("project", "demo", "/projects/"),
    ("usage", "demo", "/servers/detail"),
    ("usage", "demo", "/os-services"),
    ("server-name", "demo/a", "/servers/detail"),
    ("server-name", "demo/a", "/os-services"),
    ("host", "compute1", "/os-services"),
    ("resize-origin", SERVER, "/servers/"),
    ("resize-origin", SERVER, "/os-services"),
]
LISTS = ("ports", "networks", "security_groups", "servers", "services", "migrations")
FAULTS = [
    reply(500, json={}),
    reply(404, text="404 page not found"),
    reply(text="<html>Down for maintenance</html>"),
    reply(json={}),
    reply(json={name: [{"id": "x"}] for name in LISTS}),
]
MIGRATION = {"uuid": "m1", "instance_uuid": SERVER, "source_compute": "compute1"}


@pytest.fixture
def resized(stand_in):
    """The server went from row 2 to row 5, and either of the flavors before it may be row 2."""
    stand_in.things["flavors"] = [flavor("old", 1), flavor("other", 2), flavor("10", 20)]
    stand_in.things["servers"][0]["status"] = "VERIFY_RESIZE"
    rows = {"old_instance_type_id": 2, "new_instance_type_id": 5}
    stand_in.things["os-migrations"] = [MIGRATION | rows]
    held = {"resources": {"VCPU": 1, "MEMORY_MB": 512, "DISK_GB": 1}}
    stand_in.on("/placement/allocations/m1", reply(json={"allocations": {"host": held}}))


@pytest.mark.usefixtures("resized")
@pytest.mark.parametrize(("kind", "key", "where"), CALLS)
async def test_a_broken_answer_to_any_call_is_an_outage(
    cloud, stand_in, monkeypatch, kind, key, where
):
    monkeypatch.setattr("webhook.resources.census.project.CHECK_SECONDS", 0)
    sound = await ask(cloud, "member", kind, key)
    assert isinstance(sound, dict)
    for fault in FAULTS:
        stand_in.on(where, fault)
        assert is_outage(await ask(cloud, "member", kind, key))
    del stand_in.faults[: len(FAULTS)]
    timeless = {"recent_since": ""}
    assert await ask(cloud, "member", kind, key) | timeless == sound | timeless


@pytest.mark.parametrize(
    ("kind", "key"), [("usage", "demo"), ("server-name", "demo/a"), ("host", "far")]
)
async def test_a_cell_that_is_down_or_may_be_is_an_outage(cloud, stand_in, kind, key):
    stand_in.things["os-services"].append({"host": "far", "status": "UNKNOWN"})
    assert "cells is down" in (await ask(cloud, "member", kind, key)).message
    stand_in.on("/os-services", reply(403))
    assert is_outage(await ask(cloud, "member", kind, key))


@pytest.mark.usefixtures("resized")
@pytest.mark.parametrize("where", ["/placement", "/flavors/detail", "/servers[?]"])
async def test_an_old_flavor_is_unknown_if_evidence_fails(cloud, stand_in, where):
    assert (await ask(cloud, "member", "resize-origin", SERVER))["flavor"]["id"] == "old"
    for fault in [*FAULTS[:-1], reply(403), reply(json={"allocations": {"a": {"resources": 1}}})]:
        stand_in.on(where, fault)
        origin = await ask(cloud, "member", "resize-origin", SERVER)
        assert origin == {"host": "compute1", "availability_zone": "nova"}


@pytest.mark.usefixtures("resized")
async def test_a_broken_list_of_migrations_is_an_outage(cloud, stand_in):
    for fault in FAULTS:
        stand_in.on("/os-migrations", fault)
        assert is_outage(await ask(cloud, "member", "resize-origin", SERVER))


@pytest.mark.usefixtures("resized")
async def test_a_cloud_without_neutron_or_placement_answers_the_rest(cloud, stand_in):
    del stand_in.catalog["network"], stand_in.catalog["placement"]
    assert "no network service" in (await ask(cloud, "member", "server-ports", SERVER)).message
    assert (await ask(cloud, "member", "server", SERVER))["name"] == "a"
    assert (await ask(cloud, "member", "resize-origin", SERVER))["host"] == "compute1"


async def test_a_neutron_that_hangs_holds_up_nothing_else(stand_in):
    stand_in.on("/neutron", hang)
    async with Cloud(stand_in.account, timeout=60) as cloud:
        assert (await ask(cloud, "member", "server", SERVER))["name"] == "a"
        assert stand_in.count("/neutron") == 0
        cloud._access.services.timeout = 0.05
        assert is_outage(await ask(cloud, "member", "network", "n1"))
    assert cloud.stats["network", "timeout"] == 1


async def test_what_neutron_hides_of_a_port_is_unknown(cloud, stand_in):
    stand_in.things["security-groups"] = stand_in.things["networks"] = []
    unknown = {"id": "p1", "network": {"id": "n1"}, "project_id": "", "device_id": SERVER}
    unknown |= {"port_security_enabled": True, "allowed_address_pairs": []}
    assert await ask(cloud, "member", "port", "p1") == unknown
    del stand_in.things["ports"][0]["security_groups"]
    assert await ask(cloud, "member", "port", "p1") == unknown


@pytest.mark.parametrize("kind", ["server-ports", "server-attributes", "any-image", "server-group"])
async def test_only_an_admin_can_tell_that_there_is_nothing(cloud, stand_in, kind):
    stand_in.tokens["service"] = token_data("service", "service")
    assert "needs the admin role" in (await ask(cloud, "member", kind, "elsewhere")).message
