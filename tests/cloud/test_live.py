"""Facts from real Keystone and Nova."""

import asyncio
import json
import uuid

import pytest

from tests.cloud.rig import accounts, seed
from tests.cloud.rig.seed import seed_id
from tests.cloud.rig.wire import send
from tests.facts.cloud.asking import ask, ask_all, identify
from tests.support.serving import json_lines
from webhook.facts.cloud import Account, Cloud, load_account
from webhook.facts.inventory import load_inventory
from webhook.model import Caller

BOOT_ONLY = [{"service": "compute", "method": "POST", "path": "/v2.1/servers"}]
READ_ONLY = [{"service": "compute", "method": "GET", "path": "/**"}]


def account(cloud, who):
    auth = json.loads(cloud.clouds_yaml.read_text())["clouds"][who]["auth"]
    return Account(who, "password", auth)


@pytest.fixture
async def live(cloud):
    async with Cloud(account(cloud, "service"), timeout=120) as connected:
        yield connected


@pytest.fixture
def configured(cloud, monkeypatch):
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(cloud.clouds_yaml))


def keystone(cloud, token, method, path, subject=None, **body):
    headers = {"X-Auth-Token": token, "X-Subject-Token": subject or token}
    reply = send(cloud.keystone_url, method, f"/v3{path}", headers=headers, **body)
    assert reply.status < 300, reply.body
    return reply


def credential(cloud, who, rules=None):
    """A new application credential's id and secret."""
    token = cloud.token(who)
    user = keystone(cloud, token, "GET", "/auth/tokens").json["token"]["user"]["id"]
    asked = {"name": uuid.uuid4().hex} | ({"access_rules": rules} if rules else {})
    path = f"/users/{user}/application_credentials"
    made = keystone(cloud, token, "POST", path, json={"application_credential": asked}).json
    return {key: made["application_credential"][key] for key in ("id", "secret")}


def credential_token(cloud, who, rules=None):
    identity = {
        "methods": ["application_credential"],
        "application_credential": credential(cloud, who, rules),
    }
    reply = send(
        cloud.keystone_url, "POST", "/v3/auth/tokens", json={"auth": {"identity": identity}}
    )
    return reply.headers["X-Subject-Token"]


async def test_keystone_says_who_is_calling(cloud, live):
    caller = await identify(live, cloud.token("member"))
    assert caller._replace(user_id="") == Caller(
        "", accounts.PROJECT, "demo", "default", "", ("member", "reader"), user_name="member"
    )
    assert len(caller.user_id) == 32


async def test_a_made_up_or_revoked_token_is_401(cloud, live):
    revoked = cloud.new_token("member")
    keystone(cloud, revoked, "DELETE", "/auth/tokens")
    for token in ("nonsense", "gAAAAA" + "x" * 177, "x" * 4000, revoked):
        assert (await identify(live, token)).status == 401


async def test_each_kind_is_looked_up_with_the_callers_token(cloud, live):
    token = cloud.token("member")
    questions = [
        ("flavor", "50"),
        ("image", seed_id("a", 5)),
        ("volume", seed_id("b", 1)),
        ("snapshot", seed_id("c", 1)),
        ("server", seed_id("d", 2)),
        ("server", seed_id("d", 5)),
    ]
    cloud.received()
    _, (flavor, image, volume, snapshot, on_volume, local) = await ask_all(live, token, questions)
    assert (flavor["name"], flavor["local_disks"]) == ("marked.diskless", False)
    assert image["virtual_size_bytes"] == 30 * seed.GIB
    assert (volume["size_gb"], volume["image"]["name"]) == (10, "small")
    assert snapshot["volume_id"] == volume["id"]
    assert (on_volume["volume_backed"], local["volume_backed"]) == (True, False)
    assert on_volume["flavor"]["name"] == "diskless.small"
    received = cloud.received()
    assert sum(one.headers["x-auth-token"] == token for one in received) == len(questions)
    # The service account reads the image too, for the properties that Glance hides from a member.
    by_others = [one.target for one in received if one.headers["x-auth-token"] != token]
    assert by_others == [f"/image/v2/images/{seed_id('a', 5)}"]
    assert not any("x-service-token" in one.headers for one in received)


