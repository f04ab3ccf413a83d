"""The service account's login: renewal, backing off, and the choice of a region."""

import time
from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from tests.facts.cloud.asking import ask, identify, until
from tests.facts.cloud.stand_in import IMAGE, hang, hang_up, reply, token_data
from webhook.facts.cloud import Cloud
from webhook.facts.cloud import cloud as cloud_module
from webhook.model import UserError

LOGINS = "POST /identity"
REFUSAL = reply(401, json={"error": {"code": 401, "message": "No."}})


@pytest.fixture
def pass_time(monkeypatch, stand_in):
    """Moves the wall clock, by which tokens expire. Only the service account's does."""
    for name in ("member", "other"):
        stand_in.tokens[name] = token_data(name, "member", seconds=10**6)

    def move(seconds):
        later = time.time() + seconds
        monkeypatch.setattr(time, "time", lambda: later)

    return move


async def test_a_revoked_service_token_is_replaced_unnoticed(cloud, stand_in):
    await identify(cloud, "member")
    stand_in.service_token = "renewed"
    stand_in.tokens["renewed"] = stand_in.tokens.pop("service")
    assert (await identify(cloud, "other")).project_id == "lab"
    assert stand_in.count(LOGINS) == 2


async def test_the_token_is_renewed_early_and_nobody_waits_for_it(cloud, stand_in, pass_time):
    await identify(cloud, "member")
    stand_in.on(LOGINS, hang)
    pass_time(3500)
    assert (await identify(cloud, "other")).project_id == "other"
    await until(lambda: stand_in.count(LOGINS) == 2)


async def test_a_refused_password_is_tried_ever_less_often_until_it_works(cloud, stand_in, clock):
    stand_in.on(LOGINS, REFUSAL)
    tried_at = []
    for second in range(100):
        assert (await identify(cloud, "member")).status == 503
        if stand_in.count(LOGINS) > len(tried_at):
            tried_at.append(second)
        clock.now += 1
    assert tried_at == [0, 1, 3, 7, 15, 30, 60, 90]
    stand_in.faults.clear()
    clock.now += 20
    assert (await identify(cloud, "member")).project_id == "demo"


async def test_a_keystone_that_fails_is_not_asked_for_every_request(cloud, stand_in, clock):
    stand_in.on(LOGINS, reply(500))
    for _ in range(20):
        assert (await identify(cloud, "member")).status == 503
    assert stand_in.count(LOGINS) == 2
    stand_in.faults.clear()
    clock.now += 0.25
    assert (await identify(cloud, "member")).project_id == "demo"


async def test_a_service_that_refuses_every_token_causes_few_logins(cloud, stand_in, clock):
    stand_in.on("/flavors", REFUSAL)
    for _ in range(24):
        assert (await ask(cloud, "member", "flavor-id", "10")).status == 503
        clock.now += 0.5
    assert stand_in.count(LOGINS) == 4  # the first, and then at 0, 5 and 10 seconds


async def test_a_failed_renewal_leaves_the_token_and_then_the_catalog(cloud, stand_in, pass_time):
    await identify(cloud, "member")
    stand_in.on(LOGINS, REFUSAL)
    pass_time(3500)
    with capture_logs() as logged:
        await ask(cloud, "member", "flavor", "10")
        await until(lambda: logged)
    assert logged[0]["kind"] == "login"
    assert await ask(cloud, "other", "flavor-id", "10") == {"id": "10"}
    pass_time(200)
    assert (await ask(cloud, "member", "flavor-id", "10")).status == 503
    assert (await ask(cloud, "member", "flavor", "50"))["local_disks"] is False
    assert (await ask(cloud, "member", "image", IMAGE))["size_bytes"] == 1024


async def test_one_services_401_and_a_failed_login_leave_the_token_for_the_rest(cloud, stand_in):
    await identify(cloud, "member")
    stand_in.on(f"{LOGINS}|/flavors", REFUSAL)
    assert (await ask(cloud, "member", "flavor-id", "10")).status == 503
    assert (await identify(cloud, "other")).project_id == "lab"


async def test_a_failed_search_for_a_missing_service_leaves_the_catalog(stand_in, pass_time):
    account = replace(stand_in.account, regions={"block-storage": "south"})
    async with Cloud(account, timeout=60) as cloud:
        assert "no block-storage" in (await ask(cloud, "member", "volume", "v1")).message
        stand_in.on(LOGINS, REFUSAL)
        pass_time(60)
        assert (await ask(cloud, "member", "volume", "v1")).status == 503
        assert (await ask(cloud, "other", "flavor", "10"))["id"] == "10"


@pytest.fixture
def configure(stand_in, monkeypatch):
    """Cloud.configure on a catalog with two regions, without openstacksdk's slow start."""

    def load_account(name, region, interface):
        services = ("compute", "image", "block-storage")
        return replace(stand_in.account, regions=dict.fromkeys(services, region))

    stand_in.regions = ["south", "north"]
    monkeypatch.setattr(cloud_module, "load_account", load_account)
    return lambda **settings: Cloud.configure("stand-in", timeout=60, **settings)


async def test_start_up_names_the_regions_to_choose_from(configure, stand_in):
    with pytest.raises(UserError, match=r"regions \(north, south\)\. Choose .* --os-region-name"):
        configure()
    async with configure(region="north") as cloud:
        assert (await ask(cloud, "member", "flavor", "10"))["id"] == "10"
    assert not stand_in.requests("/south")


async def test_no_region_is_picked_when_keystone_was_down_at_start_up(configure, stand_in):
    stand_in.on("", hang_up)
    configured = configure()
    stand_in.faults.clear()
    async with configured as cloud:
        gap = await ask(cloud, "member", "flavor", "10")
    assert (gap.status, "--os-region-name" in gap.message) == (503, True)
    assert not stand_in.requests("/compute")


async def test_a_region_that_is_added_later_changes_nothing(cloud, stand_in):
    await identify(cloud, "member")
    stand_in.regions = ["south", "north"]
    stand_in.service_token = "renewed"
    stand_in.tokens["renewed"] = stand_in.tokens.pop("service")
    assert (await ask(cloud, "other", "flavor", "10"))["id"] == "10"
    assert (stand_in.count(LOGINS), stand_in.count("/south")) == (2, 0)
