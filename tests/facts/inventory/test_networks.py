"""An inventory in place of Neutron."""

import json

import pytest

from tests.calls.support import SAMPLE, server
from webhook.facts.inventory import Inventory, load_inventory
from webhook.model import Caller, Gap

OWNER, GUEST = Caller("u", "owner"), Caller("u", "guest")
ADMIN = Caller("u", "admins", roles=("admin",))
NEUTRON = Inventory().extended(
    {
        "networks": [
            {"id": "private", "name": "net", "project_id": "owner"},
            {"id": "guests", "name": "net", "tenant_id": "guest"},
            {"id": "shared", "name": "shared", "project_id": "owner", "shared": True},
            {"id": "external", "name": "public", "project_id": "admins", "router:external": True},
        ],
        "security_groups": [
            {"id": "g1", "name": "web", "project_id": "owner"},
            {"id": "g2", "name": "web", "project_id": "guest"},
            {"id": "g3", "name": "common", "project_id": "owner", "shared": True},
            {"id": "g4", "name": "", "project_id": "owner"},
        ],
        "ports": [
            {"id": "own", "project_id": "owner", "network_id": "private", "device_id": "s"},
            {
                "id": "lent",
                "project_id": "guest",
                "network_id": "shared",
                "security_groups": ["g2"],
            },
            {"id": "stray", "network_id": "unlisted", "security_groups": ["g1", "unlisted"]},
        ],
    }
)
# With the keys that every release's export has.
EXPORTED = {"id": "e", "name": "e", "tenant_id": "owner", "user_id": "u", "status": "ACTIVE"}
EXPORTED |= {"OS-EXT-AZ:availability_zone": "a", "metadata": {}, "image": "", "flavor": {"id": "1"}}
EXPORTED |= {"os-extended-volumes:volumes_attached": []}


def ports_of(shown, inventory=NEUTRON):
    entry = {"id": "x", "tenant_id": "owner", **shown}
    answer = inventory.extended({"servers": [entry]}).look("server-ports", entry["id"], GUEST)
    return answer if isinstance(answer, Gap) else answer["ports"]


@pytest.mark.parametrize(
    ("kind", "key", "seen_by"),
    [
        ("network", "private", [OWNER, ADMIN]),
        ("network", "shared", [OWNER, GUEST, ADMIN]),
        ("network", "external", [OWNER, GUEST, ADMIN]),
        ("network", "net", []),
        ("port", "own", [OWNER, ADMIN]),
        ("port", "lent", [OWNER, GUEST, ADMIN]),  # it is on the owner's network
        ("security-group", "g1", [OWNER, ADMIN]),
        ("security-group", "g3", [OWNER, GUEST, ADMIN]),
        ("security-group", "common", [OWNER]),  # a name counts only in one's own project
    ],
)
def test_who_sees_what(kind, key, seen_by):
    assert [who for who in (OWNER, GUEST, ADMIN) if NEUTRON.look(kind, key, who)] == seen_by


def test_a_security_group_by_name():
    assert [NEUTRON.look("security-group", "web", who)["id"] for who in (OWNER, GUEST)] == [
        "g1",
        "g2",
    ]
    assert NEUTRON.look("security-group", "g4", OWNER) == {"id": "g4", "name": "g4"}
    assert Inventory().look("security-group", "default", OWNER)["name"] == "default"


@pytest.mark.parametrize(
    ("project", "ids"),
    [("owner", ["private", "shared"]), ("admins", ["external", "shared"]), ("new", ["shared"])],
)
def test_the_networks_that_nova_picks_from(project, ids):
    networks = NEUTRON.look("project-networks", project, ADMIN)["networks"]
    assert [each["id"] for each in networks] == ids


def test_a_network_with_no_project_is_everybodys_unless_it_is_external():
    inventory = Inventory().extended({"networks": [{"id": "a"}, {"id": "b", "external": True}]})
    (network,) = inventory.look("project-networks", "p", GUEST)["networks"]
    assert (network["id"], network["external"]) == ("a", False)


def test_a_brief_listing_does_not_tell_whose_a_network_is():
    inventory = Inventory().extended([{"ID": "a", "Name": "a", "Subnets": []}])
    assert "each network's project" in inventory.look("project-networks", "p", GUEST).message


def test_an_old_clients_words_for_a_networks_flags():
    shown = {"id": "a", "subnets": "", "router:external": "External", "admin_state_up": "DOWN"}
    network = Inventory().extended(shown).look("network", "a", GUEST)
    assert network == {"id": "a", "name": "", "external": True, "admin_state_up": False}


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("network", "networks"),
        ("project-networks", "networks"),
        ("port", "ports"),
        ("security-group", "security_groups"),
        ("server-group", "server_groups"),
        ("group-members", "server_groups"),
        ("project", "projects"),
    ],
)
def test_a_missing_list_is_not_an_empty_one(kind, name):
    gap = Inventory().look(kind, "x", OWNER)
    assert (gap.status, gap.message) == (503, f"The inventory has no list of {name}.")
    assert Inventory().extended({name: []}).look(kind, "x", OWNER) in (None, {"networks": []})


def test_a_port_has_its_network_and_groups_as_far_as_they_are_listed():
    lent = NEUTRON.look("port", "lent", GUEST)
    assert lent["network"] == NEUTRON.look("network", "shared", GUEST)
    assert lent["security_groups"] == [{"id": "g2", "name": "web"}]
    assert NEUTRON.look("port", "stray", GUEST) == {
        "id": "stray",
        "project_id": "",
        "device_id": "",
        "network": {"id": "unlisted"},
    }


