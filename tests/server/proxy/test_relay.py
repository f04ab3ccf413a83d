"""What reaches Nova and what comes back, byte for byte, and when Nova fails."""

import asyncio
import contextlib
import gzip
import http.client
import json
import re
import ssl
import threading

import pytest
import trustme
from aiohttp import web

from tests.facts.cloud.stand_in import IMAGE, MARK, SERVER, hang, hang_up, reply, running_stand_in
from tests.support.serving import Answer, serve
from webhook.model import UserError
from webhook.server.proxy import Proxy

MEMBER = {"X-Auth-Token": "member"}
ADMIN = {"X-Auth-Token": "admin"}


def boot(flavor):
    return {"server": {"name": "a", "flavorRef": flavor, "imageRef": IMAGE}}


def test_an_allowed_write_reaches_nova_as_it_was_sent(proxy, nova):
    body = b' {"server":{"name":"\\u00e9", "flavorRef":"50","flavorRef":"10",\n"imageRef":"%s"}}'
    body %= IMAGE.encode()
    target = "/v2.1//%73ervers?a=%2f+b&&c"
    answer = proxy.call("POST", target, body, MEMBER | {"X-Custom": "kept", "Cookie": "a=b"})
    (seen,) = nova.requests("POST /v2")
    assert (answer.status, seen.target, seen.body) == (202, target, body)
    assert seen.headers == {
        "host": f"127.0.0.1:{proxy.port}",
        "x-auth-token": "member",
        "x-custom": "kept",
        "cookie": "a=b",
        "x-forwarded-for": "127.0.0.1",
        "x-openstack-request-id": proxy.decisions()[-1]["id"],
        "content-length": str(len(body)),
        "connection": "close",
    }


@pytest.mark.parametrize(
    ("method", "target", "body", "status"),
    [
        ("POST", "/v2.1/servers", boot("50"), 400),
        ("POST", "/v2/0d//servers%0A", boot("50"), 400),
        ("PUT", "/v2.1/servers?_method=post", boot("50"), 400),
        ("POST", "http://nova/v2.1/servers", boot("50"), 400),
        ("GET", "/v2.1/flavors/10?_method=DELETE", None, 403),
        ("POST", "/v2.1/servers", b" " * 300_000, 413),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_denied_call_never_reaches_nova(proxy, nova, method, target, body, status):
    assert proxy.call(method, target, body, MEMBER).fault["code"] == status
    assert all(one.headers.get("user-agent", "").startswith("nova-admission") for one in nova.seen)


@pytest.mark.parametrize(
    "head",
    [
        b"GET /v2.1/flavors/10?_me\xffthod=DELETE HTTP/1.1",
        b"GET /v2.1/flavors/10#?a HTTP/1.1",
        b"GET /v2.1/limits HTTP/1.1\r\nX-Auth-Token: ad\xffmin",
    ],
)
def test_bytes_that_would_change_on_the_way_are_refused(proxy, nova, head):
    with proxy.connect() as connection:
        connection.sendall(head + b"\r\nHost: gate\r\n\r\n")
        assert Answer.read(connection).status == 400
    assert not nova.seen


def test_headers_for_one_hop_or_for_us_stay_here(proxy, nova):
    sent = {
        "Connection": "X-Private, X-Auth-Token, OpenStack-API-Version",
        "X-Private": "1",
        "Keep-Alive": "timeout=5",
        "Proxy-Authorization": "Basic eA==",
        "X-Admission-Secret": "s",
        "X_Auth_Token": "admin",
        "OpenStack-API-Version": "Admission 1.1, compute 2.61",
    }
    nova.on("/limits", reply(headers={"Connection": "X-Hop", "X-Hop": "1", "Set-Cookie": "a=b"}))
    answer = proxy.call("GET", "/v2.1/limits", None, MEMBER | sent)
    assert (answer.headers["X-Hop"], answer.headers["Set-Cookie"]) == (None, "a=b")
    proxy.call("GET", "/v2.1/limits", None, MEMBER | sent)
    assert nova.seen[-1].headers == {
        "host": f"127.0.0.1:{proxy.port}",
        "x-auth-token": "member",
        "x-forwarded-for": "127.0.0.1",
        "openstack-api-version": "compute 2.61",
    }


def test_an_unknown_admission_version_is_406(proxy, nova):
    answer = proxy.call("GET", "/v2.1/flavors/10", None, {"OpenStack-API-Version": "admission 2.0"})
    assert (answer.status, nova.seen) == (406, [])


def test_a_compressed_answer_stays_compressed(proxy, nova):
    packed = gzip.compress(b'{"servers": []}')
    headers = {"Content-Encoding": "gzip", "Content-Type": "application/json"}
    nova.on("/servers", reply(body=packed, headers=headers))
    answer = proxy.call("GET", "/v2.1/servers", None, MEMBER | {"Accept-Encoding": "gzip"})
    assert (answer.body, answer.headers["Content-Encoding"]) == (packed, "gzip")
    assert nova.seen[0].headers["accept-encoding"] == "gzip"


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 204), ("GET", 304)])
def test_an_answer_with_no_body_gets_none(proxy, nova, method, status):
    nova.on("/limits", reply(status, headers={"Content-Type": "application/json"}))
    with proxy.connect() as connection:
        for _ in range(2):  # a stray byte would spoil the second
            connection.sendall(f"{method} /v2.1/limits HTTP/1.1\r\nHost: gate\r\n\r\n".encode())
            assert Answer.read(connection, method)[::2] == (status, b"")


