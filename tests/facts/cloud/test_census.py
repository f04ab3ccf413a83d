"""The servers that a worker keeps, under parallel lookups and faults. See also tests/cloud."""

import asyncio
import threading
import time
from contextlib import nullcontext
from email.utils import formatdate

import pytest
from aiohttp import web

from tests.facts.cloud.asking import ask, until
from tests.facts.cloud.server_lists import page_servers
from tests.facts.cloud.stand_in import hang, reply
from tests.facts.cloud.test_faults import is_outage
from webhook.facts.cloud import Cloud
from webhook.facts.cloud.deadline import Deadline
from webhook.resources.census import worker
from webhook.resources.census.project import CHECK_SECONDS, REREAD_SECONDS
from webhook.resources.server.lists import timestamp

WHOLE_LIST = "/servers/detail(?!.*changes-since)"
CHANGES = "/servers.*SOFT_DELETED"


@pytest.fixture
def add(stand_in):
    """Adds servers, which come first in Nova's lists."""
    servers = stand_in.things["servers"]
    model = servers.pop() | {"user_id": "ann"}
    page_servers(stand_in)

    def add(count=1, age=0, **fields):
        stamps = dict.fromkeys(("created", "updated"), timestamp(time.time() - age))
        for _ in range(count):
            servers.insert(0, model | {"id": f"s{len(servers)}"} | stamps | fields)
        return servers[0]

    return add


async def count(cloud, project="demo"):
    usage = await ask(cloud, "member", "usage", project)
    return usage["servers"] if isinstance(usage, dict) else usage


async def test_parallel_lookups_share_one_listing(cloud, stand_in, add):
    add(450, age=3600)
    assert await asyncio.gather(*(count(cloud) for _ in range(50))) == [450] * 50
    assert await asyncio.gather(*(count(cloud) for _ in range(50))) == [450] * 50
    assert stand_in.count(WHOLE_LIST) == 3  # its pages
    assert stand_in.count(CHANGES) < 5


async def test_a_lookup_never_takes_an_answer_that_was_asked_for_before_it(cloud, stand_in, add):
    await count(cloud)
    released = threading.Event()

    async def answer_late(request):
        del stand_in.faults[0]
        await until(released.is_set)
        return web.json_response({"servers": []})

    stand_in.on(CHANGES, answer_late)
    first = asyncio.create_task(count(cloud))
    await until(lambda: stand_in.count(CHANGES))
    add()
    second = asyncio.create_task(count(cloud))
    await asyncio.sleep(0.05)
    released.set()
    await first
    assert await second == 1


async def test_each_page_of_a_first_listing_gives_the_call_more_time(cloud, add, monkeypatch):
    extended = []
    monkeypatch.setattr(Deadline, "extend", lambda self: extended.append(self))
    add(450, age=3600)
    assert await count(cloud) == 450
    assert len(extended) >= 3
    extended.clear()
    assert await count(cloud) == 450
    assert not extended


@pytest.mark.parametrize(("limit", "times_out"), [(3600, False), (0, True)])
async def test_a_deadline_is_extended_only_up_to_its_limit(monkeypatch, limit, times_out):
    monkeypatch.setattr("webhook.facts.cloud.deadline.MAX_LISTING_SECONDS", limit)
    deadline = Deadline(0)
    with pytest.raises(TimeoutError) if times_out else nullcontext():
        async with deadline.enforced():
            deadline._seconds = 60
            deadline.extend()
            await asyncio.sleep(0.01)


async def test_a_listing_goes_on_after_its_lookup_has_timed_out(stand_in, add):
    add(450, age=3600)
    async with Cloud(stand_in.account, timeout=60) as cloud:
        await ask(cloud, "member", "flavor", "10")
        released = stand_in.hold("marker=")
        cloud._access.services.timeout = 0.05
        assert is_outage(await count(cloud))
        cloud._access.services.timeout = 60
        released.set()
        assert await count(cloud) == 450
    assert stand_in.count(WHOLE_LIST) == 3


async def test_a_listing_that_failed_half_way_is_finished_and_not_believed(cloud, stand_in, add):
    add(450, age=3600)
    stand_in.on("marker=s50", reply(500))
    assert is_outage(await count(cloud))
    assert is_outage(await count(cloud))
    del stand_in.faults[0]
    assert await count(cloud) == 450


async def test_an_update_that_takes_too_long_gives_way_to_a_sweep(stand_in, add):
    add(age=3600)
    async with Cloud(stand_in.account, timeout=60) as cloud:
        await count(cloud)
        stand_in.on(CHANGES, hang)
        cloud._access.services.timeout = 0.2
        assert is_outage(await count(cloud))
        await until(lambda: not cloud._access.services._tasks)
        add()
        cloud._access.services.timeout = 10
        assert await count(cloud) == 2


