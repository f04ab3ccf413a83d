"""The list of a live cloud's hosts."""

import pytest

from tests.facts.cloud.asking import ask
from tests.facts.cloud.stand_in import reply

EDGE = {"name": "a", "availability_zone": "edge", "hosts": ["c2"]}


async def test_a_host_that_is_down_is_still_enabled(cloud, stand_in):
    stand_in.things["os-services"] = [
        {"host": "c2", "status": "disabled", "state": "up", "zone": "edge"},
        {"host": "c1", "status": "enabled", "state": "down", "zone": "nova"},
    ]
    stand_in.things["os-aggregates"] = [EDGE, {"name": "ssd", "availability_zone": None}]
    assert await ask(cloud, "member", "hosts", "all") == {
        "hosts": [
            {"name": "c1", "availability_zone": "nova", "enabled": True},
            {"name": "c2", "availability_zone": "edge", "enabled": False},
        ],
        "aggregate_zones": ["edge"],
    }


async def test_only_an_aggregate_tells_the_zone_of_a_host_in_a_down_cell(cloud, stand_in):
    stand_in.things["os-services"] = [{"host": "c2", "status": "UNKNOWN"}]
    assert "cells is down" in (await ask(cloud, "member", "hosts", "all")).message
    stand_in.things["os-aggregates"] = [EDGE]
    assert (await ask(cloud, "member", "hosts", "all"))["hosts"] == [
        {"name": "c2", "availability_zone": "edge", "enabled": True}
    ]


@pytest.mark.parametrize("route", ["os-services", "os-aggregates"])
async def test_a_hidden_list_makes_the_hosts_unavailable(cloud, stand_in, route):
    stand_in.on(route, reply(403))
    assert (await ask(cloud, "member", "hosts", "all")).status == 503