def test_listed_ports_win_over_what_a_server_shows():
    ports = ports_of({"id": "s", "addresses": {"public": []}})
    assert ports == [NEUTRON.look("port", "own", OWNER)]


@pytest.mark.parametrize(
    "shown",
    [
        {"addresses": {"net": [], "gone": []}, "security_groups": [{"name": "web"}, "lost"]},
        {"addresses": "net=10.0.0.5, fd00::5; gone=", "security_groups": "name='web'\nname='lost'"},
    ],
)
def test_ports_follow_from_a_servers_addresses_and_groups(shown):
    groups = [{"id": "", "name": "lost"}, {"id": "g1", "name": "web"}]
    networks = [NEUTRON.look("network", "private", OWNER), {"id": "", "name": "gone"}]
    assert ports_of(shown) == [
        {"id": "", "project_id": "owner", "network": each, "security_groups": groups}
        for each in networks
    ]


def test_a_name_that_two_visible_networks_have_identifies_neither():
    inventory = NEUTRON.extended({"networks": [{"id": "n2", "name": "net", "shared": True}]})
    (port,) = ports_of({"addresses": {"net": []}}, inventory)
    assert port["network"] == {"id": "", "name": "net"}


def test_what_a_server_does_not_tell_of_its_ports():
    assert ports_of({}) == []
    assert "network" not in ports_of({"security_groups": ["web"]})[0]
    row = NEUTRON.extended([{"ID": "r", "Networks": {"public": ["192.0.2.1"]}}])
    (port,) = row.look("server-ports", "r", OWNER)["ports"]
    assert (port["network"]["external"], "security_groups" in port) == (True, False)
    for shown in ({"networks": ["public"]}, {"addresses": 5}, {"addresses": {}, "status": "BUILD"}):
        assert ports_of(shown).status == 503


def test_an_export_with_no_addresses_needs_a_full_list_of_ports():
    assert ports_of(EXPORTED) == []
    assert ports_of(EXPORTED, Inventory()).status == 503
    assert ports_of(EXPORTED, NEUTRON.extended([{"ID": "p", "MAC Address": ""}])).status == 503


def test_the_samples_demo_project_boots_on_one_internal_network():
    demo = SAMPLE.tokens["demo-member"]
    (network,) = SAMPLE.look("project-networks", demo.project_id, demo)["networks"]
    assert not network["external"]
    assert SAMPLE.look("server-ports", server(1), demo)["ports"][0]["network"] == network
    assert SAMPLE.warnings == ()


@pytest.mark.parametrize("key", ["target_tenant", "target_project_id"])
def test_a_network_that_is_shared_with_one_project(key):
    policy = {"object_id": "private", "action": "access_as_shared", key: "guest"}
    inventory, third = NEUTRON.extended({"rbac_policies": [policy]}), Caller("u", "third")
    seen = [bool(inventory.look("network", "private", who)) for who in (OWNER, GUEST, third)]
    assert seen == [True, True, False]
    usable = inventory.look("project-networks", "guest", GUEST)["networks"]
    assert [network["id"] for network in usable] == ["guests", "private", "shared"]


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        ({"direction": "in"}, "direction must be ingress or egress"),
        ({"protocol": "tcp", "port_range_min": float("inf")}, "port_range_min must be a whole"),
    ],
)
def test_a_rule_that_cannot_be_read_leaves_its_groups_rules_unknown(tmp_path, written, problem):
    rules = [{"direction": "Ingress"}, {"direction": "ingress"} | written]
    path = tmp_path / "groups.json"
    path.write_text(json.dumps({"security_groups": [{"id": "g", "security_group_rules": rules}]}))
    inventory = load_inventory([path])
    assert [problem in each.message for each in inventory.warnings] == [True]
    assert inventory.look("security-group-rules", "security_group_id=g", OWNER).status == 503


def test_the_rules_and_pairs_that_an_old_client_prints_as_text():
    rules = (
        "direction='egress', ethertype='IPv6', id='a'\ndirection='ingress', id='b', protocol='6'"
    )
    inventory = Inventory().extended(
        {
            "security_groups": [{"id": "g", "name": "web", "rules": rules}],
            "ports": [
                {"id": "p", "allowed_address_pairs": "ip_address='10.0.0.0/8', mac_address=''"}
            ],
        }
    )
    found = inventory.look("security-group-rules", "security_group_id=g", OWNER)["items"]
    assert [(each["protocol"], each["remote_cidr"]) for each in found] == [
        ("any", "::/0"),
        ("tcp", "0.0.0.0/0"),
    ]
    assert inventory.look("port", "p", OWNER)["allowed_address_pairs"] == ["10.0.0.0/8"]


def test_a_short_listing_does_not_tell_whether_a_free_address_forwards():
    row = {"ID": "f", "Floating IP Address": "203.0.113.5", "Port": None}
    rows = [row, row | {"Router": None}, row | {"Router": "r"}, row | {"Port": "p"}]
    found = (Inventory().extended([each]).look("floating-ips", "id=f", OWNER) for each in rows)
    assert [each["items"][0].get("forwardings") for each in found] == [None, [], None, []]
