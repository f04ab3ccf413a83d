"""Cinder and Neutron behind each gateway, the paste filter and the proxy."""

import contextlib
from typing import NamedTuple

import pytest

from tests.cloud.deploying import prove, proven
from tests.cloud.rig.admission import serving
from tests.cloud.rig.gateways import SECRET, guarding_all
from tests.cloud.rig.seed import seed_id
from tests.cloud.rig.tap import Tap
from tests.support.serving import wait_for

GATEWAYS = ["nginx", "haproxy", "traefik", "caddy", "envoy-model"]
POLICY = """
apiVersion: nova-admission/v2
kind: Policy
name: lab
rules:
  - {id: volumes, resource: volume, require: volume.name != 'no', message: Not that volume.}
  - id: groups
    resource: security-group
    require: security_group.name != 'no'
    message: Not that group.
"""


class Api(NamedTuple):
    kind: str
    path: str
    key: str
    fields: dict
    command: str
    reason: str
    fault_keys: tuple  # of a 400, a 413 and a 503

    def create(self, cloud, name, **more):
        body = {self.key: {"name": name, **self.fields, **more}}
        return cloud.call_service("member", self.kind, "POST", self.path, json=body)


APIS = {
    "cinder": Api(
        "block-storage", "/v3/volumes", "volume", {"size": 1}, "volume create --size 1",
        "Not that volume.", ("badRequest", "overLimit", "serviceUnavailable"),
    ),
    "neutron": Api(
        "network", "/v2.0/security-groups", "security_group", {}, "security group create",
        "Not that group.", ("NeutronError",) * 3,
    ),
}  # fmt: skip


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fronts")
    (folder / "secret").write_text(SECRET)
    (folder / "lab.yaml").write_text(POLICY)
    return "--policies", folder / "lab.yaml", "--secret-file", folder / "secret"


@pytest.fixture(scope="module")
def tap(shared_cloud, flags):
    with serving(shared_cloud, *flags, "--trust-identity") as webhook, Tap(webhook.port) as tap:
        yield tap


@pytest.fixture(scope="module")
def urls(request, shared_cloud, flags, tap, tmp_path_factory):
    """By service, where clients reach it through this front."""
    with contextlib.ExitStack() as stack:
        if request.param != "proxy":
            folder = tmp_path_factory.mktemp(request.param)
            yield stack.enter_context(
                guarding_all(request.param, shared_cloud, [tap.port] * 2, folder)
            )
            return
        proxies = {}
        for name, api in APIS.items():
            upstream = ("--upstream", shared_cloud.backend_urls[api.kind])
            proxy = serving(shared_cloud, *flags, *upstream, "--upstream-service", name)
            proxies[name] = stack.enter_context(proxy).url
        yield proxies


@pytest.fixture
def guarded(cloud, urls):
    """The cloud, with the front at the catalog's addresses for Cinder and Neutron."""
    for name, api in APIS.items():
        cloud.put_in_front(api.kind, urls[name])
    return cloud


@pytest.mark.parametrize("urls", [*GATEWAYS, "paste-filter", "proxy"], indirect=True)
@pytest.mark.parametrize("api", APIS.values(), ids=APIS)
def test_the_real_client_makes_what_is_allowed_and_prints_why_the_rest_is_not(guarded, api):
    made = guarded.openstack("member", *api.command.split(), "yes")
    assert made.returncode == 0, made.stderr
    refused = guarded.openstack("member", *api.command.split(), "no")
    assert f"{api.reason} Request ID: req-" in refused.stderr
    assert list(api.create(guarded, "no").json) == [api.fault_keys[0]]
    listed = guarded.call_service("member", api.kind, "GET", api.path).json[f"{api.key}s"]
    assert {"yes", "no"} & {each["name"] for each in listed} == {"yes"}


@pytest.mark.parametrize("urls", ["nginx", "haproxy", "caddy", "paste-filter"], indirect=True)
def test_a_fronts_own_faults_have_the_services_shape(guarded, tap):
    for api in APIS.values():
        too_large = api.create(guarded, "yes", description="x" * 300_000)
        # Cinder's own limit comes before the filter, and answers in plain text.
        if b"Request is too large" not in too_large.body:
            assert (too_large.status, list(too_large.json)) == (413, [api.fault_keys[1]])
    with tap.down():
        outages = [api.create(guarded, "yes") for api in APIS.values()]
    for api, outage in zip(APIS.values(), outages, strict=True):
        assert (outage.status, outage.headers["Retry-After"]) == (503, "1")
        assert "admission service is not available" in outage.json[api.fault_keys[2]]["message"]
    for api in APIS.values():
        wait_for(lambda api=api: api.create(guarded, "no").status == 400, "recovery")


@pytest.mark.parametrize("urls", GATEWAYS, indirect=True)
def test_no_path_or_header_has_a_call_judged_for_another_service(cloud, urls):
    headers = {"X-Admission-Proof": "refuse", "Host": "127.0.0.1:8776", "X-Forwarded-Port": "8776"}
    for name, url in urls.items():
        for path in ("/v2.1/servers", "/v3/volumes", "/v2.0/ports", "/v1/servers"):
            answer = cloud.call("member", "POST", path, via=url, headers=headers, json={})
            assert f"It was read as {name.title()}'s " in answer.body.decode()


@pytest.mark.parametrize("urls", ["proxy"], indirect=True)
def test_the_proxy_changes_only_the_links_of_an_answer(cloud, urls):
    version = {"OpenStack-API-Version": "volume 3.50, admission 9"}
    pages = {"cinder": f"/v3/volumes/{seed_id('b', 2)}", "neutron": "/v2.0/networks?limit=1"}
    for name, target in [*pages.items(), ("cinder", "/"), ("neutron", "/")]:
        kind, backend = APIS[name].kind, cloud.backend_urls[APIS[name].kind]
        real, ours = (
            cloud.call_service("admin", kind, "GET", target, via=via, headers=version)
            for via in (backend, urls[name])
        )
        assert backend.encode() in real.body
        assert ours.body == real.body.replace(backend.encode(), urls[name].encode())
        assert ours.headers["OpenStack-API-Version"] == real.headers["OpenStack-API-Version"]


@pytest.mark.parametrize("urls", ["nginx", "paste-filter"], indirect=True)
def test_the_proof_passes_only_for_the_service_that_is_guarded(cloud, urls):
    for name in APIS:
        cloud.put_in_front(APIS[name].kind, urls[name])
        proof = prove(cloud, "--prove=cinder", "--prove=neutron")
        assert proven(proof.stdout)
        assert ("not in front of Neutron" in proof.stdout) == (name == "cinder")
        assert proof.returncode == (name == "cinder")


def test_the_proof_notices_a_proxy_that_was_not_told_its_service(cloud, serve):
    proof = prove(cloud, "--prove=neutron", serve("--upstream", cloud.backend_urls["network"]))
    assert "did not read the call as Neutron's" in proof.stdout
