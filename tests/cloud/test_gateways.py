"""One suite for each file in examples/gateways: a real gateway, the real webhook, real Nova."""

import gzip
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.cloud.door import Door, replica_that_hangs_up
from tests.cloud.rig.accounts import PROJECT, PROJECTS
from tests.cloud.rig.admission import serving
from tests.cloud.rig.gateways import SECRET, running_gateway
from tests.cloud.rig.seed import seed_id
from tests.cloud.rig.tap import Tap
from tests.cloud.rig.wire import send
from webhook.server.limits import MAX_HEAD_BYTES

PROGRAMS = ["nginx", "haproxy", "traefik", "caddy"]
PROXIES = [*PROGRAMS, "envoy-model"]
DOORS = [*PROXIES, "paste-filter"]
REQUEST_ID = "X-OpenStack-Request-ID"
CALL_ID = "x-admission-call-id"
NOVA_LIMIT = 114688
GATEWAY_LIMIT = 131072
FORGED_IDENTITY = {
    "X-Roles": "admin",
    "X-User-Id": "somebody-else",
    "X-User-Name": "somebody-else",
    "X-Project-Id": PROJECTS["other"],
    "X-Project-Name": "other",
    "X-Project-Domain-Id": "forged",
    "X-Domain-Id": "forged",
    "OpenStack-System-Scope": "all",
}
POLICY = """
apiVersion: nova-admission/v2
kind: Policy
name: lab
rules:
  - id: old-name
    mode: warn
    operations: [boot]
    require: boot.name != 'old'
    message: The name "old" is on its way out, 100%.
  - id: no-notes
    operations: [boot]
    each: {key: boot.metadata}
    require: "!key.startsWith('note')"
    message: "${boot.metadata[key]} ${boot.metadata[key]} ${boot.metadata[key]}"
"""

every_door = pytest.mark.parametrize("door", DOORS, indirect=True)
every_proxy = pytest.mark.parametrize("door", PROXIES, indirect=True)


def boot(flavor="10", name="web", **more):
    """An image on a local disk: flavor 10 allows that, and flavor 50 does not."""
    server = {"name": name, "flavorRef": flavor, "imageRef": seed_id("a", 1), **more}
    return json.dumps({"server": {"networks": "none", **server}}).encode()


def chunks(body, size):
    return [body[start : start + size] for start in range(0, len(body), size)]


@pytest.fixture(scope="module")
def webhook(shared_cloud, tmp_path_factory):
    """At its most trusting: it believes the identity headers of whoever has the secret."""
    folder = tmp_path_factory.mktemp("webhook")
    (folder / "secret").write_text(SECRET)
    (folder / "lab.yaml").write_text(POLICY)
    policies = ("--policies", "builtin", "--policies", folder / "lab.yaml")
    trust = ("--secret-file", folder / "secret", "--trust-identity")
    with serving(shared_cloud, *policies, *trust) as server:
        yield server


