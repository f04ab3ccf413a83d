"""Lookups start beside the check of a new token, and nothing comes of them unless it is good."""

import asyncio
import json

import pytest

from tests.facts.cloud.stand_in import IMAGE, reply
from tests.support.serving import wait_for
from webhook.facts.cloud.view import MAX_EARLY_LOOKUPS
from webhook.judge import Judge
from webhook.model import Call
from webhook.policy import load

JUDGE = Judge(load(["builtin"]))
TOKEN_CHECK = "GET /identity/v3/auth/tokens"
FLAVOR = "GET .*/flavors/50"


def boot(cloud, token="member", **more):
    server = {"name": "vm", "flavorRef": "50", "imageRef": IMAGE, **more}
    call = Call("POST", "/v2.1/servers", {"x-auth-token": token}, {"server": server})
    return asyncio.create_task(JUDGE.judge_live(call, cloud.view(call)))


async def seen(stand_in, pattern, count=1):
    await asyncio.to_thread(wait_for, lambda: stand_in.count(pattern) >= count)


async def test_a_cold_image_boot_sends_all_its_lookups_before_the_token_is_checked(cloud, stand_in):
    released = stand_in.hold(TOKEN_CHECK)
    judging = boot(cloud)
    await seen(stand_in, "GET", 4)
    assert (cloud.cached, judging.done()) == (0, False)
    released.set()
    assert "has no local disks" in (await judging).verdict.violations[0].message
    assert stand_in.count("GET") == 4


@pytest.mark.parametrize(("keystone_says", "status"), [(404, 401), (500, 503)])
async def test_answers_for_a_token_that_is_not_known_good_are_dropped(
    cloud, stand_in, keystone_says, status
):
    stand_in.on(TOKEN_CHECK, reply(keystone_says, json={}))
    released = stand_in.hold(TOKEN_CHECK)
    judging = boot(cloud)  # Nova and Glance still take the token, as from their own caches
    await seen(stand_in, "GET", 4)
    released.set()
    decision = await judging
    assert (decision.verdict.status, decision.facts.answers, cloud.cached) == (status, {}, 0)
    assert "flavor-50" not in json.dumps(decision.verdict)
    assert {kind for kind, _ in cloud.stats} == {"token"}


async def test_a_bad_token_costs_the_cloud_a_bounded_number_of_lookups(cloud, stand_in):
    disks = [
        {"source_type": "image", "destination_type": "volume", "volume_size": 1}
        | {"uuid": f"{IMAGE[:-3]}{n + 100}", "boot_index": n}
        for n in range(50)
    ]
    released = stand_in.hold(TOKEN_CHECK)
    judging = boot(cloud, "forged", imageRef="", block_device_mapping_v2=disks)
    await seen(stand_in, "GET", MAX_EARLY_LOOKUPS)
    released.set()
    assert (await judging).verdict.status == 401
    assert stand_in.count("GET") <= 1 + 2 * MAX_EARLY_LOOKUPS


async def test_a_token_that_needs_the_service_token_is_asked_for_again_with_it(cloud, stand_in):
    rules = {"access_rules": [{"service": "compute", "method": "POST", "path": "/v2.1/servers"}]}
    stand_in.tokens["member"]["application_credential"] = rules

    async def refuse_it_alone(request):
        return None if "X-Service-Token" in request.headers else await reply(401, json={})(request)

    stand_in.on(FLAVOR, refuse_it_alone)
    assert "has no local disks" in (await boot(cloud)).verdict.violations[0].message
