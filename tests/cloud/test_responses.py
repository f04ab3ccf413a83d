"""From a real server to the decisions about it."""

import contextlib

import pytest

from tests.cloud.rig.admission import serving
from tests.cloud.rig.gateways import SECRET, running_gateway
from tests.cloud.rig.seed import seed_id
from tests.support.logs import report


@pytest.mark.parametrize("front", ["proxy", "paste-filter"])
def test_novas_answers_join_the_decisions(cloud, cli, tmp_path, front):
    (tmp_path / "secret").write_text(SECRET)
    flags = ["--log", tmp_path / "log", "--secret-file", tmp_path / "secret"]
    flags += ["--upstream", cloud.nova_url] if front == "proxy" else ["--trust-identity"]
    with contextlib.ExitStack() as stack:
        webhook = stack.enter_context(serving(cloud, *flags))
        url = webhook.url
        if front != "proxy":
            url = stack.enter_context(running_gateway(front, cloud, [webhook.port] * 2, tmp_path))

        def post(path, body):
            return cloud.call("member", "POST", f"/v2.1{path}", via=url, json=body)

        server = {"name": "a", "flavorRef": "10", "imageRef": seed_id("a", 1), "networks": "none"}
        assert post("/servers", {"server": server | {"key_name": "none"}}).status == 400
        made = post("/servers", {"server": server}).json["server"]["id"]
        cloud.settle()
        assert post(f"/servers/{made}/action", {"unpause": None}).status == 409

    found = report(cli, "replay", tmp_path / "log", "--server", made)["requests"]
    assert [(each["operation"], each["nova_status"]) for each in found] == [
        ("boot", 202),
        ("unpause", 409),
    ]
    assert (found[0]["user_name"], found[0]["server_id"]) == ("member", made)
    assert cli("verify", tmp_path / "log").exit_code == 0
