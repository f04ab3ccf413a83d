"""Nova under a prefix of its own, at each route and in the proxy's links."""

import pytest
from aiohttp import web

from tests.facts.cloud.stand_in import running_stand_in
from tests.server.lab import MEMBER, boot, envelope, serve_lab
from webhook.model import UserError
from webhook.server.http.mount_point import MountPoint


@pytest.mark.parametrize(
    ("target", "stripped"),
    [
        ("/api/os-compute/v2.1/servers?a=/api", "/v2.1/servers?a=/api"),
        ("//api%2f%2Fos%2Dcomput%65%2Fv2.1/%73ervers", "/v2.1/%73ervers"),
        ("HTTPS://cloud:443/api/os-compute/servers", "/servers"),
        ("/api/os-compute", "/"),
        ("/api/os-compute?_method=POST", "/?_method=POST"),
        ("/v2.1/servers", None),
        ("/api/os-computer/v2.1/servers", None),
        ("/api/OS-COMPUTE/v2.1/servers", None),
        ("/api/os%252Dcompute/v2.1/servers", None),
        ("/x/api/os-compute/v2.1/servers", None),
    ],
)
def test_it_is_stripped_however_it_is_spelt(target, stripped):
    for given in ("/api/os-compute", "api//os-compute/"):
        assert MountPoint(given).strip(target) == (stripped or target)
    assert MountPoint("/").strip(target) == target


@pytest.mark.parametrize(
    "given",
    ["/compute/v2.1", "/v1", "http://cloud/compute", "/a/..", "/a b", "/servers", "/os-hosts"],
)
def test_a_mount_point_that_cannot_work_is_refused(given):
    with pytest.raises(UserError, match="--mount-point"):
        MountPoint(given)


def test_every_route_strips_it_and_the_log_replays_without_it(tmp_path, cli):
    async def links(request):
        hrefs = [f"http://{request.host}{root}/v2.1/servers" for root in ("", "/os-compute")]
        listed = {"links": [{"href": href} for href in hrefs]}
        return web.json_response(listed, headers={"Location": hrefs[0]}, status=202)

    flags = ["--mount-point", "/os-compute", "--log", tmp_path / "log"]
    with running_stand_in() as nova, serve_lab(tmp_path, *flags, "--upstream", nova.url) as server:
        nova.on("POST /v2.1/servers$", links)
        for path in (
            "/os-compute/v2.1/servers",
            "/%6Fs-compute//v2.1/servers",
            "/compute/v2/servers",
        ):
            answers = [
                server.call("POST", path, boot("8"), MEMBER),
                server.call("POST", f"/v1/forward{path}", boot("8"), MEMBER),
                server.call("POST", "/v1/forward", boot("8"), MEMBER | {"X-Forwarded-Uri": path}),
                server.call("POST", "/v1/review", envelope(boot("8"), path=path)),
            ]
            assert all(b"lab/small" in answer.body for answer in answers)
        reboot = server.call("GET", "/v1/forward/os-compute/v2.1/os-hosts/h/reboot", None, MEMBER)
        assert reboot.json["operation"] == "host-manage"
        assert not nova.seen

        answer = server.call("POST", "/os-compute/v2.1/servers", boot("1"), MEMBER)
        ours = f"{server.url}/os-compute/v2.1/servers"
        assert answer.headers["Location"] == ours
        assert answer.json["links"] == [{"href": ours}] * 2
    assert cli("replay", tmp_path / "log", "--fail-on-change").exit_code == 0
