"""Reservations behind each gateway, the paste filter and the proxy, with two replicas."""

import contextlib
import uuid
from functools import partial

import pytest

from tests.cloud.deploying import ROOT
from tests.cloud.door import replica_that_hangs_up
from tests.cloud.rig.admission import serving
from tests.cloud.rig.gateways import EXAMPLES, SECRET, running_gateway
from tests.cloud.rig.seed import SERVERS, seed_id
from tests.cloud.rig.wire import send

WITH_AN_ID = ["nginx", "haproxy", "caddy", "envoy-model", "paste-filter"]
EARLIER_EXAMPLES = ROOT / "tests/data/release-0.3.0/gateways"
POLICY = """
apiVersion: nova-admission/v2
kind: Policy
name: names
rules:
  - {id: unique, resource: server, require: "!server.name_taken", message: That name is taken.}
"""


@pytest.fixture(scope="module")
def replicas(shared_cloud, tmp_path_factory):
    """They share the default store. Each is Nova's proxy too."""
    folder = tmp_path_factory.mktemp("replicas")
    (folder / "secret").write_text(SECRET)
    (folder / "names.yaml").write_text(POLICY)
    flags = ["--policies", folder / "names.yaml", "--secret-file", folder / "secret"]
    flags += ["--trust-identity", "--upstream", shared_cloud.nova_url]
    with contextlib.ExitStack() as stack:
        env = {"TMPDIR": str(folder)}
        yield [stack.enter_context(serving(shared_cloud, *flags, env=env)) for _ in range(2)]


def judged_by(replica, request):
    """The status that this replica gives a request that was meant for another."""
    framing = ("content-length", "transfer-encoding")
    headers = {name: value for name, value in request.headers.items() if name not in framing}
    return send(replica.url, *request[:2], headers=headers, body=request.body).status


def new_boot():
    """A boot with an unused name, since reservations outlive a reset of the cloud."""
    name = uuid.uuid4().hex
    return {"name": name, "flavorRef": "10", "imageRef": seed_id("a", 1), "networks": "none"}


def post(cloud, url, server, target="/v2.1/servers", **headers):
    return cloud.call("member", "POST", target, via=url, json={"server": server}, headers=headers)


def refused_by_nova(server):
    """We allow this boot, and the cloud never shows it, so it stays pending unless released."""
    return server | {"key_name": "no-such-key"}


def assert_is_pending(answer):
    assert answer.status == 409, answer.body
    assert int(answer.headers["Retry-After"]) > 0
    assert [each["rule"] for each in answer.fault["violations"]] == ["pending", "names/unique"]


@pytest.mark.parametrize("gateway", [*WITH_AN_ID, "traefik"])
def test_a_call_that_both_replicas_judge_counts_once_if_it_has_an_id(
    gateway, cloud, replicas, tmp_path
):
    with (
        replica_that_hangs_up(partial(judged_by, replicas[0])) as (port, lost),
        running_gateway(gateway, cloud, [port, replicas[1].port], tmp_path) as url,
    ):
        lost.clear()  # of the reads that waited for the gateway
        for _ in range(8):  # until the gateway has picked the failing replica first
            answer = post(cloud, url, refused_by_nova(new_boot()))
            if lost:
                break
    assert lost[0] == 200
    if gateway in WITH_AN_ID:
        assert "Invalid key_name" in answer.fault["message"]
    else:
        assert_is_pending(answer)


@pytest.mark.parametrize(
    ("gateway", "examples"),
    [*((name, EXAMPLES) for name in [*WITH_AN_ID[:-1], "traefik"]), ("nginx", EARLIER_EXAMPLES)],
    ids=lambda value: getattr(value, "parent", None) and value.parent.name,
)
def test_a_client_cannot_make_two_calls_count_as_one(gateway, examples, cloud, replicas, tmp_path):
    server, chosen = refused_by_nova(new_boot()), uuid.uuid4().hex
    ids = dict.fromkeys(("X-Admission-Call-ID", "X-Request-Id", "X-OpenStack-Request-ID"), chosen)
    ports = [replica.port for replica in replicas]
    with running_gateway(gateway, cloud, ports, tmp_path, examples=examples) as url:
        assert "Invalid key_name" in post(cloud, url, server, **ids).fault["message"]
        assert_is_pending(post(cloud, url, server, **ids))
        for _ in range(2):
            post(cloud, url, new_boot(), "/../nova/with-id/forward/v2.1/servers", **ids)
    assert cloud.truth().keys() == SERVERS.keys()


@pytest.mark.parametrize("front", ["proxy", "paste-filter"])
def test_novas_refusal_frees_the_name_at_once_and_a_conflict_is_passed_on(
    front, cloud, replicas, tmp_path
):
    with contextlib.ExitStack() as stack:
        url, ports = replicas[0].url, [replica.port for replica in replicas]
        if front != "proxy":
            url = stack.enter_context(running_gateway(front, cloud, ports, tmp_path))
        server = new_boot()
        assert "Invalid key_name" in post(cloud, url, refused_by_nova(server)).fault["message"]
        assert post(cloud, url, server).status == 202

        server, secret = new_boot(), {"X-Admission-Secret": SECRET}
        assert post(cloud, replicas[1].url, server, "/v1/boot", **secret).status == 200
        assert_is_pending(post(cloud, url, server))


def test_the_proxy_frees_the_name_of_a_boot_that_it_never_sent(cloud, replicas):
    server, unknown = new_boot(), {"OpenStack-API-Version": "compute 2.67, admission 9"}
    assert post(cloud, replicas[0].url, server, **unknown).status == 406
    assert post(cloud, replicas[1].url, server).status == 202
