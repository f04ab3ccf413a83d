"""Outages, nonsense and odd ids: a 503 or a clear no, never a made-up fact."""

import asyncio

import pytest
from aiohttp import web
from structlog.testing import capture_logs

from tests.facts.cloud.asking import ask, ask_all, identify, until
from tests.facts.cloud.stand_in import (
    IMAGE,
    PASSWORD,
    SERVER,
    flavor,
    hang,
    hang_up,
    reply,
    running_stand_in,
    token_data,
)
from webhook.facts.cloud import Cloud, api
from webhook.model import Call, Caller, Gap

BROKEN = {
    "500": reply(500, json={"computeFault": {}}),
    "429": reply(429),
    "hangs up": hang_up,
    "a page": reply(text="<html>Down for maintenance</html>"),
    "a gateway's 404": reply(404, text="404 page not found"),
    "empty": reply(),
    "a list": reply(json=[]),
    "an empty object": reply(json={}),
    "cut short": reply(text='{"flavor": {"id": "10"'),
    "only ids": reply(json={"id": IMAGE, "flavor": {"id": "10"}, "token": {"user": {"id": "u"}}}),
    "wrong types": reply(json={"id": IMAGE, "size": [], "flavor": flavor("10", "x"), "token": 7}),
    "deep": reply(text="[" * 100_000),
}


def is_outage(answer):
    return isinstance(answer, Gap) and (answer.kind, answer.status) == ("unavailable", 503)


@pytest.mark.parametrize("fault", BROKEN)
@pytest.mark.parametrize("where", ["POST /identity", "GET /identity", "/compute", "/image"])
async def test_a_broken_answer_is_an_outage_that_ends_with_it(cloud, stand_in, clock, where, fault):
    question = ("image", IMAGE) if where == "/image" else ("flavor", "10")
    stand_in.tokens["tok-of-a-member"] = stand_in.tokens["member"]
    stand_in.on(where, BROKEN[fault])
    with capture_logs() as logged:
        answer = await ask(cloud, "tok-of-a-member", *question)
    assert is_outage(answer)
    assert [line["event"] for line in logged] == ["lookup_failed"]
    assert stand_in.url not in answer.message
    assert not any(secret in f"{answer}{logged}" for secret in ("tok-of-a-member", PASSWORD))
    stand_in.faults.clear()
    clock.now += 1  # the pause after a refused login
    assert (await ask(cloud, "tok-of-a-member", *question))["id"] == question[1]


@pytest.mark.parametrize("where", ["POST /identity", "GET /identity", "/compute"])
async def test_a_service_that_hangs_meets_the_deadline_and_recovers(stand_in, where):
    stand_in.on(where, hang)
    async with Cloud(stand_in.account, timeout=0.3) as cloud:
        assert is_outage(await ask(cloud, "member", "flavor", "10"))
        stand_in.faults.clear()
        async with asyncio.timeout(60):
            while is_outage(answer := await ask(cloud, "member", "flavor", "10")):
                pass
    assert answer["id"] == "10"


async def test_later_rounds_get_no_new_deadline(cloud, stand_in):
    await identify(cloud, "member")
    cloud._access.services.timeout = 0.05
    stand_in.on("/snapshots", hang)
    view = cloud.view(Call("POST", "/v2.1/servers", {"x-auth-token": "member"}))
    view.look("snapshot", "s1", Caller())
    await view.fetch()
    cloud._access.services.timeout = 60
    view.look("volume", "v1", Caller())
    await view.fetch()
    assert is_outage(view.look("volume", "v1", Caller()))
    assert cloud.stats["snapshot", "timeout"] == cloud.stats["volume", "timeout"] == 1


