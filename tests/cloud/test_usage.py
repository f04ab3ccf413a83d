"""The totals that a worker keeps, beside a full listing from real Nova."""

import json
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from tests.cloud.lookups import account, act, boot, nova, on_mariadb
from tests.cloud.rig import accounts, seed
from tests.cloud.rig.seed import seed_id
from tests.facts.cloud.asking import ask, ask_all, until
from webhook.facts.cloud import Cloud
from webhook.resources.census.project import CHECK_SECONDS, SWEEP_SECONDS

DEMO, OTHER = accounts.PROJECT, accounts.PROJECTS["other"]
SERVER, GROUP = seed_id("d", 1), seed_id("4", 3)
COOKBOOK = Path(__file__).parents[2] / "examples/cookbook"
SEEDED = len(seed.SERVERS)


class Worker:
    """Its clock moves only when a test says so."""

    def __init__(self, cloud):
        self.time, self._token = 0, cloud.token("member")
        self.live = Cloud(account(cloud), timeout=120, clock=lambda: self.time)

    async def look(self, kind="usage", key=DEMO):
        return await ask(self.live, self._token, kind, key)

    async def totals(self, kind="usage", key=DEMO):
        usage = await self.look(kind, key)
        return {name: usage[name] for name in ("servers", "flavors", "resources") if name in usage}

    async def recent(self):
        return {each["id"]: each for each in (await self.look())["recent"]}


@pytest.fixture
async def worker(cloud):
    worker = Worker(cloud)
    async with worker.live:
        yield worker


def listed(cloud):
    return nova(cloud, "member", "GET", "/servers/detail")["servers"]


def totals_of(servers):
    flavors = [each["flavor"] for each in servers]
    return (
        len(flavors),
        Counter(f["original_name"] for f in flavors),
        sum(f["ram"] for f in flavors),
    )


def comparable(usage):
    return usage["servers"], usage["flavors"], usage["resources"].get("MEMORY_MB", 0)


def delete(cloud, server):
    nova(cloud, "admin", "DELETE", f"/servers/{server}")


def change_something(cloud, random, servers):
    server = random.choice(servers)
    key, kind = (
        server["id"],
        random.choice(["boot", "boot", "resize", "resize", "delete", "rename"]),
    )
    if server["status"] == "VERIFY_RESIZE":
        act(cloud, key, {random.choice(["confirmResize", "revertResize"]): None})
    elif kind == "resize" and server["status"] == "ACTIVE" and server["image"]:
        is_large = server["flavor"]["original_name"] == "local.large"
        act(cloud, key, {"migrate": None} if is_large else {"resize": {"flavorRef": "11"}})
    elif kind == "delete":
        delete(cloud, key)
    elif kind == "rename":
        nova(cloud, "member", "PUT", f"/servers/{key}", {"server": {"name": "renamed"}})
    else:
        boot(cloud, random.choice(["member", "admin"]), max_count=random.choice([1, 1, 2]))


async def follows_random_changes(cloud, worker, steps):
    random, servers = Random(23), listed(cloud)
    assert comparable(await worker.totals()) == totals_of(servers)
    for step in range(steps):
        change_something(cloud, random, servers)
        if step % 6 == 5:
            delete(cloud, listed(cloud)[0]["id"])
            cloud.archive()
            worker.time += CHECK_SECONDS
        servers = listed(cloud)
        user = random.choice(servers)["user_id"]
        assert comparable(await worker.totals()) == totals_of(servers)
        own = [each for each in servers if each["user_id"] == user]
        assert comparable(await worker.totals("user-usage", f"{DEMO}/{user}")) == totals_of(own)


async def test_the_totals_follow_random_changes(cloud, worker):
    await follows_random_changes(cloud, worker, 12)


@on_mariadb
async def test_the_totals_follow_random_changes_on_mariadb(cloud, worker):
    await follows_random_changes(cloud, worker, 12)


async def test_a_project_is_listed_once_and_then_only_its_changes(cloud, worker):
    for each in seed.SERVERS:
        cloud.stamp_server(each, 3600)
    cloud.stamp_server(cloud.copy_server(SERVER, 12, seconds=3600)[0], None)
    cloud.set_page_size(5)
    assert (await worker.totals())["servers"] == SEEDED + 12
    cloud.received("compute")
    worker.time += CHECK_SECONDS  # Nova's own count agrees, so no list of all ids is needed
    assert (await worker.totals())["servers"] == SEEDED + 12
    asked = [each.target for each in cloud.received("compute") if "/servers" in each.target]
    assert [("changes-since" in each, "status=BUILD" in each) for each in asked] == [
        (False, True),
        (True, False),
    ]


async def test_usage_adds_up_every_page_of_one_project(cloud, worker):
    assert await worker.totals(key=OTHER) == {"servers": 0, "flavors": {}, "resources": {}}
    boot(cloud, "other", flavorRef="11")
    assert (await worker.totals(key=OTHER))["flavors"] == {"local.large": 1}
    cloud.set_page_size(2)
    flavors = {"diskless.small": 2, "local.small": 3, "local.swap-ephemeral": 1}
    resources = {"DISK_GB": 91, "MEMORY_MB": 6 * 2048, "VCPU": 6}
    assert await worker.totals() == {"servers": 6, "flavors": flavors, "resources": resources}
    cloud.set_policy({"os_compute_api:servers:detail:get_all_tenants": "!"})
    assert (await worker.look()).status == 503