async def test_what_a_caller_cannot_see_does_not_exist(cloud, live):
    hidden = [
        ("flavor", "40"),
        ("image", seed_id("a", 16)),
        ("volume", seed_id("b", 1)),
        ("snapshot", seed_id("c", 1)),
        ("server", seed_id("d", 1)),
    ]
    _, seen = await ask_all(live, cloud.token("member"), hidden)
    assert [fact["id"] for fact in seen] == [key for _, key in hidden]
    assert (await ask_all(live, cloud.token("other"), hidden))[1] == [None] * len(hidden)
    assert (await ask(live, cloud.token("admin"), "flavor", "41"))["is_public"] is False
    assert await ask(live, cloud.token("member"), "flavor", "41") is None


async def test_a_refusal_by_novas_policy_is_403(cloud, live):
    cloud.set_policy({"os_compute_api:servers:show": "role:admin"})
    assert (await ask(live, cloud.token("member"), "server", seed_id("d", 1))).status == 403


async def test_odd_ids_find_only_the_flavor_that_has_them(cloud, live):
    token = cloud.token("member")
    odd = ["detail", "..", "10/os-extra_specs", "10?a", "10\n", "%310", "10.json", "a b"]
    assert (await ask_all(live, token, [("flavor", key) for key in odd]))[1] == [None] * len(odd)
    for key in ("detail", "..", "a b", "10.json"):
        body = {"flavor": seed.flavor(key, f"named {key}", 1)}
        assert cloud.call("admin", "POST", "/v2.1/flavors", json=body).status == 200
        assert (await ask(live, token, "flavor", key))["name"] == f"named {key}"


async def test_hidden_extra_specs_come_by_the_service_account(cloud, live):
    cloud.set_policy(accounts.HIDDEN_EXTRA_SPECS)
    assert "extra_specs" not in cloud.call("member", "GET", "/v2.1/flavors/50").json["flavor"]
    questions = [("flavor", "50"), ("server", seed_id("d", 1))]
    _, (flavor, server) = await ask_all(live, cloud.token("member"), questions)
    assert (flavor["local_disks"], server["flavor"]["local_disks"]) == (False, True)


async def test_extra_specs_hidden_from_all_are_unknown(cloud, live):
    cloud.set_policy(dict.fromkeys(accounts.HIDDEN_EXTRA_SPECS, "!"))
    questions = [("flavor", "50"), ("server", seed_id("d", 1))]
    _, (flavor, server) = await ask_all(live, cloud.token("member"), questions)
    assert (flavor["ram_mb"], server["flavor"]["ram_mb"]) == (2048, 2048)
    assert "local_disks" not in flavor | server["flavor"]


async def test_the_service_account_sees_every_project_and_page(cloud, live):
    cloud.set_page_size(3)
    answers = {
        ("flavor-name", "local.mixed-id"): {"name": "local.mixed-id", "id": "Mixed-Id"},
        ("flavor-name", "private.hidden"): {"name": "private.hidden", "id": "41"},
        ("flavor-name", "free"): None,
        ("flavor-id", "41"): {"id": "41"},
        ("flavor-id", "99"): None,
        ("flavor-use", "30"): {"in_use": True},
        ("flavor-use", "11"): {"in_use": False},
    }
    assert (await ask_all(live, cloud.token("other"), answers))[1] == list(answers.values())


async def test_a_service_account_that_is_no_admin_cannot_call_a_flavor_unused(cloud):
    cloud.set_policy({"os_compute_api:servers:index:get_all_tenants": "role:admin"})
    async with Cloud(account(cloud, "other"), timeout=120) as weak:
        for flavor in ("30", "41"):
            assert (await ask(weak, cloud.token("other"), "flavor-use", flavor)).status == 503
        assert (await identify(weak, cloud.token("member"))).status == 503


async def test_a_wrong_service_password_is_503(cloud):
    good = account(cloud, "service")
    async with Cloud(Account("x", "password", good.auth | {"password": "no"}), timeout=120) as bad:
        gap = await identify(bad, cloud.token("member"))
    assert (gap.status, "service account could not log in" in gap.message) == (503, True)


async def test_a_credential_with_access_rules_is_judged_on_full_facts(cloud, live):
    token = credential_token(cloud, "member", BOOT_ONLY)
    alone = cloud.call("member", "GET", "/v2.1/flavors/50", headers={"X-Auth-Token": token})
    assert alone.status == 401
    questions = [("flavor", "50"), ("volume", seed_id("b", 1)), ("flavor", "41")]
    _, (flavor, volume, hidden) = await ask_all(live, token, questions)
    assert (flavor["local_disks"], volume["size_gb"], hidden) == (False, 10, None)


