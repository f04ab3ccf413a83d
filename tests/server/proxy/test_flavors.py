"""Showing flavors when their extra specs are hard to come by."""

from tests.facts.cloud.stand_in import MARK, flavor, reply

MEMBER = {"X-Auth-Token": "member"}
OPTED_IN = MEMBER | {"OpenStack-API-Version": "admission 1.1"}


def local_disks(answer):
    return {one["id"]: one.get("local_disks") for one in answer.json["flavors"]}


def test_a_list_that_hides_extra_specs_costs_one_more_request(proxy, nova):
    nova.things["flavors"] += [flavor(f"f{n}", 0, MARK) for n in range(100)]
    shown = local_disks(proxy.call("GET", "/v2.1/flavors/detail", None, MEMBER))
    assert shown == {"10": None, "50": False} | {f"f{n}": False for n in range(100)}
    assert len(nova.seen) == 2


def test_a_nova_too_old_to_list_them_is_asked_flavor_by_flavor(proxy, nova):
    nova.newest = 53
    answer = proxy.call("GET", "/v2.1/flavors/detail", None, OPTED_IN)
    assert local_disks(answer) == {"10": True, "50": False}


def test_unknown_is_never_shown_as_true(proxy, nova):
    nova.on("os-extra_specs", reply(500))
    assert "local_disks" not in proxy.call("GET", "/v2.1/flavors/50", None, MEMBER).json["flavor"]
    assert proxy.call("GET", "/v2.1/flavors/50", None, OPTED_IN).status == 503


def test_an_ordinary_flavor_and_a_fault_are_untouched(proxy, nova):
    for status, body in ((200, b'{"flavor":{"id":"10" ,"extra_specs":{}}}'), (503, b"<html>")):
        nova.on("/flavors/10", reply(status, body=body))
        assert proxy.call("GET", "/v2.1/flavors/10", None, MEMBER)[::2] == (status, body)


def test_with_opt_in_only_clients_that_ask_see_the_key(start_proxy, nova):
    proxy = start_proxy("--upstream", nova.url, "--local-disks-key", "opt-in")
    for path in ("/v2.1/flavors/detail", "/v2.1/flavors", "/v2.1/flavors/50", "/v2/flavors/50"):
        for version in ("compute 2.61", "compute 2.1, admission 1.0"):
            asked = nova.count("GET /v2")
            answer = proxy.call("GET", path, None, MEMBER | {"OpenStack-API-Version": version})
            assert b'"local_disks"' not in answer.body
            assert nova.count("GET /v2") == asked + 1  # and no lookup of extra specs
    both = MEMBER | {"OpenStack-API-Version": "compute 2.61, Admission 1.1"}
    answer = proxy.call("GET", "/v2.1/flavors/detail", None, both)
    assert local_disks(answer) == {"10": True, "50": False}

    new = {"flavor": {"name": "demo.a", "ram": 512, "vcpus": 1, "local_disks": False}}
    created = proxy.call("POST", "/v2.1/flavors", new, {"X-Auth-Token": "admin"})
    assert "local_disks" not in created.json["flavor"]
    assert nova.things["flavors"][-1]["extra_specs"] == MARK
