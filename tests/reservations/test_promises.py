"""Nova's own calls to Neutron and Cinder, for a call to Nova that was allowed."""

import asyncio
import json
import time

import pytest

from tests.calls.examples import DEMO
from tests.calls.support import SAMPLE, call, image, server, volume
from tests.policy.test_laws import loaded
from tests.reservations.world import Recorded
from webhook.judge import Judge
from webhook.reservations.database import Database
from webhook.reservations.desk import Desk

A, B, C, GROUP, VM = (f"99999999-0000-4000-8000-00000000000{n}" for n in range(1, 6))
NAMES = "server.networks.map(n, n.name)"
A_NEEDS_B = f"!('a' in {NAMES}) || 'b' in {NAMES}"
NO_INGRESS = "server.ports.all(p, p.security_groups.all(g, size(g.rules) == 0))"
SSH = {"id": "r", "direction": "ingress", "ethertype": "IPv4", "security_group_id": GROUP}


class Cloud:
    """The sample with one more server, whose ports the test adds as Neutron would."""

    def __init__(self, folder):
        self.desk = Desk(Database.at(f"sqlite:///{folder}/store.sqlite"), lease=120, timeout=60)
        self.server, self.ports, self.group_rules = None, [], []

    def enforce(self, rule, exception=""):
        self.judge = Judge(loaded(rule, exception))

    def status(self, sent, user="demo-member"):
        sent = sent._replace(headers={**sent.headers, "x-auth-token": user})
        decision = asyncio.run(self.judge.judge_and_reserve(sent, self._view, self.desk))
        time.sleep(0.002)  # no service acts within one tick of the store's clock
        record = Recorded(decision.facts)
        again = self.judge.judge_beside(record.pending, sent, record, decision.time)
        assert again.verdict == decision.verdict, "it does not replay"
        self.decision, self.verdict = decision, decision.verdict
        return decision.verdict.status

    def boot(self, *networks):
        asked = {"name": "vm", "flavorRef": "2", "imageRef": image(2)}
        asked |= {"networks": [{"uuid": key} for key in networks]}
        body = {"server": asked | {"security_groups": [{"name": GROUP}]}}
        if (status := self.status(call("POST", "/v2.1/servers", body))) == 200:
            self.make_server("BUILD")
        return status

    def make_server(self, status, name="vm"):
        self.server = {"id": VM, "name": name, "tenant_id": DEMO, "user_id": "demo"}
        self.server |= {"status": status, "flavor": {"id": "2"}, "OS-EXT-SRV-ATTR:host": "h"}

    def create_port(self, network):
        asked = {"network_id": network, "device_id": VM, "security_groups": [GROUP]}
        if (status := self.status(neutron("POST", "ports", {"port": asked}))) == 200:
            self.add_port(network)
        return status

    def add_port(self, network):
        port = {"id": f"88888888-0000-4000-8000-00000000000{len(self.ports)}", "tenant_id": DEMO}
        port |= {"network_id": network, "device_id": VM, "security_groups": [GROUP]}
        self.ports.append(port | {"port_security_enabled": True, "allowed_address_pairs": []})

    def _view(self, _):
        shared = {"tenant_id": DEMO, "router:external": False, "port_security_enabled": True}
        networks = zip((A, B, C), "abc", strict=True)
        group = {"id": GROUP, "name": "g", "tenant_id": DEMO}
        facts = {
            "networks": [{"id": key, "name": name, **shared} for key, name in networks],
            "security_groups": [group | {"security_group_rules": self.group_rules}],
            "servers": [self.server] if self.server else [],
            "ports": self.ports,
        }
        return Live(SAMPLE.extended(json.loads(json.dumps(facts))))


class Live:
    def __init__(self, inventory, recent=()):
        self.identify, self._inventory, self._recent = inventory.identify, inventory, recent

    def look(self, kind, key, caller):
        if kind == "usage":
            return {"servers": 0, "recent": self._recent}
        return self._inventory.look(kind, key, caller)

    async def fetch(self):
        return False


def neutron(method, path, body=None):
    return call(method, f"/v2.0/{path}", body)._replace(service="neutron")


@pytest.fixture
def cloud(tmp_path):
    made = Cloud(tmp_path)
    yield made
    made.desk.close()


def test_a_boots_ports_may_come_in_an_order_that_breaks_the_rule_meanwhile(cloud):
    cloud.enforce(A_NEEDS_B)
    assert [cloud.boot(A, B), cloud.create_port(A), cloud.create_port(B)] == [200] * 3


@pytest.mark.parametrize(("asked", "name"), [((B, C), "vm"), ((A, B), "another")])
def test_a_building_server_gets_no_port_that_its_own_boot_did_not_ask_for(cloud, asked, name):
    cloud.enforce(A_NEEDS_B)
    assert cloud.boot(*asked) == 200
    cloud.make_server("BUILD", name)
    assert cloud.create_port(A) == 400


def test_a_boots_promise_ends_with_its_build(cloud):
    cloud.enforce(A_NEEDS_B)
    assert cloud.boot(A, B) == 200
    cloud.make_server("ACTIVE")
    assert cloud.create_port(A) == 400


def test_an_exempt_boot_has_its_ports_exempt_and_no_more(cloud):
    cloud.enforce("size(server.ports) == 0", "operation == 'boot'")
    assert [cloud.boot(A), cloud.create_port(A), cloud.create_port(A)] == [200, 200, 400]


def test_a_port_added_by_hand_cannot_ride_along_with_the_promised_ones(cloud):
    cloud.enforce("size(server.networks) <= 2")
    assert [cloud.boot(A, B), *map(cloud.create_port, (C, A, B))] == [200, 200, 200, 400]


def test_a_group_that_was_opened_after_the_boot_is_not_what_was_promised(cloud):
    cloud.enforce(NO_INGRESS)
    assert cloud.boot(A, B) == 200
    cloud.group_rules.append(SSH)
    assert cloud.create_port(A) == 400


def test_a_half_built_server_keeps_a_port_that_a_rule_requires(cloud):
    cloud.enforce(f"'a' in {NAMES}")
    assert [cloud.boot(B, A), cloud.create_port(B), cloud.create_port(A)] == [200] * 3
    assert cloud.status(neutron("DELETE", f"ports/{cloud.ports[1]['id']}")) == 400


def attach(network):
    body = {"interfaceAttachment": {"net_id": network}}
    return call("POST", f"/v2.1/servers/{VM}/os-interface", body)


def test_an_attach_and_novas_port_for_it_count_once(cloud):
    cloud.enforce("size(server.ports) <= 2")
    cloud.make_server("ACTIVE")
    for network in (A, B):
        assert [cloud.status(attach(network)), cloud.create_port(network)] == [200, 200]
    assert cloud.create_port(B) == 400


def test_an_exempt_rebuild_has_its_reimage_exempt(cloud):
    cloud.enforce(f"server.image.id == '{image(2)}'", "operation == 'rebuild'")

    def reimage(key):
        body = {"os-reimage": {"image_id": key, "reimage_reserved": True}}
        sent = call("POST", f"/v3/volumes/{volume(3)}/action", body)
        return cloud.status(sent._replace(service="cinder"))

    rebuild = {"rebuild": {"imageRef": image(1)}}
    assert reimage(image(1)) == 400
    assert cloud.status(call("POST", f"/v2.1/servers/{server(2)}/action", rebuild, "2.93")) == 200
    assert [reimage(image(3)), reimage(image(1))] == [400, 200]
