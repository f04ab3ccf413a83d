"""What Neutron's calls, and Nova's that it passes on, do to servers and groups in an inventory."""

import pytest

from tests.calls.examples import (
    APP,
    ARCHIVE,
    BATCH,
    DB,
    DEMO,
    LAB,
    WEB,
    act,
    booting,
    group,
    network,
    port,
)
from tests.calls.support import SAMPLE, call, facts, neutron
from tests.support.policies import LAB_PROJECT, policy
from webhook.calls import catalog, read
from webhook.judge import Judge
from webhook.model import Gap
from webhook.model.facts import OF_KIND, OF_SUBJECT
from webhook.policy.loader import load_texts
from webhook.variables.lookups import Lookups
from webhook.variables.networking.subjects import parts_of

FLOATING, SPARE = (f"66666666-0000-4000-8000-00000000000{number}" for number in (1, 2))
USUAL = {"project_id": DEMO, "network_id": network(2), "port_security_enabled": True}
CLOUD = SAMPLE.extended(
    {
        "servers": [
            {"id": key, "name": key, "tenant_id": DEMO, "status": status}
            for key, status in (("new", "BUILD"), ("gone", "SOFT_DELETED"), ("vlans", "ACTIVE"))
        ],
        "ports": [
            {
                "id": "first",
                "device_id": "vlans",
                **USUAL,
                "fixed_ips": [{"ip_address": "10.0.0.1"}],
            }
            | {"trunk_details": {"trunk_id": "t", "sub_ports": [{"port_id": "sub"}]}},
            {
                "id": "second",
                "device_id": "vlans",
                **USUAL,
                "fixed_ips": [{"ip_address": "10.0.0.2"}],
            },
            {"id": "sub", **USUAL, "security_groups": [group(3)], "device_owner": "trunk:subport"},
            {"id": "kept", "device_id": "gone", **USUAL},
            {"id": "lent", **USUAL, "project_id": LAB_PROJECT, "network_id": "ours"},
        ],
        "networks": [{"id": "ours", "name": "ours", "project_id": DEMO}],
    }
)


def subjects(sent, *paths, kind="server", token=None, source=CLOUD):
    needs = {OF_KIND + kind, *(OF_SUBJECT + path for path in paths)}
    return facts(sent, source, needs, token or "demo-member").subjects


def ports_after(sent, field, token=None):
    """By server, one field of each of its ports."""
    found = subjects(sent, f"server.ports.{field}", token=token)
    return {each.id: [one[field] for one in each.after.values["server"]["ports"]] for each in found}


def refusal(sent, token=None):
    (subject,) = subjects(sent, "server.ports.id", token=token)
    (gap,) = subject.after.gaps.values()
    return gap.status, gap.message


def update(key, **fields):
    return neutron("PUT", f"ports/{key}", {"port": fields})


def new_rule(group_id, **fields):
    rule = {"security_group_id": group_id, "direction": "ingress", **fields}
    return neutron("POST", "security-group-rules", {"security_group_rule": rule})


def test_a_port_that_changes_its_device_touches_both_servers():
    moved = ports_after(update(port(5), device_id=DB.upper() + " "), "id")
    assert moved == {DB: [port(2), port(5)], ARCHIVE: []}


@pytest.mark.parametrize(
    "sent",
    [update(port(1), device_id=""), update(port(1), device_id=DB), update("sub", device_owner="")],
)
def test_a_plugged_port_cannot_be_hidden(sent):
    status, message = refusal(sent)
    assert (status, "would stay plugged" in message) == (409, True)


def test_nova_unplugs_a_port_and_repeats_its_device():
    unbind = update(port(1), device_id="", **{"binding:host_id": None})
    assert ports_after(unbind, "id") == {WEB: []}
    assert subjects(update(port(1), device_id=WEB), "server.ports") == ()


