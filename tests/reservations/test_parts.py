"""One call gives a server a volume, port, group or network while another changes that part."""

import asyncio
import json
from datetime import UTC, datetime

import pytest

from tests.calls.examples import DEMO
from tests.calls.support import SAMPLE, call, cinder, image
from tests.reservations import test_promises
from tests.reservations.test_promises import GROUP, VM, A, Live, neutron
from tests.reservations.world import pass_time

PORT, VOLUME, OTHER, OUTSIDE, OWN_PORT, OFFICES = (
    f"77777777-0000-4000-8000-00000000000{n}" for n in range(6)
)
ATTACHED = "os-extended-volumes:volumes_attached"
CLOSED = "server.ports.all(p, p.security_groups.all(g, g.rules.all(r, r.port_min != 22)))"
CLOSED_IF_PCI = {"when": "'pci' in server.tags", "require": CLOSED}


class Cloud(test_promises.Cloud):
    """The server has one port, with no group. A second port and a volume are on no server."""

    def __init__(self, folder):
        super().__init__(folder)
        self.make_server("ACTIVE", "old")
        self.server |= {"tags": [], "image": {"id": image(2)}}
        self.server[ATTACHED] = []
        self.servers = [self.server]
        self.ports = [port(OWN_PORT, VM), port(PORT, "")]
        self.recent, self.attachments, self.volume_status = [], [], "available"
        self.addresses = ["10.0.0.0/8"]

    def attach(self):
        self.server[ATTACHED] = [{"id": VOLUME, "delete_on_termination": False}]
        self.server["OS-EXT-SRV-ATTR:root_device_name"] = "/dev/vda"
        self.attachments = [{"server_id": VM, "device": "/dev/vdb"}]

    def _view(self, _):
        ours = {"tenant_id": DEMO, "port_security_enabled": True}
        volume = {"id": VOLUME, "size": 10, "volume_type": "luks", "bootable": "true"}
        volume |= {"os-vol-tenant-attr:tenant_id": DEMO, "status": self.volume_status}
        volume["attachments"] = self.attachments
        facts = {
            "address_groups": [{"id": OFFICES, "tenant_id": DEMO, "addresses": self.addresses}],
            "networks": [
                {"id": A, "name": "a", "router:external": False, **ours},
                {"id": OUTSIDE, "name": "outside", "router:external": True, **ours},
            ],
            "security_groups": [
                {"id": key, "name": name, "tenant_id": DEMO, "security_group_rules": rules}
                for key, name, rules in ((GROUP, "g", self.group_rules), (OTHER, "other", []))
            ],
            "volumes": [volume | {"volume_image_metadata": {"image_id": image(2), "os": "linux"}}],
            "servers": self.servers,
            "ports": self.ports,
        }
        return Live(SAMPLE.extended(json.loads(json.dumps(facts))), self.recent)


def port(key, server, *groups):
    fields = {"id": key, "tenant_id": DEMO, "network_id": A, "device_id": server}
    return fields | {"security_groups": groups, "port_security_enabled": True} | _NO_PAIRS


_NO_PAIRS = {"allowed_address_pairs": []}


@pytest.fixture
def cloud(tmp_path):
    made = Cloud(tmp_path)
    yield made
    made.desk.close()


def boot(**fields):
    asked = {"name": "vm", "flavorRef": "2", "imageRef": image(2), "networks": [{"uuid": A}]}
    asked |= {"security_groups": [{"name": GROUP}], **fields}
    return call("POST", "/v2.1/servers", {"server": asked}, "2.67")


def on_server(method, path, body=None):
    return call(method, f"/v2.1/servers/{VM}/{path}", body, "2.67")


def open_port(number, group=GROUP):
    rule = {"security_group_id": group, "direction": "ingress", "protocol": "tcp"}
    rule |= {"port_range_min": number, "port_range_max": number}
    return neutron("POST", "security-group-rules", {"security_group_rule": rule})


def on_volume(action):
    return cinder("POST", f"/v3/volumes/{VOLUME}/action", action)


