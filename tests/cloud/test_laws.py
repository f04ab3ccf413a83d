"""Calls whose result Nova or its database chooses. Each test shows the verdict, and what real Nova
on MariaDB does with the same call when nothing stops it.
"""

import json

import pytest

from tests.cloud.lookups import act, boot, nova, on_mariadb
from tests.cloud.rig.seed import seed_id
from tests.cloud.sequences.world import World

pytestmark = on_mariadb

BOOT = {"name": "a", "flavorRef": "10", "imageRef": seed_id("a", 1), "networks": "none"}
SERVER = seed_id("d", 1)


@pytest.fixture
def under(cloud, serve, tmp_path):
    """under(require) serves the pack and that rule. It gives a function that makes a call."""

    def start(require="true"):
        rule = {"id": "rule", "resource": "server", "require": require, "message": "Broken."}
        head = {"apiVersion": "nova-admission/v2", "kind": "Policy", "name": "laws"}
        path = tmp_path / "laws.json"
        path.write_text(json.dumps(head | {"rules": [rule]}))
        flags = ["--policies", "builtin", "--policies", path, "--lookup-timeout", 120]
        url = serve("--upstream", cloud.nova_url, *flags)

        def call(method, path, body=None):
            reply = cloud.call("admin", method, f"/v2.1{path}", json=body, version="2.96", via=url)
            cloud.settle()
            return reply

        return call

    return start


def is_refused(reply, reason="Broken."):
    return reply.status == 400 and reason in reply.fault["message"]


def shown(cloud, id_, field):
    return World(cloud, [id_]).servers[id_][field]


def test_a_boot_that_names_no_zone_may_land_in_any_zone_with_an_enabled_host(cloud, under):
    cloud.reset(zones=True)
    call = under("server.availability_zone != 'west'")
    assert is_refused(call("POST", "/servers", {"server": BOOT}))

    cloud.set_host_enabled("compute2", False)
    id_ = call("POST", "/servers", {"server": BOOT}).json["server"]["id"]
    assert shown(cloud, id_, "availability_zone") == "east"

    cloud.set_host_enabled("compute2", True)
    cloud.set_host_enabled("compute1", False)
    assert shown(cloud, boot(cloud), "availability_zone") == "west"


def test_an_unshelve_is_a_new_placement(cloud, under):
    cloud.reset(zones=True)
    id_ = boot(cloud, availability_zone="west")
    call = under("server.availability_zone == 'east'")

    assert call("POST", f"/servers/{id_}/action", {"shelve": None}).status == 202
    assert is_refused(call("POST", f"/servers/{id_}/action", {"unshelve": None}))

    act(cloud, id_, {"unshelve": None})
    assert shown(cloud, id_, "host") == "compute2"


@pytest.mark.parametrize("host", [None, "compute2"])
def test_a_pin_to_a_zone_that_no_aggregate_names_binds_nothing(cloud, under, host):
    cloud.reset(zones=["west"])
    id_ = boot(cloud, "admin", availability_zone="nova", host="compute1")
    call = under("server.availability_zone == 'nova'")
    move = {"os-migrateLive": {"host": host, "block_migration": "auto"}}

    assert is_refused(call("POST", f"/servers/{id_}/action", move))

    act(cloud, id_, move)
    assert (shown(cloud, id_, "pin"), shown(cloud, id_, "availability_zone")) == ("nova", "west")


@pytest.mark.parametrize("rule", ["host != 'compute2'", "availability_zone != 'west'"])
@pytest.mark.parametrize("place", [{"host": "COMPUTE2"}, {"availability_zone": "east:COMPUTE2"}])
def test_a_host_is_found_in_any_case(cloud, under, rule, place):
    cloud.reset(zones=True)

    assert is_refused(under(f"server.{rule}")("POST", "/servers", {"server": BOOT | place}))

    assert shown(cloud, boot(cloud, "admin", **place), "host") == "compute2"


@pytest.mark.parametrize("spelling", ["ENV:PROD", "env:prod%20", "env:pr%F6d"])
def test_deleting_a_tag_removes_its_twin(cloud, under, spelling):
    nova(cloud, "member", "PUT", f"/servers/{SERVER}/tags/env:prod")
    path = f"/servers/{SERVER}/tags/{spelling}"

    assert is_refused(under("'env:prod' in server.tags")("DELETE", path))

    nova(cloud, "member", "DELETE", path)
    assert shown(cloud, SERVER, "tags") == []


def test_adding_the_twin_of_a_tag_adds_nothing(cloud):
    for tag in ("env:prod", "ENV:PROD"):
        nova(cloud, "member", "PUT", f"/servers/{SERVER}/tags/{tag}")
    assert shown(cloud, SERVER, "tags") == ["env:prod"]


@pytest.mark.parametrize("twin", ["OWNER", "owner "])
def test_deleting_a_metadata_key_removes_its_twin(cloud, under, twin):
    call, path = under("'owner' in server.metadata"), f"/servers/{SERVER}/metadata"
    for key in ("owner", twin):
        assert call("POST", path, {"metadata": {key: "ann"}}).status == 200
    path += "/" + twin.replace(" ", "%20")

    assert is_refused(call("DELETE", path))

    nova(cloud, "member", "DELETE", path)
    assert shown(cloud, SERVER, "metadata") == {}


def test_a_server_is_found_by_its_id_in_upper_case(cloud, under):
    call = under(f"server.id != '{SERVER}' || server.name != 'bad'")
    rename = "PUT", f"/servers/{SERVER.upper()}", {"server": {"name": "bad"}}

    assert is_refused(call(*rename))

    nova(cloud, "member", *rename)
    assert shown(cloud, SERVER, "name") == "bad"


def test_a_revert_may_not_put_a_local_disk_back_on_a_flavor_without_any(cloud, under):
    id_ = boot(cloud, "admin", flavorRef="50")
    act(cloud, id_, {"resize": {"flavorRef": "11"}})

    refused = under()("POST", f"/servers/{id_}/action", {"revertResize": None})
    assert is_refused(refused, "local disk")

    act(cloud, id_, {"revertResize": None})
    assert (shown(cloud, id_, "flavor")["id"], shown(cloud, id_, "volume_backed")) == ("50", False)


def test_a_cloud_with_no_marked_flavor_is_never_refused_a_revert(cloud, under):
    for marked in ("50", "51", "52"):
        nova(cloud, "admin", "DELETE", f"/flavors/{marked}")
    act(cloud, SERVER, {"resize": {"flavorRef": "11"}})  # several flavors are as big as its old one

    assert under()("POST", f"/servers/{SERVER}/action", {"revertResize": None}).status == 202
    assert shown(cloud, SERVER, "flavor")["id"] == "10"


def test_a_server_over_a_cap_on_volumes_detaches_them_one_at_a_time(cloud, under):
    path = f"/servers/{SERVER}/os-volume_attachments"
    volumes = [seed_id("b", number) for number in (1, 6, 7)]  # of 10 GB each
    for id_ in volumes:
        nova(cloud, "member", "POST", path, {"volumeAttachment": {"volumeId": id_}})
    call = under("sum(server.disks.filter(d, d.role == 'data').map(d, d.size_gb)) <= 15")

    for id_ in volumes[:2]:
        assert call("DELETE", f"{path}/{id_}").status == 202
        assert is_refused(call("POST", path, {"volumeAttachment": {"volumeId": id_}}))
    assert shown(cloud, SERVER, "volume_ids") == volumes[2:]
