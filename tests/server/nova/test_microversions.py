"""The headers of a fault, and versions that Nova lacks. tests/cloud compares with real Nova."""

import pytest

from tests.facts.cloud.stand_in import reply, running_stand_in
from tests.server.lab import MEMBER, SERVER, boot, envelope, serve_lab

FORWARD = "/v1/forward/v2.1/servers"


def at(version):
    return MEMBER | {"OpenStack-API-Version": f"compute {version}"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def server(folder):
    flags = ["--log", folder / "log", "--www-authenticate-uri", "https://keystone.example/v3"]
    with serve_lab(folder, *flags) as server:
        yield server


@pytest.mark.parametrize(
    ("path", "body", "headers", "version"),
    [
        (FORWARD, boot("8"), MEMBER, "2.1"),
        (FORWARD, b"{", at("latest"), "2.104"),
        ("/v1/boot", boot("8"), MEMBER | {"X-OpenStack-Nova-API-Version": "2.9"}, "2.9"),
        (f"/v1/resize/{SERVER}", {"resize": {"flavorRef": "8"}}, at("2.60"), "2.60"),
        (FORWARD, boot("8"), at("2.999"), "2.999"),
        (FORWARD, boot("8"), at("two"), None),
        ("/v1/forward/v2/servers", boot("8"), at("2.60"), None),
    ],
)
def test_a_fault_repeats_the_microversion(server, path, body, headers, version):
    sent = server.call("POST", path, body, headers).headers
    assert sent["X-OpenStack-Nova-API-Version"] == version
    assert sent["OpenStack-API-Version"] == (version and f"compute {version}")
    names = ["OpenStack-API-Version", "X-OpenStack-Nova-API-Version"]
    assert sent.get_all("Vary") == (version and names)


def test_a_401_names_keystone_and_comes_before_any_word_on_the_version(server):
    answer = server.call("POST", FORWARD, boot("1"), at("3.0") | {"X-Auth-Token": "bad"})
    assert (answer.status, answer.headers["OpenStack-API-Version"]) == (401, None)
    assert answer.headers["WWW-Authenticate"] == 'Keystone uri="https://keystone.example/v3"'


@pytest.mark.parametrize(
    ("version", "if_allowed", "if_denied"),
    [
        ("2.104", 200, 400),
        ("2.105", 200, 406),  # a newer Nova may have it, and any other refuses it itself
        ("2.0", 406, 406),
        ("3.1", 406, 406),
        ("2." + "9" * 5000, 406, 406),
        ("2.01", 400, 400),
        ("2", 400, 400),
        ("LATEST", 400, 400),
    ],
    ids=lambda value: str(value)[:8],
)
def test_the_status_for_each_version_is_logged(server, version, if_allowed, if_denied):
    for flavor, status in (("1", if_allowed), ("8", if_denied)):
        assert server.call("POST", FORWARD, boot(flavor), at(version)).status == status
        assert server.decisions()[-1]["status"] == status
        review = server.call("POST", "/v1/review", envelope(boot(flavor), headers=at(version)))
        assert review.json["status"] == status
    assert server.call("GET", FORWARD, None, at(version)).status == 200
    assert server.call("POST", "/v1/forward/v2/servers", boot("1"), at(version)).status == 200


def test_a_406_keeps_the_reasons_and_replays(server, folder, cli):
    message = server.call("POST", FORWARD, boot("8"), at("2.105")).fault["message"]
    assert "The newest is 2.104" in message
    assert "The limit is 4 vCPUs." in message
    assert "malformed" in server.call("POST", FORWARD, boot("1"), at("2.x")).fault["message"]
    assert cli("replay", folder / "log", "--fail-on-change").exit_code == 0


@pytest.mark.parametrize(
    ("document", "statuses"),
    [
        (reply(json={"versions": [{"version": ""}, {"version": "2.110"}]}), [400, 406]),
        (reply(500), [400, 400]),
    ],
    ids=["newer", "silent"],
)
def test_a_nova_that_can_be_asked_says_which_versions_it_has(tmp_path, document, statuses):
    with running_stand_in() as nova, serve_lab(tmp_path, "--upstream", nova.url) as server:
        nova.on("GET /$", document)
        answers = [
            server.call("POST", "/v2.1/servers", boot("8"), at(v)) for v in ("2.110", "2.111")
        ]
        assert [answer.status for answer in answers] == statuses
        assert [seen.target for seen in nova.seen] == ["/"]
