"""Requests that wait for a hanging service leave room for the others."""

import asyncio

import pytest

from tests.facts.cloud.asking import ask, ask_all, identify, until
from tests.facts.cloud.stand_in import IMAGE, token_data
from webhook.facts.cloud import Cloud, waiters

LIMIT = 14  # of 16 in flight


@pytest.fixture
async def cloud(stand_in, monkeypatch):
    monkeypatch.setattr(waiters, "GRACE_SECONDS", 0.02)
    async with Cloud(stand_in.account, timeout=60, max_in_flight=16) as connected:
        await identify(connected, "member")
        yield connected


def start(cloud, count, kind):
    return [asyncio.create_task(ask(cloud, "member", kind, f"x{n}")) for n in range(count)]


def finished(tasks):
    return [task.result() for task in tasks if task.done()]


@pytest.mark.parametrize(
    ("service", "kind", "healthy"),
    [
        ("Cinder", "volume", ("image", IMAGE)),
        ("Glance", "image", ("volume", "v1")),
        ("Nova", "server", ("image", IMAGE)),
        ("Keystone", "token", ("image", IMAGE)),
    ],
)
async def test_the_excess_fails_and_other_services_go_on(cloud, stand_in, service, kind, healthy):
    if kind == "token":
        released = stand_in.hold("/identity")
        stand_in.tokens |= {f"x{n}": token_data("demo", "member") for n in range(20)}
        tasks = [asyncio.create_task(ask(cloud, f"x{n}", "flavor", "x")) for n in range(20)]
    else:
        released = stand_in.hold(r"/x\d+$")
        tasks = start(cloud, 20, kind)
    await until(lambda: len(finished(tasks)) == 20 - LIMIT)
    for gap in finished(tasks):
        assert gap.status == 503
        assert gap.message.endswith(f"too many requests are waiting for {service}. Try again.")
    assert (await ask(cloud, "member", *healthy))["id"] == healthy[1]
    released.set()
    assert (await asyncio.gather(*tasks))[: LIMIT - 1] == [None] * (LIMIT - 1)
    assert cloud.stats[kind, "failed"] == 20 - LIMIT + 1  # one made room for the healthy request


async def test_two_hanging_services_share_the_limit(cloud, stand_in):
    released = stand_in.hold(r"/x\d+$")
    tasks = start(cloud, 12, "volume") + start(cloud, 12, "server")
    await until(lambda: len(finished(tasks)) == 24 - LIMIT)
    released.set()
    assert (await asyncio.gather(*tasks)).count(None) == LIMIT


async def test_a_burst_that_is_answered_within_the_grace_is_not_refused(cloud, monkeypatch):
    monkeypatch.setattr(waiters, "GRACE_SECONDS", 60)
    assert await asyncio.gather(*start(cloud, 100, "volume")) == [None] * 100


async def test_a_request_counts_once_however_much_it_asks(cloud, stand_in, monkeypatch):
    monkeypatch.setattr(waiters, "GRACE_SECONDS", 0)
    questions = [(kind, f"x{n}") for kind in ("volume", "server") for n in range(2)]
    answers = await asyncio.gather(*(ask_all(cloud, "member", questions) for _ in range(LIMIT)))
    assert [found for _, found in answers] == [[None] * 4] * LIMIT
