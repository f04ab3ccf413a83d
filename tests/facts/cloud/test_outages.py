"""The whole service while Keystone or Nova is down, hanging or flapping."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.facts.cloud.stand_in import (
    IMAGE,
    PASSWORD,
    hang,
    hang_up,
    reply,
    running_stand_in,
)
from tests.support.serving import serve, wait_for

TOKEN = "token-of-a-member"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with running_stand_in() as stand_in:
        stand_in.on("", hang_up)  # the cloud is down at start-up
        env = stand_in.write_clouds_yaml(tmp_path_factory.mktemp("outages"))
        flags = ("--os-cloud", "stand-in", "--lookup-timeout", 2, "--cache-entries", 0)
        with serve(*flags, env=env) as server:
            assert wait_for(lambda: server.events("lookup_failed"))[0]["kind"] == "login"
            assert boot(server, "10").status == 503
            yield stand_in, server


@pytest.fixture
def healthy(running):
    stand_in, server = running
    stand_in.reset()
    stand_in.tokens[TOKEN] = stand_in.tokens["member"]
    wait_for(lambda: boot(server, "10").status == 200)
    return running


def boot(server, flavor):
    body = {"server": {"name": "a", "flavorRef": flavor, "imageRef": IMAGE}}
    return server.call("POST", "/v1/boot", body, {"X-Auth-Token": TOKEN})


def assert_all_logged(server, answers):
    logged = {record["id"] for record in server.decisions()}
    assert {answer.headers["X-OpenStack-Request-ID"] for answer in answers} <= logged
    assert not any(secret in server.stdout() + server.stderr() for secret in (TOKEN, PASSWORD))


@pytest.mark.parametrize("service", ["/identity", "/compute"])
def test_a_hanging_service_is_a_503_until_it_answers_again(healthy, service):
    stand_in, server = healthy
    stand_in.on(service, hang)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda flavor: boot(server, flavor), ["10", "50"] * 4))
    assert {(answer.status, answer.headers["Retry-After"]) for answer in answers} == {(503, "1")}
    assert server.call("GET", "/v1/forward/v2.1/servers").status == 200  # needs no fact
    assert_all_logged(server, answers)
    stand_in.faults.clear()
    wait_for(lambda: boot(server, "10").status == 200)


@pytest.mark.parametrize("service", ["/identity", "/compute"])
def test_a_flapping_service_never_causes_a_wrong_answer(healthy, service):
    stand_in, server = healthy
    faults = [reply(500), None, hang_up, None, None, reply(text="<html>"), None, reply(401), None]
    turns = itertools.cycle([*faults, None, reply(json={})])

    async def flap(request):
        fault = next(turns)
        return await fault(request) if fault else None

    stand_in.on(service, flap)
    flavors = ["10", "50"] * 60
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda flavor: boot(server, flavor), flavors))
    seen = {(flavor, answer.status) for flavor, answer in zip(flavors, answers, strict=True)}
    assert seen == {("10", 200), ("10", 503), ("50", 400), ("50", 503)}
    assert_all_logged(server, answers)


def test_an_outage_matters_only_to_the_rules_that_need_the_fact(healthy):
    stand_in, server = healthy
    stand_in.on("/compute", reply(500))
    flavor = {"flavor": {"name": "new", "ram": 512, "vcpus": 1, "disk": 1}}
    assert server.call("POST", "/v1/flavor-create", flavor, {"X-Auth-Token": "admin"}).status == 200
    assert server.call("POST", "/v1/flavor-create", flavor, {"X-Auth-Token": TOKEN}).status == 403
    wait_for(lambda: server.metric("lookups_total", kind="flavor-name", result="failed"))
