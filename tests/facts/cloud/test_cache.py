"""What is cached, for whom and for how long, and what simultaneous askers share."""

import asyncio
import time

import pytest

from tests.facts.cloud.asking import ask, ask_all, identify, until
from tests.facts.cloud.stand_in import IMAGE, MARK, SERVER, VOLUME_TYPE, flavor, token_data
from webhook.facts.cloud import Cloud, cache
from webhook.model import Call, Caller

VALIDATIONS = "GET /identity/v3/auth/tokens"
EDITABLE = [
    ("flavor", "41"),  # private, so self-service callers may manage it
    ("image", IMAGE),
    ("volume", "v1"),
    ("snapshot", "s1"),
    ("server", SERVER),
    ("root-volume", SERVER),
]


@pytest.mark.parametrize(("kind", "key"), [("flavor", "10"), ("volume-type", VOLUME_TYPE)])
async def test_what_only_an_admin_edits_is_cached_for_3_seconds(cloud, stand_in, clock, kind, key):
    first = await ask(cloud, "member", kind, key)
    clock.now += 2.9
    assert await ask(cloud, "colleague", kind, key) is first
    assert stand_in.count(f"/{key}$") == 1
    clock.now += 0.2
    assert await ask(cloud, "member", kind, key) == first
    assert stand_in.count(f"/{key}$") == 2
    assert (cloud.stats[kind, "found"], cloud.stats[kind, "cached"]) == (2, 1)


@pytest.mark.parametrize(("kind", "key"), EDITABLE)
async def test_what_a_tenant_can_edit_is_never_cached(cloud, stand_in, kind, key):
    assert isinstance(await ask(cloud, "admin", kind, key), dict)
    stand_in.things = {name: [] for name in stand_in.things}
    assert await ask(cloud, "admin", kind, key) is None


@pytest.mark.parametrize(("kind", "key"), EDITABLE)
async def test_a_lookup_that_began_before_an_edit_is_not_shared_after_it(
    cloud, stand_in, kind, key
):
    released = stand_in.hold(f"/{key}$")
    before = asyncio.create_task(ask(cloud, "admin", kind, key))
    await until(lambda: stand_in.count(f"/{key}$"))
    stand_in.faults.clear()
    things, stand_in.things = stand_in.things, {name: [] for name in stand_in.things}
    after = await asyncio.gather(*(ask(cloud, "admin", kind, key) for _ in range(10)))
    assert after == [None] * 10
    assert (cloud.stats[kind, "missing"], cloud.stats[kind, "shared"]) == (1, 9)
    stand_in.things = things
    released.set()
    assert isinstance(await before, dict)


async def test_those_who_arrive_during_a_lookup_get_the_answer_that_it_cached(
    cloud, stand_in, monkeypatch
):
    monkeypatch.setattr(cache, "BATCH_SECONDS", 60)
    released = stand_in.hold("/flavors/10")
    first = asyncio.create_task(ask(cloud, "member", "flavor", "10"))
    await until(lambda: stand_in.count("/flavors/10"))
    later = asyncio.gather(*(ask(cloud, "member", "flavor", "10") for _ in range(2)))
    await until(lambda: cloud.stats["flavor", "shared"])
    released.set()
    assert await later == [await first] * 2
    assert stand_in.count("/flavors/10") == 1


async def test_a_lifetime_runs_from_the_question_not_the_answer(cloud, stand_in, clock):
    async def slow(request):
        clock.now += 4

    stand_in.on("/flavors/10", slow)
    for _ in range(2):
        await ask(cloud, "member", "flavor", "10")
    assert stand_in.count("/flavors/10") == 2


async def test_what_is_cached_needs_no_fetch(cloud):
    fact = await ask(cloud, "member", "flavor", "10")
    view = cloud.view(Call("POST", "/v2.1/servers", {"x-storage-token": "member"}))
    assert view.look("flavor", "10", view.identify("member")) is fact
    assert not await view.fetch(fresh=False)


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


async def write_flavor(cloud, token, *, allowed):
    """The flavor that a write is judged on."""
    view = cloud.view(Call("POST", "/v2.1/flavors/10/os-extra_specs", {"x-auth-token": token}))
    view.look("flavor", "10", Caller())
    await view.fetch(fresh=True)
    if allowed:
        view.expect_flavor_change()
    return view.look("flavor", "10", Caller())


