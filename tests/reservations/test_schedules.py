"""Random schedules of calls. Whatever is allowed, the rules must hold at every moment.

Each call looks its facts up, is judged some time later, and later still takes effect or fails.
"""

import copy
import os
import random
from collections import Counter

import pytest

from tests.reservations.test_changes import detach, put, retag, tag
from tests.reservations.test_counts import resize
from tests.reservations.test_names import rename
from tests.reservations.world import FLAVORS, VOLUME_SIZES, attach, boot, sent

SEEDS = int(os.environ.get("SCHEDULE_SEEDS", 3))


def alive(servers):
    return [each for each in servers.values() if each["status"] != "DELETED"]


def on_s(holds):
    return lambda servers: holds(servers["s"])


def tags_call(rng):
    name, tags = rng.choice("abcd"), rng.sample("abcd", 2)
    return rng.choice(
        [
            (tag("PUT", name), lambda s: s.update(tags=sorted({*s["tags"], name}))),
            (tag("DELETE", name), lambda s: s.update(tags=sorted({*s["tags"]} - {name}))),
            (tag("DELETE", name), lambda s: s.update(tags=sorted({*s["tags"]} - {name}))),
            (retag(*tags), lambda s: s.update(tags=sorted(tags))),
        ]
    )


def metadata_call(rng):
    key, value = rng.choice("abc"), rng.choice("xy")
    whole = {key: value, rng.choice("abc"): "x"}
    return rng.choice(
        [
            (put(key, value), lambda s: s["metadata"].update({key: value})),
            (sent("DELETE", f"servers/s/metadata/{key}"), lambda s: s["metadata"].pop(key, None)),
            (
                sent("PUT", "servers/s/metadata", {"metadata": whole}),
                lambda s: s.update(metadata=whole),
            ),
        ]
    )


def volume_call(rng):
    size = rng.choice([10, 15, 20, 25, 30])
    key = f"v{size}"
    if rng.random() < 0.6:
        return attach(size), lambda s: s.update(volumes=sorted({*s["volumes"], key}))
    return detach(size), lambda s: s.update(volumes=sorted({*s["volumes"]} - {key}))


def resize_call(rng):
    flavor = rng.choice(list(FLAVORS))
    return resize(flavor), lambda s: s.update(flavor=flavor)


def on_the_server(*kinds):
    def draw(rng, world):
        call, effect = rng.choice(kinds)(rng)
        return call, lambda: effect(world.servers["s"])

    return draw


def in_the_project(rng, world):
    name, flavor, key = rng.choice("abc"), rng.choice("134"), rng.choice(alive(world.servers))["id"]
    fields = {"name": name, "flavor": flavor, "group": rng.random() < 0.7, "user": rng.choice("uv")}
    server = world.servers[key]
    old_flavor = server["flavor"]

    def resized():
        if server["flavor"] == old_flavor:  # Nova refuses a resize until the last is confirmed
            server["flavor"] = flavor

    return rng.choice(
        [
            *[(boot(**fields), lambda: world.add(**fields)["id"])] * 3,
            (resize(flavor, key), resized),
            (rename(key, name), lambda: server.update(name=name)),
            *[(sent("DELETE", f"servers/{key}"), lambda: server.update(status="DELETED"))]
            * (key != "s"),
        ]
    )


def at_most(limit, key):
    return lambda servers: max(Counter(map(key, alive(servers))).values()) <= limit