async def test_an_account_that_may_do_less_counts_the_same_or_nothing(cloud, worker):
    boot(cloud, "other")
    refused = ("os_compute_api:servers:allow_all_filters", "os_compute_api:limits:other_project")
    cloud.set_policy(dict.fromkeys([*refused, *accounts.HIDDEN_EXTRA_SPECS], "!"))
    cloud.set_page_size(4)
    assert (await worker.totals()).keys() == {"servers", "flavors"}
    cloud.set_policy(dict.fromkeys(refused, "!"))
    worker.time += CHECK_SECONDS
    usage = await worker.totals()
    assert (usage["servers"], usage["resources"]["VCPU"]) == (SEEDED, SEEDED)


async def test_a_server_counts_from_before_it_has_a_cell_until_it_is_deleted(cloud, worker):
    await worker.look()
    body = {"name": "new", "flavorRef": "10", "imageRef": seed_id("a", 1), "networks": "none"}
    body = {"server": body, "os:scheduler_hints": {"group": GROUP}}
    cloud.lose_next_build()
    server = cloud.call("member", "POST", "/v2.1/servers", json=body).json["server"]["id"]
    assert (await worker.totals())["servers"] == SEEDED + 1
    assert (await worker.look("server-group", GROUP))["member_ids"] == [server]
    delete(cloud, server)  # which leaves no row
    assert (await worker.totals())["servers"] == SEEDED
    assert (await worker.recent())[server]["status"] == "DELETED"


async def test_a_new_row_counts_before_its_first_change(cloud, worker):
    await worker.look()
    (new,) = cloud.copy_server(SERVER, 1)
    cloud.stamp_server(new, None, vm_state="building")
    try:
        assert (await worker.recent())[new]["status"] == "BUILD"
        assert (await worker.totals())["servers"] == SEEDED + 1
    finally:  # or the cloud would wait for the build
        cloud.stamp_server(new, 0, vm_state="active")


async def test_a_soft_deleted_server_counts_again_once_restored(cloud, worker):
    cloud.keep_deleted_servers()
    await worker.look()
    delete(cloud, SERVER)
    assert (await worker.totals())["servers"] == SEEDED - 1
    assert (await worker.recent())[SERVER]["status"] == "DELETED"
    act(cloud, SERVER, {"restore": None})
    assert (await worker.totals())["servers"] == SEEDED


async def test_a_change_by_a_host_whose_clock_is_behind_is_found(cloud, worker):
    await worker.look(key=OTHER)
    cloud.stamp_server(boot(cloud, "other"), 200)  # in a quiet project, at once
    assert (await worker.totals(key=OTHER))["servers"] == 1

    boot(cloud)
    await worker.look()
    cloud.stamp_server(boot(cloud), 86400)  # in a busy one, by Nova's own count
    worker.time += CHECK_SECONDS
    assert (await worker.totals())["servers"] == SEEDED + 2

    act(cloud, SERVER, {"resize": {"flavorRef": "11"}})
    cloud.stamp_server(SERVER, 60)  # which the count does not show, but the next sweep does
    worker.time += SWEEP_SECONDS
    await worker.look()
    await until(lambda: not worker.live._access.services._tasks)
    assert (await worker.totals())["flavors"]["local.large"] == 1


async def test_a_server_that_is_already_gone_is_named_to_a_new_worker(cloud, worker):
    server = boot(cloud, name="brief-1")
    shown = nova(cloud, "member", "GET", f"/servers/{server}")["server"]
    delete(cloud, server)
    questions = [("usage", DEMO), ("server-name", f"{DEMO}/brief")]
    _, (usage, names) = await ask_all(worker.live, cloud.token("member"), questions)
    assert names == {"servers": [], "deleted": [{"id": server, "name": "brief-1"}]}
    assert usage["servers"] == SEEDED
    assert usage["recent_since"] < shown["created"]
    assert {
        "id": server,
        "name": "brief-1",
        "hostname": "brief-1",
        "user_id": shown["user_id"],
        "flavor": "local.small",
        "status": "DELETED",
        "created_at": shown["created"],
    } in usage["recent"]


def test_the_recipes_for_a_user_and_a_group_hold_in_front_of_nova(cloud, serve, tmp_path):
    config = tmp_path / "config.yaml"
    params = {"user-quotas": {"servers": 3}, "group-size": {"members": {"soft-anti-affinity": 2}}}
    head = {"apiVersion": "nova-admission/v2", "kind": "Config"}
    documents = [head | {"policy": name, "params": given} for name, given in params.items()]
    config.write_text("\n---\n".join(map(json.dumps, documents)))
    files = [COOKBOOK / "user-quotas.yaml", COOKBOOK / "group-size.yaml", config]
    flags = [flag for path in files for flag in ("--policies", path)]
    proxy = serve("--upstream", cloud.nova_url, "--lookup-timeout", 120, *flags)

    def status(who, count, **hints):
        server = {"name": "a", "flavorRef": "10", "imageRef": seed_id("a", 1), "networks": "none"}
        body = {"server": server | {"max_count": count}, "os:scheduler_hints": hints}
        return cloud.call(who, "POST", "/v2.1/servers", via=proxy, json=body).status

    assert [status("member", count, group=GROUP) for count in (3, 2, 1)] == [403, 202, 403]
    assert [status("member", count) for count in (2, 1, 1)] == [403, 202, 403]
    assert status("creator", 1) == 202
