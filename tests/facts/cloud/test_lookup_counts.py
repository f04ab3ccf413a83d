"""What each kind of call costs the cloud. benchmarks/live.py times the same on the real one."""

import asyncio

import pytest

from tests.facts.cloud.asking import ask, ask_all, until
from tests.facts.cloud.round_trips import CALLS, COOKBOOK, cost_of, furnish
from tests.facts.cloud.stand_in import GROUP, SERVER, reply
from webhook.judge import Judge
from webhook.policy import load
from webhook.resources.base.replies import Replies

# Round trips and requests: with the pack, and with the whole cookbook too.
COSTS = {
    "image boot": [(1, 4), (3, 16)],
    "volume boot": [(2, 3), (3, 17)],
    "boot on a port": [(1, 4), (3, 19)],
    "boot on `auto`, with a group": [(1, 4), (3, 17)],
    "resize": [(1, 3), (3, 16)],
    "rebuild": [(3, 9), (3, 14)],
    "unshelve": [(0, 0), (3, 11)],
    "migrate": [(0, 0), (3, 12)],
    "add a group": [(0, 0), (3, 8)],
    "attach a volume": [(0, 0), (3, 8)],
    "attach a port": [(0, 0), (3, 12)],
    "rename": [(1, 1), (2, 6)],
    "delete": [(0, 0), (1, 2)],
    "create a flavor": [(2, 2), (2, 3)],
    "set a port's groups": [(0, 0), (3, 5)],
}
SHOW_SERVER = f"GET .*/servers/{SERVER}$"


@pytest.fixture(scope="module")
def judges():
    return Judge(load(["builtin"])), Judge(load(["builtin", COOKBOOK]))


@pytest.fixture(autouse=True)
def furnished(stand_in):
    furnish(stand_in)


@pytest.mark.parametrize("name", CALLS)
async def test_the_cost_of_a_call(stand_in, judges, name):
    assert [await cost_of(CALLS[name], each, stand_in) for each in judges] == COSTS[name]


@pytest.mark.parametrize(("name", "found"), [("web", ["web-1"]), ("we", []), ("db", [])])
async def test_servers_are_listed_in_detail_only_if_one_has_the_name(cloud, stand_in, name, found):
    stand_in.things["servers"][0]["name"] = "web-1"
    servers = (await ask(cloud, "member", "server-name", f"demo/{name}"))["servers"]
    assert [each["name"] for each in servers] == found
    assert stand_in.count("/servers/detail") == len(found)


async def test_the_lookups_of_one_call_share_a_request_only_under_the_same_token(cloud, stand_in):
    questions = [(kind, SERVER) for kind in ("server", "server-attributes", "root-volume")]
    for _ in range(2):
        stand_in.seen.clear()
        _, answers = await ask_all(cloud, "member", questions)
        assert all(isinstance(each, dict) for each in answers)
        tokens = [each.headers["x-auth-token"] for each in stand_in.requests(SHOW_SERVER)]
        assert sorted(tokens) == ["member", "service"]


async def test_a_shared_request_that_fails_fails_each_lookup(cloud, stand_in):
    stand_in.on(SHOW_SERVER, reply(500, json={}))
    questions = [(kind, SERVER) for kind in ("server-attributes", "root-volume")]
    _, answers = await ask_all(cloud, "member", questions)
    assert [each.status for each in answers] == [503, 503]


async def test_groups_and_their_rules_take_one_request(cloud, stand_in):
    rule = {"id": "r", "security_group_id": GROUP, "direction": "ingress", "ethertype": "IPv4"}
    stand_in.things["security-groups"][0]["security_group_rules"] = [rule]
    questions = [
        ("security-groups", f"id={GROUP}"),
        ("security-group-rules", f"security_group_id={GROUP}"),
    ]
    _, answers = await ask_all(cloud, "member", questions)
    assert [[item["id"] for item in each["items"]] for each in answers] == [[GROUP], ["r"]]
    assert stand_in.count("/neutron/") == 1


async def test_a_group_that_is_shown_without_rules_is_not_taken_to_have_none(cloud, stand_in):
    del stand_in.things["security-groups"][0]["security_group_rules"]
    answer = await ask(cloud, "member", "security-group-rules", f"security_group_id={GROUP}")
    assert answer.status == 503


async def test_a_shared_request_lasts_as_long_as_some_lookup_waits_for_it():
    replies, requests = Replies(), []

    async def request():
        requests.append(asyncio.get_running_loop().create_future())
        return await requests[-1]

    first, second = (asyncio.create_task(replies.once("key", request)) for _ in range(2))
    await until(lambda: requests)
    first.cancel()
    await until(first.done)
    assert [each.cancelled() for each in requests] == [False]
    second.cancel()
    await until(requests[0].cancelled)
    later = asyncio.create_task(replies.once("key", request))
    await until(lambda: requests[1:])
    requests[1].set_result("answer")
    assert await later == "answer"
