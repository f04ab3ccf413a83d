"""Our faults beside real Nova's, through the proxy and each file in examples/gateways."""

import ast
import contextlib
import re

import pytest

from tests.cloud.rig.admission import serving
from tests.cloud.rig.gateways import SECRET, running_gateway
from tests.cloud.rig.processes import CACHE
from tests.cloud.rig.seed import seed_id
from tests.cloud.rig.tap import Tap
from tests.cloud.rig.wire import send
from tests.support.serving import wait_for
from webhook.calls import read
from webhook.model import READ, Call
from webhook.model.gap import RequestRefused

WITH_OWN_FAULTS = ["nginx", "haproxy", "caddy", "paste-filter"]
FRONTS = [*WITH_OWN_FAULTS, "traefik", "envoy-model", "proxy"]
NO_HOST_POWER = """
apiVersion: nova-admission/v2
kind: Policy
name: lab
rules:
  - id: no-host-power
    operations: [host-manage]
    require: "!request.path.startsWith('/os-hosts')"
    message: Hosts are powered elsewhere.
"""


def boot(flavor):
    return {"server": {"name": "web", "flavorRef": flavor, "imageRef": seed_id("a", 1)}}


@pytest.fixture(scope="module")
def webhook(shared_cloud, tmp_path_factory):
    folder = tmp_path_factory.mktemp("webhook")
    (folder / "secret").write_text(SECRET)
    (folder / "lab.yaml").write_text(NO_HOST_POWER)
    flags = ["--policies", "builtin", "--policies", folder / "lab.yaml"]
    flags += ["--secret-file", folder / "secret", "--accel-redirect", "@nova"]
    with serving(shared_cloud, *flags, "--upstream", shared_cloud.nova_url) as server:
        yield server


@pytest.fixture(scope="module")
def tap(webhook):
    with Tap(webhook.port) as tap:
        yield tap


@pytest.fixture(scope="module")
def front(request, shared_cloud, webhook, tap, tmp_path_factory):
    """The URL at which clients reach Nova."""
    folder = tmp_path_factory.mktemp(request.param)
    gateway = running_gateway(request.param, shared_cloud, [tap.port] * 2, folder)
    with contextlib.nullcontext(webhook.url) if request.param == "proxy" else gateway as url:
        yield url


def assert_has_one_id(answer):
    (request_id,) = answer.headers.get_all("X-OpenStack-Request-ID")
    assert re.fullmatch(r"req-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", request_id)
    assert answer.headers.get_all("X-Compute-Request-Id") == [request_id]
    assert answer.fault["message"].endswith(f" Request ID: {request_id}")


def as_a_client_sees(answer):
    names = ("OpenStack-API-Version", "X-OpenStack-Nova-API-Version", "Vary")
    headers = [set(re.split(", ?", ",".join(answer.headers.get_all(name, [])))) for name in names]
    return answer.status, list(answer.json), headers


@pytest.mark.parametrize("front", FRONTS, indirect=True)
@pytest.mark.parametrize(
    ("path", "version"),
    [("/v2/servers", "2.20")]
    + [("/v2.1/servers", v) for v in (None, "2.20", "2.105", "2.0", "3.1", "2.01", "banana")],
)
def test_a_denial_looks_like_novas_own_refusal(cloud, front, path, version):
    novas = cloud.call("member", "POST", path, version=version, json=boot("no-such-flavor"))
    ours = cloud.call("member", "POST", path, version=version, json=boot("50"), via=front)
    assert ours.fault["violations"]
    assert as_a_client_sees(ours) == as_a_client_sees(novas)
    assert_has_one_id(ours)


@pytest.mark.parametrize("front", FRONTS, indirect=True)
def test_a_401_names_keystone(cloud, front):
    def keystone(url):
        answer = send(
            url, "POST", "/v2.1/servers", headers={"X-Auth-Token": "bad"}, json=boot("10")
        )
        assert answer.status == 401
        return re.fullmatch(r'Keystone uri="(.+?)(/v3)?/?"', answer.headers["WWW-Authenticate"])[1]

    assert keystone(front) == keystone(cloud.nova_url)


@pytest.mark.parametrize("front", FRONTS, indirect=True)
def test_a_get_that_powers_a_host_is_judged(cloud, front):
    for action in ("reboot", "shutdown", "startup"):
        answer = cloud.call("admin", "GET", f"/v2/os-hosts/compute1/{action}", via=front)
        assert "powered elsewhere" in answer.fault["message"]
    assert cloud.call("admin", "GET", "/v2/os-hosts", via=front).status == 200


@pytest.mark.parametrize("front", WITH_OWN_FAULTS, indirect=True)
def test_the_fault_for_an_outage_has_an_id(cloud, front, tap):
    with tap.down():
        answer = cloud.call("member", "POST", "/v2.1/servers", json=boot("10"), via=front)
    assert answer.status == 503
    assert_has_one_id(answer)
    wait_for(lambda: cloud.call("member", "PUT", "/v2.1/x", via=front).status < 500, "recovery")


@pytest.mark.parametrize("front", ["nginx", "haproxy", "caddy", "proxy"], indirect=True)
def test_the_fault_for_a_large_body_has_an_id(cloud, front):
    answer = cloud.call("member", "POST", "/v2.1/servers", body=b" " * 300_000, via=front)
    assert answer.status == 413
    assert_has_one_id(answer)


def nova_routes():
    """Each method and path of the installed Nova's route table, with `x` for an id."""
    (source,) = CACHE.glob("real-nova/lib/*/site-packages/nova/api/openstack/compute/routes.py")
    for node in ast.walk(ast.parse(source.read_text())):
        match node:
            case ast.Tuple(elts=[ast.Constant(value=str(path)), ast.Dict(keys=methods)]):
                path = re.sub(r"\{\w+\}", "x", path)
                yield from ((method.value, path) for method in methods)


def test_every_write_in_novas_route_table_is_known_and_no_other_collection_is():
    def is_known(method, path):
        request = read(Call(method, f"/v2.1{path}", {}, {"addTenantAccess": {}}))
        assert request.operation != READ
        return not isinstance(request.fault, RequestRefused)

    writes = [(method, path) for method, path in nova_routes() if method != "GET"]
    assert len(writes) > 90
    assert [write for write in writes if not is_known(*write)] == []
    renamed = [(method, path.replace("/os-", "/os-x")) for method, path in writes if "/os-" in path]
    assert [write for write in renamed if is_known(*write)] == []