def test_a_port_for_a_building_server_is_what_the_boot_foresaw():
    asked = {"port": {"device_id": "new", "network_id": network(2), "tenant_id": DEMO}}
    (made,) = subjects(neutron("POST", "ports", asked), "server.ports", "server.status")
    (booted,) = subjects(booting(networks=[{"uuid": network(2)}]), "server.ports", "server.status")
    assert made.after.values == booted.after.values
    assert made.before.values["server"]["ports"] == []
    assert made.after.values["server"]["ports"][0]["security_groups"][0]["id"] == group(1)


def test_a_project_without_a_default_group_gets_the_default_rules():
    source = SAMPLE.extended({"tokens": {"t": {"user_id": "u", "project_id": "fresh"}}})
    sent = booting(networks=[{"uuid": network(2)}])
    (booted,) = subjects(sent, "server.ports.security_groups", source=source, token="t")
    ((default,),) = (each["security_groups"] for each in booted.after.values["server"]["ports"])
    rules = [(each["direction"], each["remote_cidr"]) for each in default["rules"]]
    assert (default["id"], default["name"]) == ("", "default")
    assert {(each["id"], each["remote_group_id"]) for each in default["rules"]} == {("", "")}
    assert rules == [("egress", "0.0.0.0/0"), ("ingress", "")]


def test_a_subport_is_a_port_of_its_trunks_server():
    assert ports_after(update("sub", port_security_enabled="no"), "port_security") == {
        "vlans": [True, False, True]
    }
    assert [each.id for each in subjects(new_rule(group(3)), "server.ports.id")] == ["vlans"]
    add = neutron("PUT", "trunks/t/add_subports", {"sub_ports": [{"port_id": port(9)}]})
    assert ports_after(add, "id") == {"vlans": ["first", port(9), "sub", "second"]}
    assert ports_after(neutron("DELETE", "trunks/t"), "id") == {"vlans": ["first", "second"]}


def test_what_a_search_by_project_would_miss_is_refused():
    add = neutron("PUT", "trunks/t/add_subports", {"sub_ports": [{"port_id": "lent"}]})
    forwarding = {"port_forwarding": {"internal_port_id": "lent"}}
    forward = neutron("POST", f"floatingips/{SPARE}/port_forwardings", forwarding)
    assert [refusal(each)[0] for each in (add, forward)] == [409, 409]


def test_a_floating_ip_moves_from_one_server_to_another():
    moved = {WEB: [[]], DB: [["203.0.113.10"]]}
    sent = neutron("PUT", f"floatingips/{FLOATING}", {"floatingip": {"port_id": port(2)}})
    assert ports_after(sent, "floating_ips") == moved
    assert (
        ports_after(act(DB, "addFloatingIp", {"address": "203.0.113.10"}), "floating_ips") == moved
    )
    emptied = neutron("PUT", f"floatingips/{FLOATING}", {"floatingip": {}})
    for sent in (emptied, call("DELETE", f"/v2.1/os-floating-ips/{FLOATING}")):
        assert ports_after(sent, "floating_ips") == {WEB: [[]]}


def test_nova_may_give_a_floating_ip_to_any_port():
    sent = act("vlans", "addFloatingIp", {"address": "203.0.113.11"})
    (subject,) = subjects(sent, "server.ports.floating_ips")
    (choice,) = subject.after.choices
    options = [each.values["server"]["ports"] for each in choice.options]
    assert [[len(one["floating_ips"]) for one in each] for each in options] == [
        [1, 0, 0],
        [0, 0, 1],
    ]


def test_a_group_is_one_view_for_itself_and_for_its_servers():
    sent = new_rule(group(1), protocol=6)
    (own,) = subjects(sent, "security_group", kind="security-group")
    servers = subjects(sent, "server.ports.security_groups")
    assert [each.id for each in servers] == [WEB, DB, APP, BATCH, ARCHIVE]
    for each in servers:
        first = each.after.values["server"]["ports"][0]["security_groups"][0]
        assert first == own.after.values["security_group"]
    assert [rule["id"] == "" for rule in first["rules"]] == [False, False, True]


def test_novas_proxy_makes_the_rule_that_nova_sends_on():
    asked = {"parent_group_id": group(2), "ip_protocol": "TCP", "from_port": "22", "to_port": 22}
    sent = call("POST", "/v2.1/os-security-group-rules", {"security_group_rule": asked})
    direct = new_rule(group(2), protocol="tcp", port_range_min=22, port_range_max=22)
    assert subjects(sent, "server.ports")[0].after == subjects(direct, "server.ports")[0].after


