"""Tokens are cached, and nothing else is cached or shared between requests."""

import asyncio
import time

import pytest

from tests.facts.cloud.asking import ask, ask_all, identify, until
from tests.facts.cloud.stand_in import IMAGE, MARK, SERVER, VOLUME_TYPE, flavor, token_data
from webhook.facts.cloud import Cloud

VALIDATIONS = "GET /identity/v3/auth/tokens"
LOOKUPS = [
    *(("flavor", "10"), ("flavor", "41"), ("image", IMAGE), ("volume-type", VOLUME_TYPE)),
    *(("volume", "v1"), ("snapshot", "s1"), ("server", SERVER), ("root-volume", SERVER)),
]


@pytest.mark.parametrize(("kind", "key"), LOOKUPS)
async def test_no_fact_is_cached(cloud, stand_in, kind, key):
    assert isinstance(await ask(cloud, "admin", kind, key), dict)
    stand_in.things = {name: [] for name in stand_in.things}
    assert await ask(cloud, "admin", kind, key) is None


async def test_the_next_boot_sees_that_a_public_flavor_was_marked(cloud, stand_in):
    assert (await ask(cloud, "member", "flavor", "10"))["local_disks"]
    stand_in.things["flavors"][0]["extra_specs"] = MARK
    assert not (await ask(cloud, "member", "flavor", "10"))["local_disks"]


async def test_simultaneous_callers_each_ask_with_their_own_token(cloud, stand_in):
    await asyncio.gather(*(ask(cloud, t, "server", SERVER) for t in ("member", "colleague")))
    tokens = [one.headers["x-auth-token"] for one in stand_in.requests("/servers/")]
    assert sorted(tokens) == ["colleague", "member"]


async def test_a_thing_made_a_moment_ago_is_found(cloud, stand_in):
    assert await ask(cloud, "member", "flavor", "60") is None
    stand_in.things["flavors"].append(flavor("60", 5))
    assert (await ask(cloud, "member", "flavor", "60"))["disk_gb"] == 5


async def test_what_an_admin_saw_is_not_shown_to_a_member_of_the_same_project(cloud):
    assert (await ask(cloud, "admin", "flavor", "41"))["id"] == "41"
    assert await ask(cloud, "member", "flavor", "41") is None


async def test_projects_do_not_share(cloud, stand_in):
    for token in ("member", "other"):
        await ask(cloud, token, "volume-type", VOLUME_TYPE)
    asked = [(one.target, one.headers["x-auth-token"]) for one in stand_in.requests("/types")]
    assert asked == [
        (f"/volume/v3/demo/types/{VOLUME_TYPE}", "member"),
        (f"/volume/v3/lab/types/{VOLUME_TYPE}", "other"),
    ]


async def test_a_token_is_cached_for_a_minute(cloud, stand_in, clock):
    caller = await identify(cloud, "member")
    del stand_in.tokens["member"]
    clock.now += 59
    assert await identify(cloud, "member") == caller
    clock.now += 2
    assert (await identify(cloud, "member")).status == 401


@pytest.mark.parametrize("which_clock", ["monotonic", "wall"])
async def test_a_token_is_never_cached_past_its_expiry(
    cloud, stand_in, clock, monkeypatch, which_clock
):
    stand_in.tokens["brief"] = token_data("demo", "member", seconds=50)
    assert (await identify(cloud, "brief")).project_id == "demo"
    del stand_in.tokens["brief"]
    if which_clock == "monotonic":
        clock.now += 50
    else:  # as after the machine was suspended
        later = time.time() + 50
        monkeypatch.setattr(time, "time", lambda: later)
    assert (await identify(cloud, "brief")).status == 401


async def test_a_lifetime_runs_from_the_question_not_the_answer(cloud, stand_in, clock):
    async def slow(request):
        clock.now += 61

    stand_in.on(VALIDATIONS, slow)
    for _ in range(2):
        await identify(cloud, "member")
    assert stand_in.count(VALIDATIONS) == 2


async def test_the_cache_is_bounded(stand_in, clock):
    async with Cloud(stand_in.account, timeout=60, cache_entries=2, clock=clock) as cloud:
        for token in ("member", "colleague", "other"):
            await identify(cloud, token)
        assert cloud.cached == 2


async def test_with_no_entries_nothing_is_cached(stand_in):
    async with Cloud(stand_in.account, timeout=60, cache_entries=0) as cloud:
        for _ in range(2):
            assert (await ask(cloud, "member", "flavor", "10"))["id"] == "10"
    assert (stand_in.count(VALIDATIONS), stand_in.count("/flavors/10")) == (2, 2)


async def test_simultaneous_askers_share_one_login_and_validation(cloud, stand_in):
    callers = await asyncio.gather(*(identify(cloud, "member") for _ in range(50)))
    assert {caller.project_id for caller in callers} == {"demo"}
    assert [one.method for one in stand_in.seen] == ["POST", "GET"]
    assert cloud.stats["token", "shared"] == 49


async def test_one_requests_lookups_are_made_together(cloud, stand_in):
    released = stand_in.hold("/(flavors|images|volumes)/")
    questions = [("flavor", "10"), ("image", IMAGE), ("volume", "v1")]
    asking = asyncio.create_task(ask_all(cloud, "member", questions))
    await until(lambda: stand_in.count("/(flavors|images|volumes)/") == 4)  # the image twice
    released.set()
    assert [answer["id"] for answer in (await asking)[1]] == ["10", IMAGE, "v1"]


async def test_an_asker_who_leaves_does_not_take_the_validation_from_the_others(cloud, stand_in):
    released = stand_in.hold(VALIDATIONS)
    first, second = (asyncio.create_task(identify(cloud, "member")) for _ in range(2))
    await until(lambda: stand_in.count(VALIDATIONS))
    first.cancel()
    released.set()
    assert (await second).project_id == "demo"
    assert stand_in.count(VALIDATIONS) == 1