async def test_a_flavor_write_sees_the_present_and_so_do_the_boots_after_it(cloud, stand_in):
    await ask(cloud, "admin", "flavor", "10")
    await ask(cloud, "member", "flavor", "10")
    small = stand_in.things["flavors"][0]
    small["disk"] = 0
    assert (await write_flavor(cloud, "admin", allowed=True))["disk_gb"] == 0
    assert (await ask(cloud, "member", "flavor", "10"))["local_disks"]
    small["extra_specs"] = MARK  # Nova commits the write only now
    assert not (await ask(cloud, "member", "flavor", "10"))["local_disks"]


@pytest.mark.parametrize(
    ("token", "allowed"),
    [("bad", False), ("bad", True), ("", True), ("member", True), ("admin", False)],
)
async def test_a_flavor_write_that_cannot_succeed_leaves_the_cache_alone(cloud, token, allowed):
    cached = await ask(cloud, "other", "flavor", "10")
    await write_flavor(cloud, token, allowed=allowed)
    assert await ask(cloud, "other", "flavor", "10") is cached


async def test_a_flavor_write_does_not_join_an_earlier_lookup(cloud, stand_in):
    released = stand_in.hold("/flavors/10")
    earlier = asyncio.create_task(ask(cloud, "admin", "flavor", "10"))
    await until(lambda: stand_in.count("/flavors/10") == 1)
    write = asyncio.create_task(ask(cloud, "admin", "flavor", "10", fresh=True))
    await until(lambda: stand_in.count("/flavors/10") == 2)
    released.set()
    assert await earlier == await write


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


async def test_the_cache_is_bounded_by_number_and_by_size(stand_in, clock):
    large = {f"key{n}": "x" * 255 for n in range(12)}
    stand_in.things["flavors"] += [flavor(f"f{n}", 1) for n in range(30)]
    stand_in.things["flavors"] += [flavor(f"large{n}", 1, large) for n in range(5)]
    async with Cloud(stand_in.account, timeout=60, cache_entries=10, clock=clock) as cloud:
        await ask_all(cloud, "member", [("flavor", f"f{n}") for n in range(30)])
        assert cloud.cached == 10
        await ask_all(cloud, "member", [("flavor", f"large{n}") for n in range(5)])
        assert cloud.cached <= 4


async def test_with_no_entries_nothing_is_cached(stand_in):
    async with Cloud(stand_in.account, timeout=60, cache_entries=0) as cloud:
        for _ in range(2):
            assert (await ask(cloud, "member", "flavor", "10"))["id"] == "10"
    assert (stand_in.count(VALIDATIONS), stand_in.count("/flavors/10")) == (2, 2)


async def test_simultaneous_askers_share_one_login_validation_and_lookup(cloud, stand_in):
    answers = await asyncio.gather(*(ask(cloud, "member", "server", SERVER) for _ in range(50)))
    assert {answer["id"] for answer in answers} == {SERVER}
    assert [one.method for one in stand_in.seen] == ["POST", "GET", "GET"]
    assert cloud.stats["server", "shared"] == 49


async def test_one_requests_lookups_are_made_together(cloud, stand_in):
    released = stand_in.hold("/(flavors|images|volumes)/")
    questions = [("flavor", "10"), ("image", IMAGE), ("volume", "v1")]
    asking = asyncio.create_task(ask_all(cloud, "member", questions))
    await until(lambda: stand_in.count("/(flavors|images|volumes)/") == 4)  # the image twice
    released.set()
    assert [answer["id"] for answer in (await asking)[1]] == ["10", IMAGE, "v1"]


async def two_sharing_a_lookup(cloud, stand_in):
    """The tasks of a member and a colleague, and the event that lets Nova answer them."""
    for token in ("member", "colleague"):
        await identify(cloud, token)
    released = stand_in.hold("/flavors/10")
    tasks = [asyncio.create_task(ask(cloud, t, "flavor", "10")) for t in ("member", "colleague")]
    await until(lambda: stand_in.count("/flavors/10"))
    return *tasks, released


async def test_an_asker_who_leaves_does_not_take_the_lookup_from_the_others(cloud, stand_in):
    first, second, released = await two_sharing_a_lookup(cloud, stand_in)
    first.cancel()
    released.set()
    assert (await second)["id"] == "10"
    assert stand_in.count("/flavors/10") == 1


async def test_one_askers_revoked_token_is_not_the_others_problem(cloud, stand_in):
    first, second, released = await two_sharing_a_lookup(cloud, stand_in)
    del stand_in.tokens["member"]
    released.set()
    assert (await first).status == 401
    assert (await second)["id"] == "10"
