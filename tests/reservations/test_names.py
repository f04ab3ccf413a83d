"""Unique names, under calls that overlap."""

import pytest

from tests.reservations.world import act, boot, sent

UNIQUE = "!server.name_taken"


def rename(server, name):
    return sent("PUT", f"servers/{server}", {"server": {"name": name}})


@pytest.fixture
def world(world):
    world.enforce(UNIQUE)
    world.add("s", name="s")
    world.add("t", name="t")
    return world


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        (boot("a"), boot("a"), 409),
        (boot("a"), boot(" a "), 409),
        (boot("a"), boot("b"), 200),
        (boot("a"), rename("s", "a"), 409),
        (rename("s", "a"), boot("a"), 409),
        (rename("s", "a"), rename("t", "a"), 409),
        (rename("s", "a"), rename("s", "a"), 200),
        (rename("s", "a"), boot("s"), 400),
        (boot("a", server={"max_count": 3}), boot("a-2"), 409),
        (boot("a-2"), boot("a", server={"max_count": 3}), 409),
        (boot("a-4"), boot("a", server={"max_count": 3}), 200),
        (boot("a"), act({"rebuild": {"imageRef": "x", "name": "a"}}), 409),
    ],
)
async def test_two_calls_cannot_take_one_name(world, first, second, status):
    assert await world.statuses(first, second) == [200, status]


async def test_a_rule_with_operations_holds_too(world):
    world.enforce({"operations": ["boot"], "require": "!new_server.name_taken"})
    assert await world.statuses(boot("a"), boot("b"), boot("a")) == [200, 200, 409]


async def test_a_name_is_free_again_as_soon_as_its_server_is_deleted(world):
    for _ in range(3):
        assert await world.statuses(boot("a"), boot("a")) == [200, 409]
        world.add(name="a", status="DELETED")


async def test_a_name_is_free_again_as_soon_as_its_server_is_renamed(world):
    assert await world.statuses(boot("a")) == [200]
    server = world.add("new", name="a")
    assert await world.statuses(rename("new", "b")) == [200]
    server["name"] = "b"
    assert await world.statuses(rename("new", "c")) == [200]
    server["name"] = "c"
    assert await world.statuses(boot("a"), boot("b")) == [200, 200]


async def test_an_old_clash_does_not_excuse_a_new_one(world):
    world.enforce(UNIQUE, exception="caller.user_id == 'boss'")
    assert await world.statuses(boot("s", user="boss"), boot("a"), rename("s", "a")) == [
        200, 200, 409,
    ]  # fmt: skip


async def test_a_name_that_is_taken_and_given_up_twice_is_free(world):
    for name in "abab":
        assert await world.statuses(rename("s", name)) == [200]
        world.servers["s"]["name"] = name
    assert await world.statuses(boot("a")) == [200]
