"""The origin of a resize is where real Nova's revert takes the server, or else is unknown."""

import pytest

from tests.cloud.lookups import act, boot, connect, nova
from tests.cloud.rig import seed
from tests.cloud.rig.seed import seed_id
from tests.facts.cloud.asking import ask

SERVER, VOLUME_BACKED = seed_id("d", 1), seed_id("d", 4)  # both have the first flavor, 10
SIZES = ("name", "vcpus", "ram_mb", "disk_gb", "ephemeral_gb", "swap_mb", "extra_specs")


@pytest.fixture
def cloud(shared_cloud):
    shared_cloud.reset(zones=True)
    return shared_cloud


async def origin_of(cloud, server, who="member", **how):
    async with connect(cloud, **how) as live:
        return await ask(live, cloud.token(who), "resize-origin", server)


async def assert_reverts_to(cloud, server, origin):
    act(cloud, server, {"revertResize": None})
    async with connect(cloud) as live:
        now = await ask(live, cloud.token("admin"), "server", server)
    assert (origin["host"], origin["availability_zone"]) == (now["host"], now["availability_zone"])
    assert [origin["flavor"][key] for key in SIZES] == [now["flavor"][key] for key in SIZES]


def resize(cloud, server, flavor):
    act(cloud, server, {"resize": {"flavorRef": flavor}})


async def test_a_server_that_is_not_resized_stays_as_it_is(cloud):
    origin = await origin_of(cloud, SERVER)
    assert (origin["host"], origin["flavor"]["name"]) == (
        cloud.truth()[SERVER]["host"],
        "local.small",
    )
    assert seed.ZONES[origin["availability_zone"]] == origin["host"]
    assert await origin_of(cloud, seed_id("d", 99)) is None


@pytest.mark.parametrize("who", ["member", "admin"])
async def test_a_migration_keeps_the_servers_own_copy_of_its_flavor(cloud, who):
    act(cloud, SERVER, {"migrate": None})
    act(cloud, SERVER, {"confirmResize": None})
    act(cloud, SERVER, {"migrate": None})
    nova(cloud, "admin", "DELETE", "/flavors/10")
    origin = await origin_of(cloud, SERVER, who)
    assert origin["host"] != cloud.truth()[SERVER]["host"]
    await assert_reverts_to(cloud, SERVER, origin)


async def test_the_order_of_flavors_tells_an_earlier_one(cloud):
    server = boot(cloud, flavorRef="40")
    resize(cloud, server, "Mixed-Id")  # of the same size
    cloud.set_page_size(3)
    origin = await origin_of(cloud, server)
    assert origin["flavor"]["id"] == "40"
    assert "possible_flavors" not in origin
    await assert_reverts_to(cloud, server, origin)


async def test_a_later_flavor_takes_placement_to_tell(cloud):
    server = boot(cloud, flavorRef="12")
    resize(cloud, server, "10")
    origin = await origin_of(cloud, server)
    assert "flavor" not in origin
    assert {"12", ""} < {each["id"] for each in origin["possible_flavors"]}
    await assert_reverts_to(cloud, server, await origin_of(cloud, server, placement=True))


async def test_a_root_volume_holds_no_disk_in_placement(cloud):
    resize(cloud, VOLUME_BACKED, "21")
    nova(cloud, "admin", "DELETE", "/flavors/12")
    origin = await origin_of(cloud, VOLUME_BACKED, placement=True)
    await assert_reverts_to(cloud, VOLUME_BACKED, origin)


async def test_two_flavors_that_fit_are_both_possible(cloud):
    server = boot(cloud, flavorRef="51")
    resize(cloud, server, "11")
    origin = await origin_of(cloud, server, placement=True)
    assert "flavor" not in origin
    assert {"51", ""} < {each["id"] for each in origin["possible_flavors"]}


async def test_a_deleted_flavor_is_not_mistaken_for_its_neighbour(cloud):
    server = boot(cloud, flavorRef="12")
    resize(cloud, server, "30")
    nova(cloud, "admin", "DELETE", "/flavors/12")
    origin = await origin_of(cloud, server, placement=True)
    assert "flavor" not in origin
    (deleted,) = origin["possible_flavors"]
    act(cloud, server, {"revertResize": None})
    async with connect(cloud) as live:
        now = (await ask(live, cloud.token("admin"), "server", server))["flavor"]
    assert deleted == {"id": ""} | {key: now[key] for key in ("vcpus", "ram_mb", "resources")}


async def test_a_new_flavor_of_the_same_name_is_no_anchor(cloud):
    server = boot(cloud, flavorRef="12")
    resize(cloud, server, "30")
    nova(cloud, "admin", "DELETE", "/flavors/30")
    again = seed.flavor("30", "local.swap-ephemeral", 20, ephemeral=10, swap=1024)
    nova(cloud, "admin", "POST", "/flavors", {"flavor": again})
    await assert_reverts_to(cloud, server, await origin_of(cloud, server, placement=True))


async def test_a_host_that_novas_policy_hides_is_unknown(cloud):
    resize(cloud, SERVER, "11")
    cloud.set_policy({"os_compute_api:os-migrations:index:host": "!"})
    assert (await origin_of(cloud, SERVER)).keys() == {"flavor"}
