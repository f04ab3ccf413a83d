"""The server after a call. tests/cloud/test_sequences.py compares this with a real cloud."""

import pytest

from tests.calls.examples import (
    ARCHIVE,
    CLOUD,
    DB,
    WEB,
    act,
    booting,
    group,
    network,
    on,
    port,
    server_group,
)
from tests.calls.support import call, facts, image


def value(sent, path, cloud=CLOUD):
    """The value at a dotted path, or the status of its gap."""
    found = facts(
        sent, cloud, {path}, "demo-member" if "/servers/" not in sent.path else "demo-admin"
    )
    if found.gaps:
        return next(iter(found.gaps.values())).status
    result = found.values
    for step in path.split("."):
        result = [item[step] for item in result] if isinstance(result, list) else result[step]
    return result


def live_migrate(server_id, version, **arguments):
    return act(server_id, "os-migrateLive", {"host": "compute-3", **arguments}, version)


@pytest.mark.parametrize(
    ("sent", "zone", "host", "forced"),
    [
        (booting(), "", "", False),
        (booting(availability_zone="az1"), "az1", "", False),
        (booting(host="compute-3"), "az2", "compute-3", False),
        (booting(host="compute-3", prefix="/v2"), "", "", False),
        (booting(availability_zone="az1:compute-3"), "az2", "compute-3", True),
        (booting(availability_zone="az1:unlisted"), 503, "unlisted", True),
        (booting(availability_zone="az1::node"), 503, 503, True),
        (booting(availability_zone="az1", hypervisor_hostname="node"), "az1", 503, False),
        (act(WEB, "resize", {"flavorRef": "4"}), "", "", False),
        (act(DB, "resize", {"flavorRef": "4"}), "az1", "", False),
        (act(WEB, "migrate", {"host": "compute-3"}), "az2", "compute-3", False),
        (act(WEB, "migrate", {"host": "compute-3"}, "2.55"), "", "", False),
        (live_migrate(DB, "2.29"), "az2", "compute-3", True),
        (live_migrate(DB, "2.30"), "az2", "compute-3", False),
        (live_migrate(DB, "2.30", force="yes"), "az2", "compute-3", True),
        (live_migrate(DB, "2.1", host=None), "az1", "", False),
        (live_migrate(DB, "2.30", host=7), 400, 400, 400),
        (act(DB, "evacuate", {"host": "compute-3"}, "2.28"), "az2", "compute-3", True),
        (act(DB, "shelve"), "az1", "", False),
        (act(ARCHIVE, "unshelve"), "az2", "", False),
        (act(ARCHIVE, "unshelve", {"availability_zone": None}), "", "", False),
        (act(ARCHIVE, "unshelve", {"availability_zone": "az1"}, "2.76"), "az2", "", False),
        (act("kept", "unshelve"), "az1", "compute-1", False),
        (act("resized", "revertResize"), "az2", "compute-3", False),
    ],
)
def test_where_a_server_goes(sent, zone, host, forced):
    paths = "new_server.availability_zone", "new_server.host", "request.forced"
    assert [value(sent, path) for path in paths] == [zone, host, forced]


def test_the_zone_after_a_move_is_not_guessed_when_nova_does_not_show_the_pin():
    old = {"id": "old", "name": "old", "tenant_id": "p", "OS-EXT-AZ:availability_zone": "az1"}
    cloud = CLOUD.extended({"servers": [old]})
    assert value(act("old", "migrate"), "new_server.availability_zone", cloud) == 503


@pytest.mark.parametrize(
    ("fields", "networks", "groups"),
    [
        ({}, ["internal"], ["default"]),
        ({"networks": "auto"}, ["internal"], ["default"]),
        ({"networks": "none", "security_groups": [{"name": "web"}]}, [], []),
        ({"security_groups": [{"name": group(3)}, {}]}, ["internal"], ["wide-open"]),
        ({"security_groups": [{"name": group(9)}]}, ["internal"], 400),
        (
            {"networks": [{"port": port(8)}], "security_groups": [{"name": "web"}]},
            ["internal"],
            ["wide-open"],
        ),
        ({"networks": [{"port": port(9), "uuid": network(2)}]}, ["public"], ["default"]),
        ({"networks": [{"port": port(7)}, {"uuid": network(2)}]}, ["internal"], ["default", "web"]),
        ({"networks": [{"uuid": network(9)}]}, 400, 400),
        ({"security_groups": "web"}, 400, 400),
    ],
)
def test_the_networks_and_groups_of_a_boot(fields, networks, groups):
    paths = "new_server.networks.name", "new_server.security_groups"
    assert [value(booting(**fields), path) for path in paths] == [networks, groups]


