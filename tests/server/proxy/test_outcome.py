"""What the proxy reports of a write that it allowed, by the time that the client has an answer."""

import asyncio
import json
import socket
import ssl

import pytest
from aiohttp import web
from yarl import URL

from tests.facts.cloud.stand_in import SERVER, hang_up, reply
from tests.server.proxy.test_create import create
from webhook.server.proxy.outcome import Outcome
from webhook.server.proxy.upstream import Outgoing, Upstream, UpstreamError


def reported(proxy):
    """The statuses that are logged for the last decision."""
    lines = [json.loads(line) for line in proxy.stdout().splitlines()]
    decision_id = proxy.decisions()[-1]["id"]
    return [x["status"] for x in lines if (x["event"], x.get("id")) == ("response", decision_id)]


async def breaks_off(request):
    answer = web.StreamResponse(status=409, headers={"Content-Type": "application/json"})
    answer.content_length = 100
    await answer.prepare(request)
    await answer.write(b"{")
    request.transport.close()
    return answer


@pytest.mark.parametrize(
    ("fault", "told", "logged"),
    [
        (reply(409), 409, [409]),
        (reply(503), 503, [503]),
        (breaks_off, 502, [409]),
        (hang_up, 502, []),
    ],
)
@pytest.mark.parametrize("target", [f"/v2.1/servers/{SERVER}", "/v2.1/flavors/10"])
def test_only_a_status_that_nova_gave_is_reported(proxy, nova, target, fault, told, logged):
    nova.on("PUT ", fault)
    body = {"server" if "servers" in target else "flavor": {"description": "x"}}
    headers = {"X-Auth-Token": "admin", "OpenStack-API-Version": "compute 2.61"}
    assert proxy.call("PUT", target, body, headers).status == told
    assert reported(proxy) == logged


@pytest.mark.parametrize(
    ("step", "fault", "logged"),
    [
        ("POST /v2.1/flavors$", reply(409), [409]),
        ("POST /v2.1/flavors$", hang_up, []),
        ("POST .*os-extra_specs", reply(403), [200]),
    ],
)
def test_of_a_creates_steps_the_judged_one_is_reported(proxy, nova, step, fault, logged):
    nova.on(step, fault)
    assert create(proxy).status >= 400
    assert reported(proxy) == logged


@pytest.mark.parametrize("is_up", [False, True])
def test_a_write_counts_as_unsent_only_if_no_connection_was_made(nova, is_up):
    async def note(*response):
        reports.append(response or "unsent")

    async def send(url):
        upstream = Upstream(URL(url), ssl.create_default_context(), timeout=60)
        outcome = Outcome("req-1", note, note)
        with pytest.raises(UpstreamError):
            await upstream.open(Outgoing("PUT", "/v2.1/x", {}, outcome=outcome))
        await outcome.report()
        await upstream.close()

    reports = []
    nova.on("PUT ", hang_up)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        asyncio.run(send(nova.url if is_up else f"http://127.0.0.1:{closed.getsockname()[1]}"))
    assert reports == ([] if is_up else ["unsent"])