SCENES = [
    (
        "server.tags.exists(t, t in ['a', 'b', 'c']) && size(server.tags) <= 3",
        on_s(lambda s: {*s["tags"]} & {*"abc"} and len(s["tags"]) <= 3),
        on_the_server(tags_call),
    ),
    (
        "!('c' in server.tags && 'd' in server.tags)"
        " || ('a' in server.tags) != ('b' in server.tags)",
        on_s(lambda s: not {*"cd"} <= {*s["tags"]} or len({*"ab"} & {*s["tags"]}) == 1),
        on_the_server(tags_call),
    ),
    (
        "server.metadata.exists(k, server.metadata[k] == 'x')",
        on_s(lambda s: "x" in s["metadata"].values()),
        on_the_server(metadata_call),
    ),
    (
        "sum(server.disks.filter(d, d.id != '').map(d, d.size_gb))"
        " <= ('a' in server.tags ? 60 : 30)",
        on_s(
            lambda s: sum(map(VOLUME_SIZES.get, s["volumes"])) <= (60 if "a" in s["tags"] else 30)
        ),
        on_the_server(volume_call, volume_call, tags_call),
    ),
    (
        {"when": "server.flavor.vcpus > 2", "require": "get(server.metadata, 'a', '') == 'x'"},
        on_s(lambda s: FLAVORS[s["flavor"]][1] <= 2 or s["metadata"].get("a") == "x"),
        on_the_server(resize_call, metadata_call),
    ),
    (
        "get(usage.resources, 'VCPU', 0) <= 9",
        lambda servers: sum(FLAVORS[each["flavor"]][1] for each in alive(servers)) <= 9,
        in_the_project,
    ),
    ("usage.user.servers <= 2", at_most(2, lambda s: s["user"]), in_the_project),
    ("!server.name_taken", at_most(1, lambda s: s["name"]), in_the_project),
    (
        "server.server_groups.all(g, g.size <= 2)",
        at_most(2, lambda s: s["group"] or s["id"]),
        in_the_project,
    ),
]


async def run(world, rng, holds, draw, steps):
    """Returns how often each status was given."""
    hears_answers = rng.random() < 0.5  # as the proxy does
    world.add("s", name="s", tags=["a", "b"], metadata={"a": "x", "b": "x"})
    looking, running, statuses, story = [], [], Counter(), []
    for _ in range(steps):
        step = rng.choices(["begin", "judge", "land"], [2, len(looking), len(running)])[0]
        if step == "begin":
            call, effect = draw(rng, world)
            looking.append((call, effect, await world.begin(call)))
        elif step == "judge":
            call, effect, finish = looking.pop(rng.randrange(len(looking)))
            decision = await finish()
            statuses[decision.verdict.status] += 1
            story.append(f"{decision.verdict.status} {call.method} {call.path} {call.body}")
            if decision.verdict.allowed:
                running.append((decision.id, effect, story[-1]))
        else:
            decision_id, effect, told = running.pop(rng.randrange(len(running)))
            if rng.random() < 0.2:
                if hears_answers:
                    await world.desk.release(decision_id)
                continue
            made = effect()
            story.append(f"    took effect: {told}")
            assert holds(world.servers), "\n".join(story)
            if hears_answers:
                await world.desk.end(decision_id, made if "/servers " in told else "")
    for _, _, finish in looking:
        await finish()
    return statuses


@pytest.mark.parametrize(
    ("seed", "steps"),
    [(0, 90), *(pytest.param(seed, 150, marks=pytest.mark.slow) for seed in range(1, SEEDS))],
)
@pytest.mark.parametrize("scene", range(len(SCENES)))
async def test_no_schedule_breaks_a_rule(world, scene, seed, steps):
    rule, holds, draw = SCENES[scene]
    world.enforce(rule)
    statuses = await run(world, random.Random(seed * 100 + scene), holds, draw, steps)
    assert statuses[200] > 1


@pytest.mark.parametrize("scene", range(len(SCENES)))
async def test_calls_in_sequence_behind_a_gateway_never_conflict(world, scene):
    """Calls that change nothing are left out, since nothing can show that they have ended."""
    rule, _, draw = SCENES[scene]
    world.enforce(rule)
    world.add("s", name="s", tags=["a", "b"], metadata={"a": "x", "b": "x"})
    rng, story = random.Random(scene), []
    for _ in range(20):
        call, effect = draw(rng, world)
        before = copy.deepcopy(world.servers)
        effect()
        after, world.servers = world.servers, before
        if after == before:
            continue
        (status,) = await world.statuses(call)
        story.append(f"{status} {call.method} {call.path} {call.body}")
        assert status != 409, "\n".join(story)
        if status == 200:
            world.servers = after