def test_a_default_rule_is_judged_on_the_default_group_of_a_new_project():
    rule = {"direction": "ingress", "used_in_default_sg": "yes"}
    sent = neutron("POST", "default-security-group-rules", {"default_security_group_rule": rule})
    (subject,) = subjects(sent, "security_group", kind="security-group", token="demo-admin")
    states = (each.values["security_group"]["rules"] for each in (subject.before, subject.after))
    assert [[rule["public"] for rule in each] for each in states] == [
        [True, False],
        [True, False, True],
    ]


@pytest.mark.parametrize("key", [port(6), "nothing", "a\nb"])
def test_a_hidden_port_is_like_one_that_does_not_exist(key):
    sent = neutron("POST", "floatingips", {"floatingip": {"port_id": key}})
    assert refusal(sent) == (404, f"There is no port {key}, or this project cannot see it.")


def test_a_group_that_the_caller_cannot_see_is_not_described():
    assert refusal(update(port(1), security_groups=[group(4)]))[0] == 404
    assert list(ports_after(update(port(6), security_groups=[group(1)]), "id", "demo-admin")) == [
        LAB
    ]


def test_only_nova_takes_the_ports_of_a_soft_deleted_server_unjudged():
    sent = neutron("DELETE", "ports/kept")
    assert [ports_after(sent, "id", who) for who in ("demo-admin", None)] == [{}, {"gone": []}]


def test_a_port_on_no_server_still_has_two_states():
    request = read(neutron("POST", "floatingips", {"floatingip": {"port_id": port(7)}}))
    operation = catalog.BY_NAME["neutron", request.operation]
    lookups = Lookups(SAMPLE.identify(None), SAMPLE, {})
    edits = operation.variables(request, None, lookups, operation.effect).edits()
    ((_, after, before, *_),) = parts_of(edits, lookups)
    assert (before.id(), before.floating_ips(), after.floating_ips()) == (port(7), [], [""])


class Counting:
    def __init__(self):
        self.kinds = set()
        self.identify = SAMPLE.identify

    def look(self, kind, key, caller):
        self.kinds.add(kind)
        return SAMPLE.look(kind, key, caller)


@pytest.mark.parametrize(
    ("sent", "kinds"),
    [
        (update(port(1), name="x", allowed_address_pairs=[]), set()),
        (neutron("POST", "ports", {"port": {"network_id": network(2)}}), set()),
        (neutron("PUT", f"networks/{network(2)}", {"network": {"name": "x"}}), set()),
        (new_rule(group(1)), set()),
        (update(port(1), security_groups=[]), {"ports", "servers", "security-groups"}),
    ],
)
def test_only_what_a_rule_reads_is_looked_up(sent, kinds):
    rule = "resource: server\nrequire: server.ports.all(p, p.security_groups.all(g, g.name != 'x'))"
    source = Counting()
    assert (
        Judge(load_texts({"p.yaml": policy(f"{rule}\nmessage: No.")}))
        .judge(sent, source)
        .verdict.allowed
    )
    assert source.kinds == kinds


@pytest.mark.parametrize(
    "path", ["port_security", "allowed_address_pairs", "floating_ips", "security_groups.rules"]
)
def test_what_an_older_inventory_lacks_is_unknown(path):
    old = {
        "servers": [{"id": "s", "tenant_id": "p", "status": "ACTIVE"}],
        "ports": [{"id": "a", "device_id": "s", "network_id": "n", "security_groups": ["g"]}],
        "security_groups": [{"id": "g", "name": "web"}],
        "tokens": {"t": {"user_id": "u", "project_id": "p"}},
    }
    source, path = type(SAMPLE)().extended(old), f"server.ports.{path}"
    (subject,) = subjects(act("s", "lock"), path, source=source, token="t")
    assert isinstance(subject.after.gaps[path], Gap)
    assert subject.after.gaps[path].status == 503
