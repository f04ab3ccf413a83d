import pytest

from tests.calls.support import (
    NOVA,
    OF_THE_CALL,
    SAMPLE,
    Failing,
    action,
    boot,
    call,
    facts,
    image,
    mapping,
    server,
    volume,
)
from webhook.calls import gather, read
from webhook.model import Gap

RESIZE = {"resize": {"flavorRef": "11"}}


@pytest.mark.parametrize(
    ("needs", "asked"),
    [
        ({"caller.roles", "boot.name", "request.body.server.name", "request.project_id"}, []),
        ({"flavor.vcpus"}, ["flavor"]),
        ({"flavor"}, ["flavor", "flavor-use"]),
        ({"boot.volume_backed"}, ["image"]),
        ({"boot.disks.destination"}, ["image", "flavor"]),
        ({"boot.disks.image.properties.os_type"}, ["image", "flavor", "volume"]),
    ],
)
def test_only_what_rules_read_is_looked_up(needs, asked):
    sent = boot(mapping("volume", uuid=volume(2)), imageRef=image(1))
    assert [name.partition("/")[0] for name in facts(sent, needs=needs).answers] == asked


def test_an_unknown_caller_is_every_lookups_gap():
    denied = NOVA.identify("wrong")
    found = gather(read(action(server(1), RESIZE)), denied, OF_THE_CALL, source=None)
    assert found.answers == {}
    of_request = ("request.project_id", "request.availability_zone", "request.unpinned")
    assert found.gaps == dict.fromkeys(("caller", *of_request, "server", "flavor"), denied)


def test_a_boot():
    sent = boot(name=" vm ", min_count="2", metadata={"a": "b"}, networks=[{"port": "p"}])
    values = facts(sent).values["boot"]
    assert (values["name"], values["count"], values["metadata"]) == ("vm", 2, {"a": "b"})
    assert values["networks"] == [{"uuid": "", "port": "p", "fixed_ip": ""}]


@pytest.mark.parametrize(
    ("asked", "zone"), [("a", "a"), ("a:host", "a"), ("a::node", "a"), (":host:node", "")]
)
def test_the_zone_of_a_boot(asked, zone):
    assert facts(boot(availability_zone=asked)).values["request"]["availability_zone"] == zone


@pytest.mark.parametrize(
    ("body", "version", "prefix", "zone"),
    [
        (None, "2.77", "/v2.1", "az2"),
        ({"availability_zone": "az1"}, "2.77", "/v2.1", "az1"),
        ({"availability_zone": "az1"}, "2.76", "/v2.1", "az2"),  # Nova ignores it
        ({"availability_zone": "az1"}, "2.77", "/v2", "az2"),
        ({"availability_zone": None}, "2.91", "/v2.1", ""),
        ({"host": "h"}, "2.91", "/v2.1", "az2"),
    ],
)
def test_the_zone_of_an_unshelve(body, version, prefix, zone):
    sent = action(server(5), {"unshelve": body}, version, prefix)
    assert facts(sent, SAMPLE).values["request"]["availability_zone"] == zone


@pytest.mark.parametrize("body", [RESIZE, {"os-stop": None}])
def test_the_project_is_the_servers_even_when_an_admin_acts(body):
    values = facts(action(server(1), body), token="admin+manager+member+reader@other").values
    assert values["request"]["project_id"] == NOVA.tokens["admin"].project_id
    assert values["caller"]["project_id"] != values["request"]["project_id"]


def test_an_unknown_server_is_a_404():
    assert facts(action("s", RESIZE)).gaps["server"][:2] == ("missing", 404)


@pytest.mark.parametrize(("shown", "name"), [({"id": "10"}, "local.small"), ({"id": "gone"}, None)])
def test_a_server_that_shows_only_its_flavors_id(shown, name):
    found = facts(action("s", RESIZE), NOVA.extended({"servers": [{"id": "s", "flavor": shown}]}))
    assert found.values["server"].get("flavor", {}).get("name") == name
    assert ("server.flavor" in found.gaps) is (name is None)


METADATA = f"/v2.1/servers/{server(1)}/metadata"


@pytest.mark.parametrize(
    ("sent", "added", "removed"),
    [
        (call("POST", METADATA, {"metadata": {"a": "b"}}), {"a": "b"}, []),
        (call("PUT", METADATA, {"metadata": {"a": "b"}}), {"a": "b"}, ["owner"]),
        (call("PUT", f"{METADATA}/a", {"meta": {"a": "b"}}), {"a": "b"}, []),
        (call("DELETE", f"{METADATA}/own%65r"), {}, ["owner"]),
        (action(server(1), {"rebuild": {"imageRef": image(1)}}), {}, []),
        (action(server(1), {"rebuild": {"imageRef": image(1), "metadata": {}}}), {}, ["owner"]),
    ],
)
def test_metadata_changes(sent, added, removed):
    change = facts(sent, SAMPLE).values["change"]
    assert (change["kind"], change["set"], change["removed"]) == ("metadata", added, removed)


@pytest.mark.parametrize(
    ("number", "body", "name"),
    [(1, None, "small"), (1, {"rescue_image_ref": image(2)}, "min-disk-10")],
)
def test_the_image_of_a_rescue(number, body, name):
    assert facts(action(server(number), {"rescue": body})).values["image"]["name"] == name


@pytest.mark.parametrize(
    ("image_fields", "is_known"),
    [
        ({}, True),
        ({"base_image_ref": "own"}, True),
        ({"base_image_ref": image(2)}, False),
        ({"updated_at": "2030-01-03T00:00:00Z"}, False),  # its owner may have removed the property
        ({"updated_at": "2030-01-03T00:00:00Z", "visibility": "public"}, True),
        (None, False),
    ],
)
def test_a_rescue_that_names_no_image_is_judged_only_if_novas_choice_is_sure(
    image_fields, is_known
):
    own = {"id": "own", "visibility": "community", "updated_at": "2030-01-01T00:00:00Z"}
    booted = {"id": "s", "name": "s", "image": {"id": "own"}, "created": "2030-01-02T00:00:00Z"}
    cloud = SAMPLE.extended(
        {
            "images": [] if image_fields is None else [own | image_fields],
            "servers": [booted | {"tenant_id": "p"}],
        }
    )
    found = facts(action("s", {"rescue": {}}), cloud, {"image.id"}, "demo-admin")
    assert found.values == ({"image": {"id": "own"}} if is_known else {})
    assert [gap.status for gap in found.gaps.values()] == ([] if is_known else [503])


def test_an_unknown_server_is_a_404_whatever_else_is_unknown():
    found = facts(action(server(99), {"resize": {"flavorRef": "none"}}), needs={"flavor.name"})
    assert found.gaps["flavor"].status == 404


def test_an_image_that_glance_refuses_to_show_is_not_an_absent_one():
    refused = Gap("missing", 403, "Glance refused.")
    found = facts(action(server(1), {"rescue": None}), Failing("image", gap=refused))
    assert found.gaps == {"image": refused}