async def test_what_changed_while_a_cell_was_down_is_read_afterwards(stand_in, add):
    add()
    now, servers = [0], stand_in.things["servers"]
    async with Cloud(stand_in.account, clock=lambda: now[0]) as cloud:
        await count(cloud)
        stand_in.things["os-services"].append({"host": "far", "status": "UNKNOWN"})
        hidden = servers.pop()
        assert await count(cloud) == 1  # until the next check, its servers just do not change
        now[0] += CHECK_SECONDS
        assert "cells is down" in (await count(cloud)).message
        stand_in.things["os-services"].pop()
        servers.append(hidden)
        add(age=1)
        assert await count(cloud) == 2


async def test_a_cell_that_fails_to_answer_once_loses_no_server(stand_in, add):
    add(3, age=3600)
    now, answers = [0], [web.json_response({"servers": []})]

    async def empty_once(request):
        return answers.pop() if answers else None

    async with Cloud(stand_in.account, clock=lambda: now[0]) as cloud:
        await count(cloud)
        stand_in.on("/limits", reply(403))
        stand_in.on("/servers[?].*ACTIVE", empty_once)
        now[0] += CHECK_SECONDS
        assert await count(cloud) == 3
    assert not answers


async def test_a_delete_beside_the_count_causes_no_sweep(stand_in, add):
    add(3, age=3600)
    now = [0]

    async def count_from_before(request):
        del stand_in.faults[0]
        return web.json_response({"limits": {"absolute": {"totalInstancesUsed": 3}}})

    async with Cloud(stand_in.account, clock=lambda: now[0]) as cloud:
        await count(cloud)
        stand_in.things["servers"][0] |= {"status": "DELETED", "updated": timestamp(time.time())}
        stand_in.on("/limits", count_from_before)
        now[0] += CHECK_SECONDS
        assert await count(cloud) == 2
    assert (stand_in.count("/limits"), stand_in.count("/servers[?].*ACTIVE")) == (2, 0)


async def test_a_row_that_was_edited_by_hand_is_read_again_in_the_end(stand_in, add):
    server, now = add(age=86400), [0]
    async with Cloud(stand_in.account, clock=lambda: now[0]) as cloud:
        await count(cloud)
        server["user_id"] = "bob"
        now[0] += REREAD_SECONDS
        await count(cloud)
        await until(lambda: not cloud._access.services._tasks)
        assert (await ask(cloud, "member", "user-usage", "demo/bob"))["servers"] == 1


async def test_more_changes_than_a_page_are_all_counted(cloud, stand_in, add):
    add(300, age=3600)
    await count(cloud)
    for server in stand_in.things["servers"][:250]:
        server |= {"status": "DELETED", "updated": timestamp(time.time())}
    add(260)
    usage = await ask(cloud, "member", "usage", "demo")
    assert usage["servers"] == 310
    assert sum(each["status"] == "DELETED" for each in usage["recent"]) == 250


async def test_a_build_that_a_page_skipped_is_counted(cloud, stand_in, add):
    await count(cloud)
    add(3, status="BUILD", updated="")
    link = [{"rel": "next", "href": "/?marker=s2"}]
    skipping = [{"servers": []}, {"servers": [{"id": "s2"}], "servers_links": link}]

    async def skip_once(request):
        return web.json_response(skipping.pop()) if skipping else None

    stand_in.on("/servers[?].*BUILD", skip_once)
    assert await count(cloud) == 3


async def test_novas_clock_counts_and_not_ours(cloud, stand_in, add):
    behind = 7200

    def dated(handler):
        async def answer(request):
            response = await handler(request)
            response.headers["Date"] = formatdate(time.time() - behind, usegmt=True)
            return response

        return answer

    stand_in.faults[:] = [(pattern, dated(handler)) for pattern, handler in stand_in.faults]
    add(age=behind)
    await count(cloud)
    new = add(age=behind)
    usage = await ask(cloud, "member", "usage", "demo")
    assert usage["servers"] == 2
    assert new["id"] in [each["id"] for each in usage["recent"]]


async def test_only_servers_that_changed_lately_or_are_moving_are_recent(cloud, add):
    add(age=3600)
    moving, new = add(age=3600, status="VERIFY_RESIZE"), add(age=200, user_id="bob")
    for kind, key, servers, recent in [
        ("usage", "demo", 3, [moving, new]),
        ("user-usage", "demo/ann", 2, [moving]),
    ]:
        usage = await ask(cloud, "member", kind, key)
        assert usage["servers"] == servers
        assert {each["id"] for each in usage["recent"]} == {each["id"] for each in recent}


@pytest.mark.parametrize(("bound", "most"), [("MAX_SERVERS", 5), ("MAX_PROJECTS", 2)])
async def test_the_project_that_was_used_longest_ago_is_dropped(
    cloud, stand_in, add, monkeypatch, bound, most
):
    monkeypatch.setattr(worker, bound, most)
    for project in "abc":
        add(2, tenant_id=project)
    for project in "abacca":
        assert await count(cloud, project) == 2
    assert stand_in.count(WHOLE_LIST) == 3
    assert await count(cloud, "b") == 2
    assert stand_in.count(WHOLE_LIST) == 4