async def test_a_lookup_that_hangs_does_not_hold_up_what_follows_from_another(cloud, stand_in):
    released = stand_in.hold("/image")
    view = cloud.view(Call("POST", "/v2.1/servers", {"x-auth-token": "member"}))
    while True:
        image = view.look("image", IMAGE, Caller())
        snapshot = view.look("snapshot", "s1", Caller())
        if not isinstance(snapshot, Gap):
            volume = view.look("volume", snapshot["volume_id"], Caller())
            if not isinstance(volume, Gap):
                released.set()
        if not await view.fetch():
            break
    assert (image["id"], volume["id"], stand_in.count("/image")) == (IMAGE, "v1", 2)


async def test_a_service_that_hangs_leaves_the_others_their_connections(cloud, stand_in):
    stand_in.on("/image", hang)
    many = [("image", f"i{n}") for n in range(2 * api.MAX_CONNECTIONS)]
    waiting = asyncio.create_task(ask_all(cloud, "member", many))
    await until(lambda: stand_in.count("/image") == api.MAX_CONNECTIONS)
    assert (await ask(cloud, "member", "flavor", "10"))["id"] == "10"
    assert not waiting.done()
    waiting.cancel()


async def test_an_endless_answer_is_cut_off(cloud, stand_in, monkeypatch):
    monkeypatch.setattr(api, "MAX_REPLY_BYTES", 10_000)
    stand_in.things["flavors"][0]["description"] = "x" * 10_000
    assert is_outage(await ask(cloud, "member", "flavor", "10"))


async def test_an_answer_about_something_else_is_not_believed(cloud, stand_in):
    stand_in.on("/flavors/50", reply(json={"flavor": flavor("10", 20)}))
    assert is_outage(await ask(cloud, "member", "flavor", "50"))


async def test_a_database_may_match_an_id_in_another_spelling(cloud, stand_in):
    stand_in.on("/images/", reply(json=stand_in.things["images"][0]))
    assert (await ask(cloud, "member", "image", IMAGE.upper().replace("-", "")))["id"] == IMAGE


async def test_a_server_in_a_cell_that_is_down_is_unavailable(cloud, stand_in):
    partial = {"id": SERVER, "tenant_id": "demo", "status": "UNKNOWN", "image": ""}
    stand_in.on("/servers/", reply(json={"server": partial}))
    assert is_outage(await ask(cloud, "member", "server", SERVER))


@pytest.mark.parametrize(
    "key", ["..", ".", "detail", "../flavors/10", "v1/", "v1\n", "a\\b", "\ud800", "v" * 256]
)
async def test_an_id_that_would_name_another_url_is_not_asked_for(cloud, stand_in, key):
    assert await ask(cloud, "member", "volume", key) is None
    assert not stand_in.requests("/volume")


@pytest.mark.parametrize(
    ("key", "sent"),
    [("v1?a=b", "v1%3Fa%3Db"), ("v1#", "v1%23"), ("%2e%2e", "%252e%252e"), ("é 1", "%C3%A9%201")],
)
async def test_an_id_stays_text_in_the_url(cloud, stand_in, key, sent):
    assert await ask(cloud, "member", "volume", key) is None
    assert stand_in.seen[-1].target == f"/volume/v3/demo/volumes/{sent}"


@pytest.mark.parametrize("where", ["POST /identity", "GET /identity", "/compute"])
async def test_no_secret_follows_a_redirect(cloud, stand_in, where):
    with running_stand_in() as elsewhere:
        stand_in.on(where, reply(307, headers={"Location": f"{elsewhere.url}/v2.1/flavors/10"}))
        assert is_outage(await ask(cloud, "member", "flavor", "10"))
    assert not elsewhere.seen


async def test_only_the_marker_of_a_paging_link_is_used(cloud, stand_in):
    with running_stand_in() as elsewhere:

        async def first_page(request):
            links = [{"rel": "next", "href": f"{elsewhere.url}/v2.1/flavors?marker=a%26b"}]
            if "marker" not in request.query:
                return web.json_response({"flavors": [], "flavors_links": links})
            return None

        stand_in.on("/flavors", first_page)
        assert (await ask(cloud, "member", "flavor-name", "flavor-41"))["id"] == "41"
    assert stand_in.seen[-1].target == "/compute/v2.1/flavors?is_public=None&marker=a%26b"
    assert not elsewhere.seen


