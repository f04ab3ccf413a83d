"""A create of several steps, when one of them fails or the client leaves."""

import json

import pytest

from tests.facts.cloud.stand_in import MARK, hang_up, reply
from tests.support.serving import wait_for

ADMIN = {"X-Auth-Token": "admin"}
DISKLESS = {"name": "demo.a", "ram": 512, "vcpus": 1, "local_disks": False}
PRIVATE = DISKLESS | {"os-flavor-access:is_public": False}


def create(proxy, flavor=DISKLESS, headers=ADMIN):
    return proxy.call("POST", "/v2.1/flavors", {"flavor": flavor}, headers)


def made(nova):
    return [flavor for flavor in nova.things["flavors"] if flavor["name"] == "demo.a"]


@pytest.mark.parametrize("fault", [reply(500), reply(409), reply(403), hang_up])
def test_if_the_mark_fails_the_flavor_is_removed_and_the_client_told(proxy, nova, fault):
    nova.on("POST .*os-extra_specs", fault)
    answer = create(proxy)
    assert answer.status == 502
    assert "could not set its extra spec admission:local_disks=false" in answer.fault["message"]
    assert "The flavor was removed. Request ID: req-" in answer.fault["message"]
    assert not made(nova)
    tokens = [one.headers["x-auth-token"] for one in nova.requests("POST .*os-extra_specs")]
    assert tokens in (["admin"], ["admin", "service"])


def test_if_the_grant_fails_the_flavor_is_removed(proxy, nova):
    nova.on("POST .*/action", reply(500))
    answer = create(proxy, PRIVATE, {"X-Auth-Token": "creator"})
    assert "could not give your project access" in answer.fault["message"]
    assert not made(nova)


def test_if_it_cannot_be_removed_the_client_and_the_operator_learn_its_id(proxy, nova):
    nova.on("POST .*os-extra_specs|DELETE", reply(500))
    message = create(proxy).fault["message"]
    assert message.startswith("Nova created flavor new,")
    assert "ask an admin to delete it. Request ID: req-" in message
    assert proxy.events("flavor_left_behind")[-1]["flavor"] == "new"


@pytest.mark.parametrize("fault", [hang_up, reply(text="OK")])
def test_if_nova_does_not_say_what_it_made_nothing_is_deleted(proxy, nova, fault):
    nova.on("POST /v2.1/flavors$", fault)
    answer = create(proxy)
    assert (answer.status, nova.count("POST /v2"), nova.count("DELETE")) == (502, 1, 0)
    assert "did not say whether it created the flavor" in answer.fault["message"]


def test_novas_refusal_is_passed_on_and_ends_it(proxy, nova):
    nova.on("POST /v2.1/flavors$", reply(409, json={"conflictingRequest": {"code": 409}}))
    assert create(proxy).json == {"conflictingRequest": {"code": 409}}
    assert nova.count("(POST|DELETE) /v2") == 1


@pytest.mark.parametrize("flavor_id", ["..", "detail"])
def test_a_flavor_that_could_not_be_marked_or_removed_is_not_begun(proxy, nova, flavor_id):
    assert create(proxy, DISKLESS | {"id": flavor_id}).status == 400
    assert not made(nova)


def test_it_is_finished_though_the_client_leaves_and_the_server_is_told_to_stop(start_proxy, nova):
    proxy = start_proxy("--upstream", nova.url)
    released = nova.hold("POST /v2.1/flavors$")
    body = json.dumps({"flavor": DISKLESS})
    head = "POST /v2.1/flavors HTTP/1.1\r\nHost: a\r\nX-Auth-Token: admin"
    with proxy.connect() as connection:
        connection.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        wait_for(lambda: nova.count("POST /v2.1/flavors$"))
    proxy.process.terminate()
    wait_for(lambda: proxy.events("stopping"))
    released.set()
    assert proxy.process.wait(60) == 0
    assert [flavor["extra_specs"] for flavor in made(nova)] == [MARK]
