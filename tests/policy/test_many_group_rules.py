"""Each port repeats the rules of its security groups, so a small call can have very many."""

import gc
from contextlib import suppress

import pytest

from tests.calls.examples import DEMO
from tests.calls.support import SAMPLE, call, image
from tests.policy.test_laws import loaded
from webhook.judge import Judge
from webhook.model import Gap
from webhook.variables import security_group
from webhook.variables.lookups import GapError, together

NETWORK, GROUP = (f"99999999-0000-4000-8000-00000000000{n}" for n in (1, 2))
RULES = "server.ports.all(p, p.security_groups.all(g, size(g.rules) < 1000))"
NO_SSH = "server.ports.all(p, p.security_groups.all(g, g.rules.all(r, r.port_min != 22)))"
OURS = {"tenant_id": DEMO, "port_security_enabled": True}


def rule(port):
    ports = {"port_range_min": port, "port_range_max": port}
    return {"direction": "ingress", "ethertype": "IPv4", "protocol": "tcp", **ports}


def cloud(rules, servers=0):
    stored = [rule(1000 + n) | {"id": f"r{n}"} for n in range(rules)]
    port = {"network_id": NETWORK, "security_groups": [GROUP], **OURS}
    server = {"name": "vm", "tenant_id": DEMO, "status": "ACTIVE", "flavor": {"id": "2"}}
    return SAMPLE.extended(
        {
            "networks": [{"id": NETWORK, "name": "n", "router:external": False, **OURS}],
            "security_groups": [
                {"id": GROUP, "name": "g", "tenant_id": DEMO, "security_group_rules": stored}
            ],
            "servers": [server | {"id": f"s{n}"} for n in range(servers)],
            "ports": [port | {"id": f"p{n}", "device_id": f"s{n}"} for n in range(servers)],
        }
    )


def judged(require, sent, inventory):
    return Judge(loaded({"require": require})).judge(sent, inventory).verdict


@pytest.mark.parametrize(("networks", "status"), [(100, 200), (101, 400)])
def test_a_server_with_too_many_to_check_is_refused(networks, status):
    asked = {"name": "vm", "flavorRef": "2", "imageRef": image(2)}
    asked |= {"networks": [{"uuid": NETWORK}] * networks, "security_groups": [{"name": GROUP}]}
    verdict = judged(RULES, call("POST", "/v2.1/servers", {"server": asked}), cloud(rules=99))
    assert verdict.status == status
    assert all("more than 10000 security groups" in each.message for each in verdict.violations)


@pytest.mark.parametrize(("port", "allowed"), [(23, True), (22, False)])
def test_a_groups_rules_are_gathered_once_before_the_call_and_once_after(
    port, allowed, monkeypatch
):
    made, view = [], security_group.SecurityGroupRuleView
    monkeypatch.setattr(
        view, "port_min", lambda self, real=view.port_min: made.append(1) or real(self)
    )
    body = {"security_group_rule": rule(port) | {"security_group_id": GROUP}}
    sent = call("POST", "/v2.0/security-group-rules", body)._replace(service="neutron")
    assert judged(NO_SSH, sent, cloud(rules=10, servers=50)).allowed is allowed
    assert len(made) == 10 + 11


def test_a_missing_fact_leaves_nothing_for_the_garbage_collector():
    def missing():
        raise GapError(Gap("unavailable", 503, "Not yet."))

    gc.collect()
    gc.disable()
    try:
        with suppress(GapError):
            together([missing, missing])
        assert gc.collect() == 0
    finally:
        gc.enable()


@pytest.mark.parametrize(("servers", "status"), [(10, 200), (11, 400)])
def test_a_call_on_servers_with_too_many_in_all_is_refused(servers, status, monkeypatch):
    monkeypatch.setattr(security_group, "MAX_TOUCHED_RULES", 100)
    body = {"security_group_rule": rule(23) | {"security_group_id": GROUP}}
    sent = call("POST", "/v2.0/security-group-rules", body)._replace(service="neutron")
    verdict = judged(NO_SSH, sent, cloud(rules=8, servers=servers))
    assert verdict.status == status
    assert all("servers that this call affects" in each.message for each in verdict.violations)