async def test_pages_that_never_end_are_an_outage(cloud, stand_in):
    links = [{"rel": "next", "href": "/flavors?marker=1"}]
    stand_in.on("/flavors", reply(json={"flavors": [], "flavors_links": links}))
    assert is_outage(await ask(cloud, "member", "flavor-name", "x"))


async def test_a_403_is_the_callers_refusal_and_the_service_accounts_outage(cloud, stand_in):
    stand_in.on("/servers", reply(403))
    answer = await ask(cloud, "member", "server", SERVER)
    assert answer == Gap("missing", 403, f"Nova does not let you see server {SERVER}.")
    assert is_outage(await ask(cloud, "member", "flavor-use", "10"))


async def test_a_401_for_a_good_token_is_that_services_outage(cloud, stand_in):
    stand_in.on("/image", reply(401))
    assert is_outage(await ask(cloud, "member", "image", IMAGE))


@pytest.mark.parametrize("where", ["POST /identity", "GET /identity"])
@pytest.mark.parametrize("status", [401, 403])
async def test_the_service_accounts_refusal_is_not_the_callers(cloud, stand_in, where, status):
    stand_in.on(where, reply(status, json={"error": {"code": status, "message": "No."}}))
    assert is_outage(await identify(cloud, "member"))


@pytest.mark.parametrize("token", [None, "", "a b", "a\r\nX-Roles: admin", "é", "x" * 9000])
async def test_what_cannot_be_a_token_is_refused_unasked(cloud, stand_in, token):
    assert (await identify(cloud, token)).status == 401
    assert not stand_in.seen


async def test_an_expired_token_counts_only_beside_a_services(cloud, stand_in):
    async def expired(request):
        if request.headers["X-Subject-Token"] == "old" and "allow_expired" not in request.query:
            return web.json_response({"error": {}}, status=404)
        return None

    stand_in.tokens["old"] = token_data("demo", "member", seconds=-60)
    stand_in.on("GET /identity", expired)
    beside = {"x-service-token": "service"}
    assert (await ask(cloud, "old", "flavor", "10", headers=beside))["id"] == "10"
    assert stand_in.seen[-1].headers["x-service-token"] == "service"
    assert (await identify(cloud, "old")).status == 401
    assert (await identify(cloud, "old", headers={"x-service-token": "admin"})).status == 401


async def test_the_service_role_can_have_another_name(stand_in):
    rules = {"access_rules": [{"service": "compute", "method": "GET"}]}
    stand_in.tokens["limited"] = token_data("demo", "member", application_credential=rules)
    stand_in.tokens["heat"] = token_data("service", "Robot")
    async with Cloud(stand_in.account, timeout=60, service_token_roles=["a", " ROBOT"]) as cloud:
        beside_heat = await identify(cloud, "limited", headers={"x-service-token": "heat"})
        beside_other = await identify(cloud, "limited", headers={"x-service-token": "service"})
    assert (beside_heat.project_id, beside_other.status) == ("demo", 401)


async def test_an_old_nova_is_asked_in_its_own_version(cloud, stand_in):
    stand_in.newest = 53
    assert not (await ask(cloud, "member", "flavor", "50"))["local_disks"]
    stand_in.seen.clear()
    assert (await ask(cloud, "member", "flavor", "10"))["local_disks"]
    assert {one.headers["openstack-api-version"] for one in stand_in.seen} == {"compute 2.47"}


async def test_extra_specs_that_cannot_be_had_are_unknown_and_not_kept(cloud, stand_in):
    stand_in.newest = 53
    stand_in.on("os-extra_specs", reply(500))
    assert {"local_disks", "extra_specs"}.isdisjoint(await ask(cloud, "member", "flavor", "50"))
    stand_in.faults.clear()
    assert (await ask(cloud, "member", "flavor", "50"))["local_disks"] is False


async def test_mogan_has_no_live_facts(cloud):
    assert is_outage(await ask(cloud, "member", "mogan-flavor", "10"))