ROOT = {"uuid": VOLUME, "source_type": "volume", "destination_type": "volume", "boot_index": 0}
FROM_VOLUME = boot(imageRef="", block_device_mapping_v2=[ROOT])
ATTACH_VOLUME = on_server(
    "POST", "os-volume_attachments", {"volumeAttachment": {"volumeId": VOLUME}}
)
ATTACH_PORT = on_server("POST", "os-interface", {"interfaceAttachment": {"port_id": PORT}})
ADD_GROUP = on_server("POST", "action", {"addSecurityGroup": {"name": GROUP}})
REMOVE_GROUP = on_server("POST", "action", {"removeSecurityGroup": {"name": GROUP}})
PUT_GROUP = neutron("PUT", f"ports/{OWN_PORT}", {"port": {"security_groups": [GROUP]}})
FLOAT = neutron(
    "POST", "floatingips", {"floatingip": {"floating_network_id": OUTSIDE, "port_id": PORT}}
)
EXTEND = on_volume({"os-extend": {"new_size": 900}})
SMALL = "server.disks.all(d, d.size_gb <= 500)"


@pytest.mark.parametrize(
    ("rule", "gives", "changes"),
    [
        (CLOSED, boot(), open_port(22)),
        (CLOSED, ADD_GROUP, open_port(22)),
        (CLOSED, PUT_GROUP, open_port(22)),
        (SMALL, ATTACH_VOLUME, EXTEND),
        (SMALL, FROM_VOLUME, EXTEND),
        (
            "get(server.image.properties, 'os', '') != 'windows'",
            FROM_VOLUME,
            on_volume({"os-set_image_metadata": {"metadata": {"os": "windows"}}}),
        ),
        ("server.ports.all(p, size(p.floating_ips) == 0)", ATTACH_PORT, FLOAT),
        (
            "server.ports.all(p, p.port_security)",
            boot(networks=[{"port": PORT}]),
            neutron("PUT", f"ports/{PORT}", {"port": {"port_security_enabled": False}}),
        ),
        (
            "!('other' in server.security_groups)",
            ATTACH_PORT,
            neutron("PUT", f"ports/{PORT}", {"port": {"security_groups": [OTHER]}}),
        ),
        (
            "!('banned' in server.security_groups)",
            boot(),
            neutron("PUT", f"security-groups/{GROUP}", {"security_group": {"name": "banned"}}),
        ),
        (
            {"when": "server.name == 'vm'", "require": "server.networks.all(n, n.name != 'b')"},
            boot(),
            neutron("PUT", f"networks/{A}", {"network": {"name": "b"}}),
        ),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_neither_call_gets_past_the_other(cloud, rule, gives, changes, order):
    cloud.enforce(rule)
    assert [cloud.status(each) for each in [gives, changes][::order]] == [200, 409]


def test_boots_and_new_rules_that_fit_together_all_pass(cloud):
    cloud.enforce(CLOSED)
    calls = [each for number in range(80, 92) for each in (boot(), open_port(number))]
    assert {cloud.status(each) for each in calls} == {200}


def test_a_pending_server_counts_only_for_its_own_parts_and_under_its_own_conditions(cloud):
    cloud.enforce(CLOSED_IF_PCI)
    calls = boot(), open_port(22), boot(tags=["pci"], security_groups=[{"name": OTHER}])
    assert [cloud.status(each) for each in (*calls, open_port(22, OTHER))] == [200, 200, 200, 409]


@pytest.mark.parametrize("order", ["abc", "acb", "bac", "bca", "cab", "cba"])
def test_nor_do_three_calls_that_break_a_rule_only_all_together(cloud, order):
    cloud.enforce(CLOSED_IF_PCI)
    calls = {"a": ADD_GROUP, "b": open_port(22), "c": on_server("PUT", "tags/pci")}
    assert [cloud.status(calls[key]) for key in order] == [200, 200, 409]


GROUP_ON_SPARE = neutron("PUT", f"ports/{PORT}", {"port": {"security_groups": [GROUP]}})
BOOT_ON_SPARE = boot(networks=[{"port": PORT}])


@pytest.mark.parametrize("order", ["abc", "acb", "bac", "bca", "cab", "cba"])
@pytest.mark.parametrize("gives", [ATTACH_PORT, BOOT_ON_SPARE], ids=["attach", "boot"])
@pytest.mark.parametrize(("number", "status"), [(22, 409), (80, 200)])
def test_a_group_reaches_a_server_through_a_port_that_is_on_its_way(
    cloud, order, gives, number, status
):
    cloud.enforce(CLOSED)
    calls = {"a": gives, "b": GROUP_ON_SPARE, "c": open_port(number)}
    assert [cloud.status(calls[key]) for key in order] == [200, 200, status]


@pytest.mark.parametrize("order", ["abc", "acb", "bac", "bca", "cab", "cba"])
def test_so_does_its_new_name(cloud, order):
    cloud.enforce("!('banned' in server.security_groups)")
    rename = neutron("PUT", f"security-groups/{GROUP}", {"security_group": {"name": "banned"}})
    calls = {"a": ATTACH_PORT, "b": GROUP_ON_SPARE, "c": rename}
    assert [cloud.status(calls[key]) for key in order] == [200, 200, 409]


@pytest.mark.parametrize("order", [1, -1])
def test_it_still_does_when_only_one_of_the_two_calls_has_ended(cloud, order):
    cloud.enforce(CLOSED)
    assert {cloud.status(each) for each in [ATTACH_PORT, GROUP_ON_SPARE][::order]} == {200}
    asyncio.run(cloud.desk.end(cloud.decision.id, ""))
    cloud.ports[1] = port(PORT, "", GROUP) if order == 1 else port(PORT, VM)
    assert cloud.status(open_port(22)) == 409


def test_a_group_that_a_port_lost_before_it_was_attached_is_free(cloud):
    cloud.enforce(CLOSED)
    assert cloud.status(GROUP_ON_SPARE) == 200
    cloud.ports[1] = port(PORT, "", GROUP)
    assert cloud.status(neutron("PUT", f"ports/{PORT}", {"port": {"security_groups": []}})) == 200
    cloud.ports[1] = port(PORT, "")
    assert cloud.status(ATTACH_PORT) == 200
    cloud.ports[1] = port(PORT, VM)
    assert cloud.status(open_port(22)) == 200


def test_a_change_to_a_group_counts_for_the_servers_that_have_it(cloud):
    cloud.enforce(CLOSED_IF_PCI)
    cloud.ports = [port(OWN_PORT, VM, GROUP)]
    assert [cloud.status(open_port(22)), cloud.status(on_server("PUT", "tags/pci"))] == [200, 409]


@pytest.mark.parametrize(("is_new", "status"), [(True, 200), (False, 409)])
def test_once_a_boots_server_has_the_part_it_is_judged_as_it_is(cloud, is_new, status):
    cloud.enforce(CLOSED_IF_PCI)
    assert cloud.status(boot(tags=["pci"])) == 200
    created = datetime.now(UTC).isoformat() if is_new else "2020-01-01T00:00:00Z"
    cloud.server |= {"name": "vm", "created": created}
    cloud.ports = [port(OWN_PORT, VM, GROUP)]
    assert cloud.status(open_port(22)) == status


def test_a_volume_may_grow_as_soon_as_it_is_detached_again(cloud):
    cloud.enforce(SMALL)
    assert cloud.status(ATTACH_VOLUME) == 200
    cloud.attach()
    assert cloud.status(on_server("DELETE", f"os-volume_attachments/{VOLUME}")) == 200
    cloud.server[ATTACHED] = cloud.attachments = []
    assert cloud.status(EXTEND) == 200


def test_a_group_may_open_as_soon_as_it_is_removed_again(cloud):
    cloud.enforce(CLOSED)
    assert cloud.status(ADD_GROUP) == 200
    cloud.ports = [port(OWN_PORT, VM, GROUP)]
    assert cloud.status(REMOVE_GROUP) == 200
    cloud.ports = [port(OWN_PORT, VM)]
    assert cloud.status(open_port(22)) == 200


@pytest.mark.parametrize(
    ("gives", "shown", "status"),
    [
        ([ATTACH_VOLUME], {"id": VM}, 200),
        ([ATTACH_VOLUME], {}, 409),
        ([FROM_VOLUME], {}, 200),
        ([FROM_VOLUME], {"status": "ERROR"}, 200),
        ([FROM_VOLUME], {"status": "BUILD"}, 409),
        ([FROM_VOLUME], {"name": "another"}, 409),
        ([FROM_VOLUME], {"user_id": "another"}, 409),
        ([FROM_VOLUME], {"created_at": "2020-01-01T00:00:00Z"}, 409),
        ([FROM_VOLUME, FROM_VOLUME], {}, 409),
    ],
)
def test_a_part_is_free_as_soon_as_its_server_is_deleted(cloud, gives, shown, status):
    cloud.enforce(SMALL)
    assert {cloud.status(each) for each in gives} == {200}
    made = {"id": "new", "name": "vm", "user_id": "demo", "status": "DELETED", "flavor": ""}
    cloud.recent = [made | {"created_at": datetime.now(UTC).isoformat()} | shown]
    assert cloud.status(EXTEND) == status


def test_a_promise_that_was_kept_does_not_excuse_a_later_call(cloud):
    cloud.enforce({"when": "'pci' in server.tags", "require": "!('g' in server.security_groups)"})
    assert cloud.status(ADD_GROUP) == 200
    cloud.ports = [port(OWN_PORT, VM, GROUP)]
    assert cloud.status(REMOVE_GROUP) == 200
    cloud.ports = [port(OWN_PORT, VM)]
    assert [cloud.status(on_server("PUT", "tags/pci")), cloud.status(PUT_GROUP)] == [200, 409]


@pytest.mark.parametrize(("state", "status"), [("retyping", 409), ("in-use", 200)])
def test_a_retype_counts_for_as_long_as_its_volume_shows_it(cloud, tmp_path, state, status):
    luks = "server.disks.all(d, d.id == '' || d.volume_type == 'luks')"
    cloud.enforce({"when": "'pci' in server.tags", "require": luks})
    cloud.attach()
    assert cloud.status(on_volume({"os-retype": {"new_type": "__DEFAULT__"}})) == 200
    cloud.volume_status = state
    pass_time(tmp_path / "store.sqlite", 3600)
    assert cloud.status(on_server("PUT", "tags/pci")) == status


PRIVATE = "rules.all(r, !r.public)"
FROM_OFFICES = {"security_group_id": GROUP, "direction": "ingress"}
FROM_OFFICES["remote_address_group_id"] = OFFICES
NAME_OFFICES = neutron("POST", "security-group-rules", {"security_group_rule": FROM_OFFICES})


def add_address(cidr):
    return neutron("PUT", f"address-groups/{OFFICES}/add_addresses", {"addresses": [cidr]})


@pytest.mark.parametrize(
    "rule",
    [
        f"server.ports.all(p, p.security_groups.all(g, g.{PRIVATE}))",
        {"resource": "security-group", "require": f"security_group.{PRIVATE}"},
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_an_address_group_is_not_opened_while_a_rule_is_made_with_it(cloud, rule, order):
    cloud.enforce(rule)
    cloud.ports = [port(OWN_PORT, VM, GROUP)]
    calls = [NAME_OFFICES, add_address("0.0.0.0/0")][::order]
    assert [cloud.status(each) for each in calls] == [200, 409]


def test_an_address_group_and_its_rules_may_be_made_in_sequence(cloud):
    cloud.enforce({"resource": "security-group", "require": f"security_group.{PRIVATE}"})
    assert cloud.status(add_address("192.168.0.0/16")) == 200
    cloud.addresses.append("192.168.0.0/16")
    assert cloud.status(NAME_OFFICES) == 200
    cloud.group_rules = [FROM_OFFICES | {"id": "r"}]
    assert [cloud.status(add_address(f"172.16.{n}.0/24")) for n in range(2)] == [200, 200]


SUBPORT = "77777777-0000-4000-8000-000000000009"
NEW_TRUNK = neutron(
    "POST", "trunks", {"trunk": {"port_id": PORT, "sub_ports": [{"port_id": SUBPORT}]}}
)
INSIDE = "server.networks.all(n, !n.external)"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("gives", [ATTACH_PORT, BOOT_ON_SPARE], ids=["attach", "boot"])
@pytest.mark.parametrize(
    ("rule", "status"),
    [
        (INSIDE, 409),
        ("server.ports.all(p, !p.network.external)", 409),
        ("!('g' in server.security_groups)", 409),
        (SMALL, 200),
    ],
)
def test_a_trunk_gets_no_subport_while_a_server_gets_its_parent(cloud, rule, status, gives, order):
    cloud.enforce(rule)
    cloud.ports.append(port(SUBPORT, "", GROUP) | {"network_id": OUTSIDE})
    assert [cloud.status(each) for each in [gives, NEW_TRUNK][::order]] == [200, status]


@pytest.mark.parametrize("gives", [ATTACH_PORT, BOOT_ON_SPARE], ids=["attach", "boot"])
def test_a_server_may_get_a_trunk_as_soon_as_it_is_made(cloud, gives):
    cloud.enforce(INSIDE)
    cloud.ports.append(port(SUBPORT, ""))
    assert cloud.status(NEW_TRUNK) == 200
    cloud.ports[1]["trunk_details"] = {"trunk_id": "t", "sub_ports": [{"port_id": SUBPORT}]}
    assert cloud.status(gives) == 200
