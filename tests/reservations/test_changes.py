"""Calls on one server that overlap."""

import threading

import pytest

from tests.reservations.world import act, attach, boot, sent
from webhook.policy.pending import interleavings
from webhook.reservations import attempt
from webhook.reservations.attempt import Judged

TAGGED = "server.tags.exists(tag, tag.startsWith('env:'))"
FIFTY_GB = "sum(server.disks.filter(d, d.destination == 'volume').map(d, d.size_gb)) <= 50"
BIG_NEEDS_TAG = {"when": "server.flavor.vcpus > 2", "require": "'big' in server.tags"}
PCI_IN_EAST = {"when": "'pci' in server.tags", "require": "server.availability_zone == 'east'"}


def tag(method, name):
    return sent(method, f"servers/s/tags/{name}")


def retag(*tags):
    return sent("PUT", "servers/s/tags", {"tags": tags})


def put(key, value="x"):
    return sent("POST", "servers/s/metadata", {"metadata": {key: value}})


def detach(size):
    return sent("DELETE", f"servers/s/os-volume_attachments/v{size}")


@pytest.mark.parametrize(
    ("rule", "server", "one", "other"),
    [
        (TAGGED, {"tags": ["env:a", "env:b"]}, tag("DELETE", "env:a"), tag("DELETE", "env:b")),
        (TAGGED, {"tags": ["env:a", "env:b"]}, tag("DELETE", "env:a"), retag("env:a")),
        (FIFTY_GB, {}, attach(30), attach(29)),
        (BIG_NEEDS_TAG, {"tags": ["big"]}, tag("DELETE", "big"), act({"resize": {"flavorRef": 4}})),
        (PCI_IN_EAST, {}, tag("PUT", "pci"), act({"migrate": None})),
        (
            PCI_IN_EAST,
            {"status": "SHELVED_OFFLOADED", "host": ""},
            tag("PUT", "pci"),
            act({"unshelve": None}),
        ),
        ("size(server.metadata) <= 1", {}, put("a"), put("b")),
        (
            "server.metadata.a == 'x' || server.metadata.b == 'x'",
            {"metadata": {"a": "x", "b": "x"}},
            put("a", "y"),
            put("b", "y"),
        ),
    ],
)
@pytest.mark.parametrize("is_reversed", [False, True])
async def test_calls_that_break_a_rule_together_conflict(
    world, rule, server, one, other, is_reversed
):
    world.enforce(rule)
    world.add("s", **server)
    assert await world.statuses(*[one, other][:: -1 if is_reversed else 1]) == [200, 409]


async def test_a_call_cannot_rely_on_one_that_may_fail(world):
    world.enforce(TAGGED)
    world.add("s", tags=["env:a", "env:b"])
    calls = tag("PUT", "env:c"), tag("DELETE", "env:a"), tag("DELETE", "env:b")
    assert await world.statuses(*calls) == [200, 200, 409]


async def test_a_call_that_changes_nothing_yet_counts(world):
    world.enforce(TAGGED)
    server = world.add("s", tags=["env:a"])
    assert await world.statuses(tag("DELETE", "env:b"), tag("PUT", "env:b")) == [200, 200]
    server["tags"].append("env:b")
    assert await world.statuses(tag("DELETE", "env:a")) == [409]


async def test_one_of_two_equal_calls_does_not_settle_both(world):
    world.enforce(TAGGED)
    server = world.add("s", tags=["env:a", "env:b"])
    assert await world.statuses(tag("DELETE", "env:b"), tag("DELETE", "env:b")) == [200, 200]
    server["tags"].remove("env:b")
    assert await world.statuses(tag("PUT", "env:b")) == [200]
    server["tags"].append("env:b")
    assert await world.statuses(tag("DELETE", "env:a")) == [409]


@pytest.mark.parametrize(
    ("rule", "calls"),
    [
        (FIFTY_GB.replace("50", "300"), [*map(attach, range(1, 25))]),
        (
            {"each": {"d": "server.disks"}, "require": "d.size_gb < 30"},
            [*map(attach, range(1, 25))],
        ),
        ("size(server.disks) >= 1 && size(server.disks) <= 25", [*map(attach, range(1, 25))]),
        ("server.metadata.owner != ''", [put(f"k{number}") for number in range(24)]),
        ("server.metadata.all(k, server.metadata[k] != '')", [put(f"k{n}") for n in range(24)]),
        (TAGGED, [tag("PUT", f"t{number}") for number in range(24)]),
    ],
)
async def test_many_calls_that_fit_together_all_pass(world, rule, calls):
    world.enforce(rule)
    world.add("s", tags=["env:a"], metadata={"owner": "me"})
    assert set(await world.statuses(*calls)) == {200}


async def test_so_do_many_calls_on_a_server_that_is_exempt(world):
    world.enforce(FIFTY_GB, exception="server.id == 's'")
    world.add("s")
    assert set(await world.statuses(*map(attach, range(10, 25)))) == {200}


async def test_a_server_that_breaks_a_rule_may_be_repaired_in_parallel(world):
    world.enforce(FIFTY_GB)
    world.add("s", volumes=["v30", "v29", "v28", "v27"])
    assert await world.statuses(detach(30), detach(29), detach(28), attach(1)) == [200] * 3 + [400]


