"""Quotas and the sizes of server groups, under calls that overlap."""

import asyncio

import pytest

from tests.reservations.world import LONG_AGO, act, boot

TWO = "usage.servers <= 2"
EIGHT_VCPUS = "get(usage.resources, 'VCPU', 0) <= 8"
GROUP_OF_TWO = "server.server_groups.all(g, g.size <= 2)"


def resize(flavor, server="s"):
    return act({"resize": {"flavorRef": flavor}}, server)


@pytest.mark.parametrize(
    "rule",
    [
        TWO,
        "usage.user.servers <= 2",
        "get(usage.flavors, 'm1.large', 0) <= 2",
        "get(usage.user.resources, 'VCPU', 0) <= 8",
        EIGHT_VCPUS,
        GROUP_OF_TWO,
        {"operations": ["boot"], "require": TWO},
        {"operations": ["boot"], "require": "new_server.server_groups.all(g, g.size <= 2)"},
    ],
    ids=str,
)
async def test_a_boot_counts_once_from_its_verdict_until_its_server_is_deleted(world, rule):
    world.enforce(rule)
    same = boot(flavor="4", group=True)
    assert await world.statuses(same) == [200]
    first = world.add(flavor="4", group=True)
    assert await world.statuses(same, same) == [200, 409]
    world.add(flavor="4", group=True)
    assert await world.statuses(same) == [400]
    first["status"] = "DELETED"
    assert await world.statuses(same, same) == [200, 409]


async def test_workers_that_race_let_exactly_the_quota_through(world):
    world.enforce("usage.servers <= 5")
    desks = [world.another_desk() for _ in range(4)]
    racing = (world.decide(boot(), desk=desks[number % 4]) for number in range(24))
    statuses = [decision.verdict.status for decision in await asyncio.gather(*racing)]
    assert sorted(statuses) == [200] * 5 + [409] * 19


async def test_a_conflict_says_so_and_gives_the_reason_of_the_rule(world):
    world.enforce({"require": "usage.servers <= 1", "message": "That makes ${usage.servers}."})
    first, second = await world.decide(boot()), await world.decide(boot())
    assert [(each.rule, each.message[:34]) for each in second.verdict.violations] == [
        ("pending", "Other calls are still in progress,"),
        ("team/r1", "That makes 2."),
    ]
    assert second.verdict.to_json("id")["retry_after"] == 2
    assert [call["id"] for call in second.facts.pending] == [first.id]
    assert not any("recent" in fact for fact in second.facts.answers.values())


async def test_a_call_with_an_older_listing_still_counts_a_boot_that_has_succeeded(world):
    world.enforce("usage.servers <= 1")
    slow = await world.begin(boot())
    allowed = await world.decide(boot())
    await world.desk.end(allowed.id, world.add()["id"])
    assert (await slow()).verdict.status == 400


@pytest.mark.parametrize(
    "other",
    [{"name": "another"}, {"user": "other"}, {"flavor": "3"}, {"created_at": LONG_AGO}],
    ids=str,
)
async def test_a_server_that_the_boot_cannot_have_made_is_not_taken_for_it(world, other):
    world.enforce(f"{TWO} && {EIGHT_VCPUS}")
    assert await world.statuses(boot()) == [200]
    world.add(**other)
    assert await world.statuses(boot("b")) == [409]


async def test_a_look_alike_that_was_there_before_is_not_taken_for_it(world):
    world.enforce(TWO)
    world.add()
    assert await world.statuses(boot(), boot()) == [200, 409]


async def test_a_boot_of_several_counts_those_that_have_yet_to_appear(world):
    world.enforce("usage.servers <= 4 && get(usage.resources, 'VCPU', 0) <= 4")
    assert await world.statuses(boot(server={"max_count": 3})) == [200]
    world.add(name="vm-1")
    assert await world.statuses(boot("b"), boot("c")) == [200, 409]


async def test_what_a_boot_did_not_use_is_free_once_nova_has_answered(world):
    world.enforce("usage.servers <= 3")
    allowed = await world.decide(boot(server={"min_count": 1, "max_count": 3}))
    made = world.add()
    assert await world.statuses(boot("b")) == [409]
    await world.desk.end(allowed.id, made["id"])
    assert await world.statuses(boot("b")) == [200]


async def test_the_server_that_nova_named_is_not_taken_for_another_boot(world):
    world.enforce(TWO)
    _, quick = await world.decide(boot()), await world.decide(boot())
    await world.desk.end(quick.id, world.add()["id"])
    assert await world.statuses(boot()) == [409]


async def test_a_deleted_server_is_not_taken_for_a_member_if_another_boot_may_have_made_it(world):
    world.enforce("server.server_groups.all(g, g.size <= 1)")
    assert await world.statuses(boot(), boot(group=True)) == [200, 200]
    world.add(status="DELETED")
    assert await world.statuses(boot("b", group=True)) == [409]