def test_a_redirect_is_the_clients_to_follow_and_leads_to_the_proxy(proxy, nova):
    nova.on("/v2.1$", reply(302, headers={"Location": f"{nova.url}/v2.1/"}))
    assert proxy.call("GET", "/v2.1").headers["Location"] == f"{proxy.url}/v2.1/"
    assert len(nova.seen) == 1


def test_an_answer_is_passed_on_before_it_ends_and_a_broken_one_stays_broken(proxy, nova):
    received = threading.Event()

    async def half(request):
        answer = web.StreamResponse(headers={"Content-Type": "application/json"})
        await answer.prepare(request)
        await answer.write(b'{"servers": [')
        await asyncio.to_thread(received.wait, 60)
        return await hang_up(request)

    nova.on("/servers", half)
    with proxy.connect() as connection:
        connection.sendall(b"GET /v2.1/servers HTTP/1.1\r\nHost: gate\r\n\r\n")
        answer = http.client.HTTPResponse(connection)
        answer.begin()
        assert answer.read(13) == b'{"servers": ['
        received.set()
        with pytest.raises((http.client.IncompleteRead, ConnectionResetError)):
            answer.read()


@pytest.mark.parametrize(
    ("method", "target"),
    [
        ("DELETE", f"/v2.1/servers/{SERVER}"),
        ("PUT", f"/v2.1/servers/{SERVER}/tags/a"),
        ("GET", f"/v2.1/servers/{SERVER}?_method=DELETE"),
        ("POST", "/v2.1/os-keypairs"),
    ],
)
def test_a_write_is_sent_once_even_if_nova_hangs_up(proxy, nova, method, target):
    proxy.call("GET", "/v2.1/limits", None, MEMBER)  # leaves a pooled connection
    nova.on(re.escape(f"{method} {target}"), hang_up)
    answer = proxy.call(method, target, None, MEMBER)
    assert (answer.status, nova.count(re.escape(f"{method} {target}"))) == (502, 1)
    assert "may have carried out the request" in answer.fault["message"]


def test_behind_a_path_prefix_in_a_dry_run(start_proxy, nova):
    flags = ("--upstream", f"{nova.url}/compute/v2.1", "--upstream-timeout", 3, "--dry-run")
    proxy = start_proxy(*flags)

    async def links(request):
        href = f"http://{request.host}/compute/v2.1/servers?marker=1"
        listed = {"servers_links": [{"href": href}] * int(request.query["n"])}
        return web.json_response(listed, headers={"Location": href})

    nova.on("GET /compute/v2.1/servers", links)
    ours = f"{proxy.url}/v2.1/servers?marker=1"
    for count in (1, 5000):
        answer = proxy.call("GET", f"/v2.1/servers?n={count}", None, MEMBER)
        assert answer.json["servers_links"] == [{"href": ours}] * count
        assert answer.headers["Location"] == ours
    assert proxy.call("GET", "/%2e%2e/identity/v3", None, MEMBER).status == 404
    assert not nova.requests("identity/v3$")

    answer = proxy.call("POST", "/v2.1/servers", boot("50"), MEMBER)
    assert answer.status == 202
    assert "local-disks/" in answer.headers["X-Admission-Warning"]
    huge = json.dumps(boot("10")).encode() + b" " * 600_000
    assert proxy.call("POST", "/v2.1/servers", huge, MEMBER).status == 202
    assert nova.seen[-1].body == huge

    # With no rule in force, the key is still never dropped, as Nova's /v2 would drop it.
    unclear = {"flavor": {"name": "a", "ram": 1, "vcpus": 1, "disk": 0, "local_disks": "no"}}
    assert proxy.call("POST", "/v2/flavors", unclear, ADMIN).status == 400
    assert not nova.requests("POST .*/flavors")

    nova.on("/limits", hang)
    assert proxy.call("GET", "/v2.1/limits", None, MEMBER).status == 504


def test_with_no_cloud_before_a_nova_behind_tls(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with contextlib.ExitStack() as running:
        nova = running.enter_context(running_stand_in(tls))
        with serve(
            "--upstream", nova.url, env={"SSL_CERT_FILE": str(tmp_path / "ca.pem")}
        ) as proxy:
            nova.on("/", reply(json={"links": [{"href": f"{nova.url}/v2.1/"}]}))
            for scheme in ("http", "https"):  # as a load balancer before the proxy would say
                (link,) = proxy.call("GET", "/", None, {"X-Forwarded-Proto": scheme}).json["links"]
                assert link["href"] == f"{scheme}://127.0.0.1:{proxy.port}/v2.1/"
            assert nova.seen[0].headers["host"] == nova.url.removeprefix("https://")

            nova.faults.clear()
            nova.tokens["demo-admin"] = nova.tokens["admin"]  # of the sample inventory
            flavor = {"name": "new", "ram": 1, "vcpus": 1, "local_disks": False}
            proxy.call("POST", "/v2.1/flavors", {"flavor": flavor}, {"X-Auth-Token": "demo-admin"})
            assert nova.things["flavors"][-1]["extra_specs"] == MARK

            running.close()
            answer = proxy.call("DELETE", f"/v2.1/servers/{SERVER}")
            assert (answer.fault["code"], answer.headers["Retry-After"]) == (503, "1")


@pytest.mark.parametrize("url", ["nova:8774", "http://user:hunter2@nova", "http://nova/?a=b"])
def test_a_bad_upstream_is_a_clear_error(url):
    with pytest.raises(UserError, match="--upstream must be Nova's http or https URL") as raised:
        Proxy(url, None)
    assert "hunter2" not in str(raised.value)