async def test_too_many_ways_to_turn_out_are_a_conflict_and_never_an_allow(world):
    world.enforce("size(server.tags) != 20")
    world.add("s")
    decisions = [await world.decide(tag("PUT", f"t{number}")) for number in range(10)]
    assert [each.verdict.status for each in decisions] == [200] * 9 + [409]
    assert "Too many of them" in decisions[-1].verdict.violations[1].message


async def test_so_are_a_few_ways_with_too_many_edits(world, monkeypatch):
    monkeypatch.setattr(interleavings, "MAX_INTERLEAVED_EDITS", 20)
    world.enforce("size(server.tags) != 20")
    world.add("s")
    assert await world.statuses(*(tag("PUT", f"t{n}") for n in range(4))) == [200] * 3 + [409]


async def test_a_call_that_is_slow_to_judge_does_not_put_the_blame_on_the_store(world, monkeypatch):
    world.enforce("size(server.tags) != 20")
    world.add("s")
    await world.desk.check()
    may_end = threading.Event()
    monkeypatch.setattr(Judged, "against", lambda *_: may_end.wait(60))
    desk = world.another_desk(timeout=1)
    decision = await world.decide(tag("PUT", "t"), desk=desk)
    may_end.set()
    assert (decision.verdict.status, desk.is_failing) == (503, False)
    assert "beside the calls in progress" in decision.verdict.violations[0].message


async def test_calls_in_sequence_never_conflict(world):
    world.enforce(TAGGED)
    server = world.add("s", tags=["env:a"])
    for old, new in ["ab", "ba", "ab", "bc", "ca"]:
        assert await world.statuses(tag("PUT", f"env:{new}")) == [200]
        server["tags"].append(f"env:{new}")
        assert await world.statuses(tag("DELETE", f"env:{old}")) == [200]
        server["tags"].remove(f"env:{old}")
    assert world.desk.stats["conflict"] == 0


async def test_a_call_with_older_facts_does_not_miss_one_that_has_ended(world):
    world.enforce(TAGGED)
    server = world.add("s", tags=["env:a", "env:b"])
    slow = await world.begin(tag("DELETE", "env:b"))
    await world.desk.end((await world.decide(tag("DELETE", "env:a"))).id, "")
    server["tags"].remove("env:a")
    assert (await slow()).verdict.status == 400


async def test_a_move_counts_for_as_long_as_its_server_shows_it(world):
    world.enforce(PCI_IN_EAST)
    server = world.add("s")
    assert await world.statuses(act({"os-migrateLive": {"host": "w1"}})) == [200]
    server["status"] = "MIGRATING"
    world.pass_time(3600)
    assert await world.statuses(tag("PUT", "pci")) == [409]
    server["status"] = "ACTIVE"
    assert await world.statuses(tag("PUT", "pci")) == [200]


async def test_calls_on_different_servers_do_not_meet(world):
    world.enforce(TAGGED)
    for key in "st":
        world.add(key, tags=["env:a", "env:b"])
    calls = tag("DELETE", "env:a"), sent("DELETE", "servers/t/tags/env:b")
    assert await world.statuses(*calls) == [200, 200]


async def test_a_call_that_no_parallel_call_can_affect_does_not_touch_the_store(world, tmp_path):
    world.enforce(TAGGED)
    world.add("s", tags=["env:a"])
    calls = boot(server={"tags": ["env:a"]}), put("a"), tag("DELETE", "env:a")
    assert await world.statuses(*calls) == [200, 200, 400]
    assert not list(tmp_path.iterdir())


async def test_a_change_that_is_made_and_undone_twice_is_over(world):
    world.enforce(BIG_NEEDS_TAG)
    server = world.add("s", tags=["big"])
    for _ in range(2):
        assert await world.statuses(tag("DELETE", "big")) == [200]
        server["tags"] = []
        assert await world.statuses(tag("PUT", "big")) == [200]
        server["tags"] = ["big"]
    assert await world.statuses(act({"resize": {"flavorRef": 4}})) == [200]


async def test_a_move_that_nova_has_answered_counts_until_it_shows(world):
    world.enforce(PCI_IN_EAST)
    world.add("s")
    await world.desk.end((await world.decide(act({"evacuate": {"host": "w1"}}))).id, "")
    assert await world.statuses(tag("PUT", "pci")) == [409]


async def test_old_moves_of_servers_that_are_left_alone_do_not_fill_the_store(world, monkeypatch):
    monkeypatch.setattr(attempt, "MAX_RESERVED_BYTES", 4000)
    monkeypatch.setattr(attempt, "_MAX_EXPIRED_BYTES", 1000)
    world.enforce(PCI_IN_EAST)
    slow = world.add("s")
    assert await world.statuses(act({"os-migrateLive": {"host": "w1"}})) == [200]
    slow["status"] = "MIGRATING"
    for _ in range(12):
        assert await world.statuses(act({"migrate": None}, world.add()["id"])) == [200]
        world.pass_time(200)
    assert await world.statuses(tag("PUT", "pci")) == [409]
