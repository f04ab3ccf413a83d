"""What the start of a forwarded path decides, and that nothing in the call can change it."""

import pytest
from aiohttp.test_utils import make_mocked_request

from tests.server.lab import MEMBER, boot, serve_lab
from tests.support.serving import Answer
from webhook.server.routes.forwarding import CALL_ID, FORWARD_ROUTES

SENDER = {**MEMBER, "X-Admission-Secret": "sesame"}
AN_ID = {CALL_ID: "0f2b6c1e-52c7-4b8e-9a53-6f1d7c0e2a94"}
PROOF = {**SENDER, "X-Admission-Proof": "refuse"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It is also Neutron's proxy, though no test lets a call through to the upstream."""
    folder = tmp_path_factory.mktemp("forwarding")
    (folder / "secret").write_text("sesame")
    proxy = ("--upstream", "http://127.0.0.1:0", "--upstream-service", "neutron")
    mounts = ("/net", "nova=/os-compute", "cinder=/block")
    flags = [*proxy, "--secret-file", folder / "secret", *(f"--mount-point={m}" for m in mounts)]
    with serve_lab(folder, *flags) as server:
        yield server


@pytest.mark.parametrize(
    ("target", "reading"),
    [
        ("/v1/nova/forward/os-compute/v2.1/servers", "Nova's boot"),
        ("/v1/nova/forward/v1/servers", "Nova's other"),
        ("/v1/nova/with-id/forward/v3/volumes", "Nova's other"),
        ("/v1/forward/os-compute/v2.1/servers", "Nova's boot"),
        ("/v1/forward/v3/volumes", "Nova's other"),
        ("/v1/forward/v2.0/security-groups", "Nova's other"),
        ("/v1/forward/../cinder/forward/v3/volumes", "Nova's other"),
        ("/v1/cinder/forward/block/v3/volumes", "Cinder's volume-create"),
        ("/v1/cinder/with-id/forward/v2.1/servers", "Cinder's other"),
        ("/v1/neutron/forward/net/v2.0/security-groups", "Neutron's security-group-create"),
        ("/v1/neutron/forward/v2/servers", "Neutron's other"),
        ("/net/v2.0/security-groups", "Neutron's security-group-create"),
        ("/v2.1/servers", "Neutron's other"),
    ],
)
def test_the_route_names_the_service(server, target, reading):
    (fault,) = server.call("POST", target, {}, PROOF | AN_ID).json.values()
    assert f"It was read as {reading}." in fault["message"]


@pytest.mark.parametrize("prefix", ["/v1/cinder/forward/net/v3", "/v1/neutron/forward/block/v2.0"])
@pytest.mark.parametrize("collection", ["volumes", "ports"])
def test_a_write_under_an_unknown_mount_point_is_refused(server, prefix, collection):
    assert server.call("POST", f"{prefix}/{collection}", {}, SENDER).status == 400


def test_a_proof_is_not_asked_of_a_read(server):
    assert server.call("GET", "/v1/cinder/forward/v3/volumes", None, PROOF).status == 200


@pytest.mark.parametrize("route", FORWARD_ROUTES, ids=lambda route: route.path)
def test_only_a_route_that_says_so_takes_an_id(route):
    taken = route.call_id(make_mocked_request("POST", route.path, AN_ID))
    assert taken == (AN_ID[CALL_ID] if "/with-" in route.path else "")


@pytest.mark.parametrize(
    "ids", [[], ["short"], ["%UNIQUE_ID%-never-filled-in"], ["a" * 129], ["a" * 32, "b" * 32]]
)
def test_a_gateway_that_promises_an_id_must_send_one(server, ids):
    headers = [*SENDER.items(), *((CALL_ID, each) for each in ids)]
    answer = server.call("POST", "/v1/nova/with-id/forward/v2.1/servers", boot(), headers)
    assert answer.status == 400
    assert f"must send one {CALL_ID}" in answer.fault["message"]


@pytest.mark.parametrize(
    ("target", "body", "headers", "status"),
    [
        ("/v1/neutron/forward/v2.0/ports", {}, MEMBER, 401),
        ("/v1/neutron/forward", {}, SENDER, 400),
        ("/v1/neutron/with-id/forward/v2.0/ports", {}, SENDER, 400),
        ("/v1/neutron/forward/v2.0/ports", b" " * 300_000, SENDER, 413),
        ("/v1/neutron/forward/v2.0/ports", {}, SENDER | {"X_Auth_Token": "x"}, 400),
    ],
    ids=["sender", "no-path", "no-id", "too-large", "lookalike"],
)
def test_a_refusal_before_any_rule_has_the_services_shape(server, target, body, headers, status):
    answer = server.call("POST", target, body, headers)
    assert (answer.status, list(answer.json)) == (status, ["NeutronError"])


def test_a_proxy_refuses_what_is_not_http_in_its_services_shape(server):
    with server.connect() as link:
        link.sendall(b"POST /v2.0/ports HTTP/1.1\r\nno colon\r\n\r\n")
        assert "not valid HTTP" in Answer.read(link).json["NeutronError"]["message"]


@pytest.mark.parametrize(
    ("target", "repeated"),
    [("cinder/forward/v3/volumes", ["volume 3.42"]), ("neutron/forward/v2.0/networks", None)],
)
def test_novas_microversions_do_not_concern_the_others(server, target, repeated):
    version = {"OpenStack-API-Version": "volume 3.42, compute 9.9"}
    assert server.call("POST", f"/v1/{target}", {}, SENDER | version).status == 200
    refusal = server.call("POST", f"/v1/{target}", {}, PROOF | version)
    assert refusal.headers.get_all("OpenStack-API-Version") == repeated
    assert "X-OpenStack-Nova-API-Version" not in refusal.headers