@pytest.mark.parametrize(
    ("hints", "policies"),
    [
        ({"os:scheduler_hints": {"group": server_group(1)}}, ["anti-affinity"]),
        ({"OS-SCH-HNT:scheduler_hints": {"group": server_group(2)}}, ["affinity"]),
        ({"OS-SCH-HNT:scheduler_hints": {"group": server_group(2)}, "os:scheduler_hints": {}}, []),
        ({"os:scheduler_hints": {"group": server_group(9)}}, 400),
    ],
)
def test_the_server_group_of_a_boot(hints, policies):
    assert value(booting(hints), "new_server.server_groups.policy") == policies


@pytest.mark.parametrize(
    ("sent", "name", "hostname"),
    [
        (booting(name=" My_Web.1 "), "My_Web.1", "my-web-1"),
        (booting(name="\u670d\u52a1"), "\u670d\u52a1", ""),
        (booting(max_count=3), "vm-1", "vm-1"),
        (booting(hostname="a.example"), "vm", "a.example"),
        (booting(hostname="a.example", prefix="/v2"), "vm", "vm"),
        (on(WEB, "PUT", body={"server": {"name": "Other"}}), "Other", "web-1"),
        (call("PUT", f"/v2/servers/{WEB}", {"server": {"hostname": "h"}}), "web-1", "h"),
        (
            call("PUT", f"/v2/servers/{WEB}", {"server": {"hostname": "h", "name": "n"}}),
            "n",
            "web-1",
        ),
        (on(WEB, "PUT", body={"server": {"name": 5}}), 400, 400),
        (on(WEB, "PUT"), 400, 400),
        (on("unknown", "PUT", body={"server": {"name": "a"}}), 404, 404),
    ],
)
def test_names(sent, name, hostname):
    assert [value(sent, "new_server.name"), value(sent, "new_server.hostname")] == [name, hostname]


@pytest.mark.parametrize(
    ("sent", "path", "expected"),
    [
        (booting(name="web-1"), "new_server.name_taken", True),
        (booting(name="web"), "new_server.name_taken", False),
        (booting(name="web", max_count=2), "new_server.name_taken", True),
        (booting(name="lab-1"), "new_server.name_taken", False),
        (on(WEB, "PUT", body={"server": {"name": "web-1"}}), "new_server.name_taken", False),
        (on(WEB, "PUT", "/tags/a%20b"), "new_server.tags", ["a b", "env:prod", "web"]),
        (on(WEB, "PUT", "/tags/z%E9"), "new_server.tags", ["env:prod", "web", "zé"]),
        (on(WEB, "PUT", "/tags/z%C3%A9"), "new_server.tags", ["env:prod", "web", "zÃ©"]),
        (on(WEB, "DELETE", "/tags"), "new_server.tags", []),
        (act(WEB, "rebuild", {"imageRef": image(1), "key_name": None}), "new_server.key_name", ""),
        (act(WEB, "rebuild", {"imageRef": image(1)}), "new_server.key_name", "demo-key"),
        (act(DB, "rebuild", {"imageRef": image(1)}), "new_server.image.id", image(1)),
        (act(DB, "rebuild", {"imageRef": image(1)}), "new_server.image_id", ""),
        (
            act(WEB, "removeSecurityGroup", {"name": group(2)}),
            "new_server.security_groups",
            ["default"],
        ),
        (act("resized", "revertResize"), "new_server.flavor.name", "m1.large"),
        (act("orphan", "reboot"), "server.image.status", "deleted"),
        (act("orphan", "reboot"), "server.image.properties", 503),
    ],
)
def test_other_fields(sent, path, expected):
    assert value(sent, path) == expected


def test_usage_is_what_the_project_would_have():
    flavors = value(act(WEB, "resize", {"flavorRef": "2"}), "usage.flavors")
    own = value(act(WEB, "reboot"), "server.flavor.name")
    assert own == "m1.small"
    assert value(booting(max_count=3), "usage.flavors") == flavors | {own: flavors[own] + 3}
    resized = value(act(WEB, "resize", {"flavorRef": "4"}), "usage.flavors")
    assert resized == flavors | {own: flavors[own] - 1, "m1.large": flavors.get("m1.large", 0) + 1}
    assert value(booting(max_count=3), "usage.servers") == sum(flavors.values()) + 3
    one, three = (value(booting(max_count=count), "usage.resources") for count in (1, 3))
    assert three["MEMORY_MB"] - one["MEMORY_MB"] == 2 * 2048


def test_a_root_volumes_image_keeps_the_properties_that_cinder_did_not_copy():
    metadata = {"image_id": image(3), "own": "a"}
    cloud = CLOUD.extended({"volumes": [{"id": "v", "size": 9, "volume_image_metadata": metadata}]})
    root = {"boot_index": 0, "source_type": "volume", "destination_type": "volume", "uuid": "v"}
    sent = booting(imageRef="", block_device_mapping_v2=[root])
    properties = value(sent, "new_server.image.properties", cloud)
    assert (properties["os_type"], properties["own"]) == ("windows", "a")
