"""A list is read whole, however large its items are."""

import asyncio

import pytest
from aiohttp import web
from yarl import URL

from tests.facts.cloud.asking import ask
from tests.facts.cloud.server_lists import page_servers
from webhook.facts.cloud import api, read_cloud

USER_DATA = {"OS-EXT-SRV-ATTR:user_data": "x" * 65535}
FULL_LISTING = "/servers/detail(?!.*changes-since)"
METADATA = {"metadata": {f"key{n}": "\N{ROCKET}" * 255 for n in range(30)}}


def serve_in_pages(stand_in, key, items):
    async def page(request):
        start, limit = int(request.query.get("marker", 0)), int(request.query.get("limit", 1000))
        shown = {key: items[start : start + limit]}
        if len(shown[key]) == limit:
            shown[f"{key}_links"] = [{"rel": "next", "href": f"/?marker={start + limit}"}]
        return web.json_response(shown)

    stand_in.on(f"/{key}/detail", page)


def serve_servers(stand_in, count, more):
    server = stand_in.things["servers"][0] | more
    stand_in.things["servers"] = [server | {"id": f"s{n}"} for n in range(count)]
    page_servers(stand_in)


async def test_servers_with_the_most_user_data_fit_at_the_first_try(cloud, stand_in):
    serve_servers(stand_in, 300, USER_DATA)
    assert (await ask(cloud, "member", "usage", "demo"))["servers"] == 300
    assert stand_in.count(FULL_LISTING) == 2
    data, _ = await asyncio.to_thread(read_cloud, stand_in.account)
    assert len(data["servers"]) == 300


async def test_larger_servers_come_in_smaller_pages(cloud, stand_in):
    serve_servers(stand_in, 210, USER_DATA | METADATA)
    assert (await ask(cloud, "member", "usage", "demo"))["servers"] == 210
    limits = [URL(one.target).query["limit"] for one in stand_in.requests(FULL_LISTING)]
    assert limits == ["200", "50", "160", *["40"] * 4]


@pytest.fixture
def small_replies(monkeypatch):
    monkeypatch.setattr(api, "MAX_REPLY_BYTES", 5000)


@pytest.mark.usefixtures("small_replies")
async def test_any_other_list_shrinks_too(stand_in):
    volumes = [{"id": f"v{n}", "size": 1, "description": "x" * 2000} for n in range(9)]
    serve_in_pages(stand_in, "volumes", volumes)
    data, _ = await asyncio.to_thread(read_cloud, stand_in.account)
    assert len(data["volumes"]) == 9


@pytest.mark.usefixtures("small_replies")
async def test_one_item_that_does_not_fit_is_an_outage(cloud, stand_in):
    serve_servers(stand_in, 2, USER_DATA)
    assert "Nova gave too long an answer" in (await ask(cloud, "member", "usage", "demo")).message