async def test_a_user_is_not_held_back_by_the_boots_of_another(world):
    world.enforce("usage.user.servers <= 1")
    assert await world.statuses(boot(), boot(user="other"), boot()) == [200, 200, 409]


async def test_an_exempt_boot_still_counts_against_the_others(world):
    world.enforce("usage.servers <= 1", exception="caller.user_id == 'boss'")
    assert await world.statuses(boot(user="boss"), boot(), boot(user="boss")) == [200, 409, 200]


async def test_a_boot_that_nova_refused_counts_until_it_is_released_or_expires(world):
    world.enforce("usage.servers <= 1")
    await world.desk.release((await world.decide(boot())).id)
    assert await world.statuses(boot()) == [200]
    world.pass_time(115)
    assert await world.statuses(boot()) == [409]
    world.pass_time(6)
    assert await world.statuses(boot()) == [200]


async def test_a_retry_counts_once_but_no_other_call_can_borrow_its_id(world):
    world.enforce("usage.servers <= 1")
    tries = boot(id="a"), boot(id="a"), boot(id="b"), boot()
    assert await world.statuses(*tries) == [200, 200, 409, 409]
    assert await world.statuses(boot("other", id="a"), boot(user="other", id="a")) == [409, 409]


async def test_a_dry_run_sees_the_pending_calls_but_reserves_nothing(world):
    world.enforce("usage.servers <= 1")
    asking = boot(dry_run=True)
    assert await world.statuses(asking, asking, boot(), asking) == [200, 200, 200, 409]


async def test_a_resize_counts_for_as_long_as_its_server_shows_it(world):
    world.enforce(EIGHT_VCPUS)
    server = world.add("s", name="s")
    assert await world.statuses(resize("5"), boot()) == [200, 409]
    server["status"] = "RESIZE"
    world.pass_time(3600)
    slow = await world.begin(boot())
    assert await world.statuses(boot()) == [409]
    server |= {"status": "ACTIVE"}  # it failed
    assert await world.statuses(boot()) == [200]
    server |= {"status": "VERIFY_RESIZE", "flavor": "5"}
    assert (await slow()).verdict.status == 400


async def test_a_resize_that_never_began_ends_with_its_lease(world):
    world.enforce(EIGHT_VCPUS)
    world.add("s", name="s")
    assert await world.statuses(resize("5")) == [200]
    world.pass_time(121)
    assert await world.statuses(boot()) == [200]


async def test_a_resize_that_shows_counts_once(world):
    world.enforce(EIGHT_VCPUS)
    server = world.add("s", name="s")
    assert await world.statuses(resize("4")) == [200]
    server["flavor"] = "4"
    assert await world.statuses(boot(flavor="4"), boot()) == [200, 409]


async def test_what_a_pending_resize_would_free_is_not_free_yet(world):
    world.enforce(EIGHT_VCPUS)
    world.add("s", name="s", flavor="5")
    assert await world.statuses(resize("1"), boot()) == [200, 400]


async def test_a_server_may_shrink_beside_pending_boots(world):
    world.enforce(EIGHT_VCPUS, exception="caller.user_id == 'boss'")
    world.add("s", name="s", flavor="4")
    assert await world.statuses(boot(flavor="5", user="boss"), resize("3")) == [200, 200]


@pytest.mark.parametrize("mode", ["audit", "warn"])
async def test_a_rule_that_is_not_enforced_reserves_nothing(world, mode):
    world.enforce({"require": "usage.servers <= 1", "mode": mode})
    assert await world.statuses(boot(), boot()) == [200, 200]
    assert not world.desk.stats


async def test_a_boot_counts_for_facts_that_are_older_than_the_end_of_its_lease(world):
    world.enforce("usage.servers <= 1")
    slow = await world.begin(boot("b"))
    await asyncio.sleep(0.01)
    assert await world.statuses(boot()) == [200]
    world.add()
    world.pass_time(120)
    assert (await slow()).verdict.status == 409


async def test_a_boot_counts_once_after_its_server_is_renamed(world):
    world.enforce(TWO)
    assert await world.statuses(boot("My web")) == [200]
    world.add(name="other", hostname="my-web")
    assert await world.statuses(boot("b")) == [200]


async def test_a_boot_counts_once_after_its_server_is_resized(world):
    world.enforce(f"{TWO} && {EIGHT_VCPUS}")
    assert await world.statuses(boot()) == [200]
    server = world.add("s")
    assert await world.statuses(resize("3")) == [200]
    server["flavor"] = "3"
    assert await world.statuses(boot("b")) == [200]