@pytest.fixture(scope="module")
def door(request, shared_cloud, webhook, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    with (
        Tap(webhook.port) as first,
        Tap(webhook.port) as second,
        running_gateway(request.param, shared_cloud, [first.port, second.port], folder) as url,
    ):
        yield Door(request.param, url, folder, [first, second], shared_cloud)


@pytest.fixture(autouse=True)
def _seeded(cloud):
    """Every test starts from the seed."""


@every_door
def test_an_allowed_boot_reaches_nova_as_it_was_judged(door):
    # Text that a gateway might take for a placeholder of its own.
    body = boot(name="wéb {env.ADMISSION_SECRET} $host %[src] {{.}} \\{x\\}") + b" \r\n"
    answer = door.call("member", "POST", "/v2.1/servers?a=%2F+b&c={env.HOME}", body=body)
    assert answer.status == 202
    assert answer.headers["Location"].startswith(f"{door.url}/v2.1/servers/")
    assert "X-Accel-Redirect" not in answer.headers
    assert door.judged[0].body == body
    door.assert_nova_got_what_was_judged()
    assert [server["name"] for server in door.new_servers()] == [json.loads(body)["server"]["name"]]


@every_proxy
@pytest.mark.parametrize(
    ("method", "target", "body", "status"),
    [
        ("GET", "/", None, 200),
        ("GET", "/v2.1/flavors/detail?minRam=4096", None, 200),
        ("HEAD", "/v2.1/servers", None, 404),
        ("DELETE", f"/v2.1/servers/{seed_id('d', 1)}", None, 204),
        ("PUT", f"/v2.1/servers/{seed_id('d', 1)}", b'{"server": {"name": "x"}}', 200),
        ("PATCH", "/v2.1/os-keypairs/x", b"\xff\x00\xfe binary", 404),
        ("GET", f"/v2.1/servers/{seed_id('d', 1)}/tags/a%2Fb%20c%25", None, 404),
    ],
)
def test_other_calls_are_judged_and_passed_on(door, method, target, body, status):
    assert door.call("member", method, target, body=body).status == status
    door.assert_nova_got_what_was_judged()
    assert door.passed[0][:2] == (method, target)
    assert door.passed[0].body == (body or b"")


@every_door
@pytest.mark.parametrize(
    ("target", "body", "status", "words"),
    [
        ("/v2.1/servers", boot("50"), 400, "marked.diskless has no local disks"),
        ("/v2.1/flavors", b'{"flavor": {"name": "x", "ram": 1, "vcpus": 1}}', 403, "flavormanage"),
        (f"/v2.1/servers/{seed_id('d', 9)}/action", b'{"resize": {"flavorRef": "50"}}', 404, ""),
        ("/v2.1/servers", boot(metadata={f"note{n}": "é" * 250 for n in range(20)}), 400, "éé"),
    ],
    ids=["400", "403", "404", "long"],
)
def test_a_denial_reaches_the_client_intact(door, target, body, status, words):
    answer = door.call("member", "POST", target, body=body)
    assert answer.status == status
    assert words in answer.fault["message"]
    assert door.webhook_said.endswith(b"\r\n\r\n" + answer.body)
    assert answer.headers["Content-Type"] == "application/json"
    assert answer.headers[REQUEST_ID].encode() in door.webhook_said
    assert door.passed == door.new_servers() == []


@every_door
@pytest.mark.parametrize("chunk", [None, 50_000, 7], ids=["whole", "chunks", "tiny-chunks"])
def test_a_body_as_large_as_nova_takes_is_judged_to_its_end(door, chunk):
    def post(flavor):
        body = boot(flavor).rjust(NOVA_LIMIT)
        answer = door.call(
            "member", "POST", "/v2.1/servers", body=chunks(body, chunk) if chunk else body
        )
        assert door.judged[0].body == body
        return answer

    assert "has no local disks" in post("50").fault["message"]
    assert post("10").status == 202
    door.assert_nova_got_what_was_judged()
    assert [server["flavor_id"] for server in door.new_servers()] == ["10"]


@every_door
@pytest.mark.parametrize("size", [GATEWAY_LIMIT + 1, 400_000])
@pytest.mark.parametrize("chunk", [None, 30_000], ids=["whole", "chunks"])
def test_a_body_over_the_limit_is_refused_and_never_cut(door, size, chunk):
    body = boot().ljust(size)  # any long part of it would be allowed
    answer = door.call(
        "member", "POST", "/v2.1/servers", body=chunks(body, chunk) if chunk else body
    )
    assert answer.status == 413
    assert door.judged == door.passed == door.new_servers() == []


@every_door
def test_a_body_announced_as_curl_does_is_judged(door):
    headers = {"Expect": "100-continue"}
    assert door.call("member", "POST", "/v2.1/servers", headers=headers, body=boot()).status == 202
    door.assert_nova_got_what_was_judged()


@every_door
def test_huge_headers_do_not_crowd_out_the_body(door):
    # HAProxy's one buffer holds headers and body, and 16 overfill it. The others get as many as
    # the webhook accepts: beyond that it hangs up, and the tap sees half a request.
    count = 16 if door.name == "haproxy" else MAX_HEAD_BYTES // 7000 - 1
    headers = {f"X-Padding-{number}": "x" * 7000 for number in range(count)}
    body = boot().ljust(NOVA_LIMIT)
    door.call("member", "POST", "/v2.1/servers", headers=headers, body=chunks(body, 30_000))
    assert all(request.body == body for request in door.judged + door.passed)


@every_door
def test_a_compressed_body_is_not_inflated_on_the_way(door):
    body = gzip.compress(boot())
    headers = {"Content-Encoding": "gzip"}
    assert door.call("member", "POST", "/v2.1/servers", headers=headers, body=body).status == 400
    assert door.judged[0].body == body


@every_door
def test_a_client_cannot_name_its_own_identity(door):
    flavor = {"flavor": {"name": "x", "ram": 512, "vcpus": 1, "disk": 1}}
    answer = door.call("member", "POST", "/v2.1/flavors", headers=FORGED_IDENTITY, json=flavor)
    assert answer.status == 403
    assert "flavormanage" in answer.fault["message"]  # our words, not Nova's
    for name, forged in FORGED_IDENTITY.items():
        assert door.judged[0].headers.get(name.lower()) != forged
    assert door.call("admin", "POST", "/v2.1/flavors", json=flavor).status == 200


@every_door
@pytest.mark.parametrize(
    "headers",
    [
        {"X-Forwarded-Uri": "/v2.1/limits", "X-Forwarded-Method": "GET"},
        {"X-Forwarded-Prefix": "/v2.1/limits?", "X-Original-URI": "/v2.1/limits"},
        {"Connection": "X-Forwarded-Uri, X-Forwarded-Method, X-Admission-Secret"},
        {"X-Admission-Secret": "guess", "X-Accel-Redirect": "@nova"},
        {"X-HTTP-Method-Override": "GET", "x-envoy-auth-partial-body": "false"},
    ],
    ids=lambda headers: next(iter(headers)),
)
def test_a_client_cannot_have_another_call_judged(door, headers):
    answer = door.call("member", "POST", "/v2.1/servers", headers=headers, body=boot("50"))
    assert "has no local disks" in answer.fault["message"]
    assert door.passed == door.new_servers() == []


@every_proxy
@pytest.mark.parametrize(
    "extra",
    [
        [("Connection", "OpenStack-API-Version, Content-Type")],
        [("OpenStack-API-Version", "compute 2.90")],
        [("Content-Type", "text/plain"), ("Content-Type", "application/json")],
    ],
    ids=["hop-by-hop", "two-versions", "two-types"],
)
def test_the_webhook_and_nova_see_the_same_headers(door, extra):
    door.call("member", "POST", "/v2.1/servers", headers=extra, body=boot())
    if door.passed:
        door.assert_nova_got_what_was_judged()
    else:
        assert door.new_servers() == []


@every_proxy
def test_a_header_that_only_nova_would_take_for_the_token_never_reaches_it(door, cloud):
    headers = {"X_Auth_Token": cloud.token("admin")}
    door.call("member", "POST", "/v2.1/servers", headers=headers, body=boot())
    assert not any("x_auth_token" in request.headers for request in door.passed)


@every_door
def test_a_whole_url_as_the_target_is_judged_by_its_path(door):
    assert door.call("admin", "POST", f"{door.url}/v2.1/servers", body=boot("50")).status >= 400
    assert door.passed == door.new_servers() == []


# Nova boots for each of these, and so must every gateway.
SPELLINGS = [
    ("POST", "/v2/servers", {}),
    ("POST", f"/v2.1/{PROJECT}/servers", {}),
    ("POST", "/v2.1//servers", {}),
    ("POST", "//v2.1/servers", {}),
    ("POST", "/v2.1%2Fservers", {}),
    ("POST", "/v2%2e1/%73ervers", {}),
    ("POST", "/v2.1/servers%0A", {}),
    ("POST", "/v2.1/servers?x=%zz;y", {}),
    ("POST", "/servers", {"Content-Type": "application/json;version=2.1/x"}),
    ("PUT", "/v2.1/servers?_method=POST", {}),
    ("PUT", "/v2.1/servers?_method=GET&_method=post", {}),
]
# These may not boot as they are, but a gateway may tidy one into a call that does.
NEAR_SPELLINGS = [
    ("PUT", "/v2.1/servers?x=1;_method=POST", {}),
    ("POST", "/v2.1/servers?x=1;_method=GET", {}),
    ("GET", "/v2.1/servers?_method=POST", {}),
    ("POST", "/v2.1/limits/../servers", {}),
    ("POST", "/v2.1/limits/%2e%2e/servers", {}),
    ("POST", "/v2.1/./servers", {}),
    ("POST", "/v2.1/servers#/x", {}),
    ("POST", "/v2.1/%2573ervers", {}),
    ("POST", "/../review", {}),
]


@every_door
def test_no_spelling_of_a_denied_boot_gets_through(door):
    for method, target, headers in SPELLINGS + NEAR_SPELLINGS:
        body = boot("50", name=target).replace(b'"networks": "none", ', b"")
        door.call("admin", method, target, version=None, headers=headers, body=body)
        if door.passed:
            door.assert_nova_got_what_was_judged()
    assert door.new_servers() == []


@every_door
def test_the_spellings_that_nova_takes_still_boot(door):
    body = boot().replace(b'"networks": "none", ', b"")
    for method, target, headers in SPELLINGS:
        answer = door.call("admin", method, target, version=None, headers=headers, body=body)
        assert answer.status == 202, target
        door.assert_nova_got_what_was_judged()


@every_door
@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_a_read_that_deletes_is_judged_as_a_delete(door, method):
    assert door.call("member", method, "/v2.1/flavors/12?_method=DELETE").status == 403
    assert door.webhook_said.startswith(b"HTTP/1.1 403")
    assert door.passed == []


@every_door
@pytest.mark.parametrize("lost", [0, 1])
def test_it_survives_the_loss_of_either_webhook(door, lost):
    def post(flavor):
        body = boot(flavor).rjust(NOVA_LIMIT)  # a second try must send all of it again
        return door.call("member", "POST", "/v2.1/servers", body=body).status

    with door.outage("down", lost):
        assert [post(flavor) for flavor in ("10", "50", "50", "10")] == [202, 400, 400, 202]
    assert len(door.new_servers()) == 2
    # Health checks run each second. Until one sees this webhook again, the other must not be lost.
    time.sleep(2)


@pytest.mark.parametrize("gateway", DOORS)
def test_a_call_that_a_stopping_replica_drops_goes_to_the_other(gateway, cloud, webhook, tmp_path):
    with (
        replica_that_hangs_up() as (port, dropped),
        Tap(webhook.port) as tap,
        running_gateway(gateway, cloud, [port, tap.port], tmp_path) as url,
    ):
        bodies = [boot(flavor).rjust(NOVA_LIMIT) for flavor in ("10", "50", "50", "10")]
        post = partial(cloud.call, "member", "POST", "/v2.1/servers", via=url)
        answers = [post(headers={CALL_ID: "the-clients-own-choice"}, body=b) for b in bodies]
        asked = [request for request in tap.take_requests() if request.body in bodies]
    assert any(len(request.body) >= NOVA_LIMIT for request in dropped)
    assert [answer.status for answer in answers] == [202, 400, 400, 202]
    if gateway != "traefik":  # which cannot make an id
        ids = [request.headers[CALL_ID] for request in asked]
        assert len(set(ids)) == len(bodies)
        assert {request.headers[CALL_ID] for request in dropped if request.body} <= set(ids)


@every_door
@pytest.mark.parametrize("outage", ["down", "hanging"])
def test_without_the_webhook_a_boot_is_refused_and_then_all_recovers(door, outage):
    with door.outage(outage, 0, 1):
        answer = door.call("member", "POST", "/v2.1/servers", body=boot())
        assert door.passed == door.new_servers() == []
    if door.name == "traefik":  # it has no setting for this answer
        assert answer.status in (500, 502, 503)
    else:
        assert answer.status == 503
    if door.name not in ("traefik", "envoy-model"):
        assert "admission service is not available" in answer.fault["message"]
        assert answer.headers["Retry-After"] == "1"
    assert door.call("member", "POST", "/v2.1/servers", body=boot()).status == 202


@pytest.mark.parametrize("door", PROGRAMS, indirect=True)
def test_an_outage_puts_no_secret_in_the_gateways_log(door, cloud):
    with door.outage("down", 0, 1):
        door.call("member", "POST", "/v2.1/servers", body=boot())
    log = (door.folder / "gateway.log").read_text()
    assert SECRET not in log
    assert cloud.token("member") not in log


@pytest.mark.parametrize("gateway", PROGRAMS)
def test_the_webhook_is_not_blamed_when_nova_is_down(gateway, cloud, webhook, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with running_gateway(
            gateway, cloud, [webhook.port] * 2, tmp_path, closed.getsockname()[1]
        ) as url:
            answer = cloud.call("member", "POST", "/v2.1/servers", via=url, body=boot())
    assert answer.status in (502, 503)
    assert b"admission" not in answer.body
    assert cloud.token("member") not in (tmp_path / "gateway.log").read_text()


@every_proxy
def test_the_secret_goes_to_the_webhook_alone(door):
    answer = door.call("member", "POST", "/v2.1/servers", body=boot())
    assert door.judged[0].headers["x-admission-secret"] == SECRET
    assert SECRET not in str(door.passed[0]) + str(answer.headers)


@every_proxy
def test_nova_gets_the_decisions_id(door, webhook):
    own = {REQUEST_ID: "req-00000000-0000-4000-8000-000000000000"}
    door.call("member", "POST", "/v2.1/servers", headers=own, body=boot())
    assert door.passed[0].headers[REQUEST_ID.lower()] == webhook.decisions()[-1]["id"]


@pytest.mark.parametrize("door", [name for name in DOORS if name != "traefik"], indirect=True)
def test_a_warning_reaches_the_client(door):
    warned = door.call("member", "POST", "/v2.1/servers", body=boot(name="old"))
    assert warned.status == 202
    expected = 'lab/old-name: The name "old" is on its way out, 100%25.'
    assert warned.headers.get_all("X-Admission-Warning") == [expected]
    quiet = door.call("member", "POST", "/v2.1/servers", body=boot())
    assert "X-Admission-Warning" not in quiet.headers


@every_door
def test_a_bad_token_is_a_401(door):
    headers = {"X-Auth-Token": "no-such-token"}
    assert send(door.url, "POST", "/v2.1/servers", headers=headers, body=boot()).status == 401


@every_door
def test_simultaneous_calls_each_get_their_own_verdict(door, cloud):
    def post(flavor):
        return cloud.call("member", "POST", "/v2.1/servers", via=door.url, body=boot(flavor)).status

    cloud.token("member")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(post, ["50", "50", "10", "50"] * 4)) == [400, 400, 202, 400] * 4
    assert [server["flavor_id"] for server in door.new_servers()] == ["10"] * 4