async def test_a_read_only_credential_learns_nothing_by_writing(cloud, live):
    token = credential_token(cloud, "member", READ_ONLY)
    for _ in ("asked", "cached"):
        assert (await ask(live, token, "flavor", "50")).status == 401


async def test_the_service_account_may_be_a_credential_in_variables(cloud, monkeypatch):
    made = credential(cloud, "service")
    monkeypatch.delenv("OS_CLIENT_CONFIG_FILE", raising=False)
    monkeypatch.setenv("OS_AUTH_URL", cloud.keystone_url)
    monkeypatch.setenv("OS_AUTH_TYPE", "v3applicationcredential")
    monkeypatch.setenv("OS_APPLICATION_CREDENTIAL_ID", made["id"])
    monkeypatch.setenv("OS_APPLICATION_CREDENTIAL_SECRET", made["secret"])
    token = credential_token(cloud, "member")
    async with Cloud(load_account("envvars"), timeout=120) as live:
        assert (await ask(live, token, "flavor", "10"))["disk_gb"] == 20
    async with Cloud(load_account("envvars", region="Elsewhere"), timeout=120) as live:
        assert "the catalog has no compute" in (await ask(live, token, "flavor", "10")).message


def test_serve_judges_by_the_cloud_and_gathers_all_on_request(cloud, serve, tmp_path):
    url = serve("--gather", "all", "--lookup-timeout", 120, "--log", tmp_path / "log")

    def boot(flavor, who="member"):
        server = {"name": "a", "flavorRef": flavor, "imageRef": seed_id("a", 1)}
        return cloud.call(who, "POST", "/v1/forward/v2.1/servers", via=url, json={"server": server})

    assert [boot(flavor).status for flavor in ("20", "50", "41")] == [200, 400, 400]
    assert "private.hidden" not in boot("41").body.decode()
    mark = {"extra_specs": {"admission:local_disks": "false"}}
    specs = "/v2.1/flavors/20/os-extra_specs"
    assert cloud.call("admin", "POST", f"/v1/forward{specs}", via=url, json=mark).status == 200
    assert cloud.call("admin", "POST", specs, json=mark).status == 200
    assert boot("20").status == 400
    log = [line for path in (tmp_path / "log").glob("*.jsonl") for line in json_lines(path)]
    first = next(line for line in log if line["event"] == "decision")
    assert "flavor-use/20" in json.dumps(first)  # no shipped rule reads it on a boot
    assert cloud.token("member") not in json.dumps(log)


@pytest.mark.usefixtures("configured")
async def test_an_inventory_gives_the_facts_that_the_cloud_gives(cloud, live, cli, tmp_path):
    cloud.set_page_size(3)
    path = tmp_path / "inventory.json"
    result = await asyncio.to_thread(cli, "inventory", "--os-cloud", "service", "-o", path)
    assert (result.exit_code, result.stderr) == (0, "")
    inventory = load_inventory([path])
    seeded = {
        "flavor": seed.FLAVORS,
        "image": seed.IMAGES,
        "volume": seed.VOLUMES,
        "snapshot": seed.SNAPSHOTS,
        "server": [{"id": key} for key in seed.SERVERS],
    }
    questions = [(kind, item["id"]) for kind, items in seeded.items() for item in items]
    for who in ("admin", "member", "other"):
        caller, answers = await ask_all(live, cloud.token(who), questions)
        for question, answer in zip(questions, answers, strict=True):
            kept = inventory.look(*question, caller)
            if kept and "flavor" in kept:  # an inventory also knows the id, which Nova leaves out
                kept = kept | {"flavor": kept["flavor"] | {"id": ""}}
                if who != "admin":  # a cloud tells the host only to the service account
                    del kept["host"]
            assert kept == answer


@pytest.mark.usefixtures("configured")
def test_a_members_inventory_says_what_it_lacks(cloud, cli):
    cloud.set_policy(accounts.HIDDEN_EXTRA_SPECS)
    result = cli("inventory", "--os-cloud", "member")
    data = json.loads(result.stdout)
    assert {flavor["extra_specs"] for flavor in data["flavors"]} == {None}
    assert data["flavor_access"] == {"40": [{"flavor_id": "40", "tenant_id": accounts.PROJECT}]}
    assert len(data["servers"]) == len(seed.SERVERS)
    assert "is no admin" in result.stderr
    assert f"hides the extra specs of {len(data['flavors'])} flavors" in result.stderr
