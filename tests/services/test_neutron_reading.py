"""Neutron's paths and bodies. tests/cloud/test_neutron.py compares them with the real service."""

import pytest

from tests.calls.support import call, neutron
from webhook.calls import read
from webhook.calls.faults import plain_fault
from webhook.resources.security_group_rule import read_rule
from webhook.services.registry import SERVICES
from webhook.variables.security_group import is_public

PORT = {"port": {"network_id": "n"}}


@pytest.mark.parametrize(
    ("method", "path", "operation", "meant"),
    [
        ("PUT", "ports/p", "port-update", "/ports/p"),
        ("PUT", "ports/p.JSON/", "port-update", "/ports/p"),
        ("PUT", "%70orts%2Fp.map", "port-update", "/ports/p"),
        ("PUT", "qos/ports/p", "port-update", "/ports/p"),
        ("POST", "vpn/ports.json", "port-create", "/ports"),
        ("PUT", "ports/p?_method=put", "port-update", "/ports/p"),
        (
            "DELETE",
            "security_group-rules/r",
            "security-group-rule-delete",
            "/security-group-rules/r",
        ),
        (
            "DELETE",
            "floatingips/f/port-forwardings/x",
            "port-forwarding-delete",
            "/floatingips/f/port_forwardings/x",
        ),
        ("DELETE", "networks/ports", "network-delete", "/networks/ports"),
        ("PUT", "ports/p/tags/index.html", "network-tags", "/ports/p/tags/index.html"),
        ("PUT", "ports/p/tags/_x", "network-tags", "/ports/p/tags/_x"),
        ("POST", "policies", "qos-manage", "/qos/policies"),
        ("POST", "fwaas/firewall_groups", "other", "/fwaas/firewall_groups"),
        ("PUT", "routers/r/from_a_vendor", "other", "/routers/r/from_a_vendor"),
        ("GET", "ports/index", "read", "/ports/index"),
    ],
)
def test_a_path_leads_to_its_operation(method, path, operation, meant):
    request = read(neutron(method, path, PORT))
    assert (request.operation, request.path, request.fault) == (operation, meant, None)
    assert read(request.call) == request


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("PUT", "/v2.0/ports/p/index"),
        ("POST", "/v2.0/ports/index.json"),
        ("PUT", "/v2.0/ports/p//tags"),
        ("DELETE", "/v2.0/trunks/t/get_subports/parent_controller"),
        ("PUT", "/v2.0/ports/_lookup/p"),
        ("PUT", "/v2.0/ports/p?_method=GET"),
        ("GET", "/v2.0/security-group-rules?_method=POST"),
        ("POST", "/v2.0/security-group-rules/r"),  # a form may hold _method=DELETE
        ("POST", "/v2.0/trunks/t/add_subports"),
        ("PUT", "/net/v2.0/ports/p"),
        ("PUT", "/ports/p"),
        ("PUT", "/v2.0/networks/../ports/p"),
    ],
)
def test_a_write_that_could_reach_two_handlers_is_refused(method, path):
    assert read(call(method, path, PORT)._replace(service="neutron")).fault.kind == "refused"


def test_devstacks_mount_point():
    sent = call("POST", "/networking/v2.0/ports", PORT)._replace(service="neutron")
    assert read(sent).operation == "port-create"


@pytest.mark.parametrize(
    ("method", "path", "body", "field"),
    [
        ("POST", "ports", {"ports": [{"port": {}}], **PORT}, "ports[0].port.network_id"),
        (
            "PUT",
            "ports/p",
            {"port": {"port_security_enabled": "maybe"}},
            "port.port_security_enabled",
        ),
        (
            "PUT",
            "ports/p",
            {"port": {"allowed_address_pairs": [{"ip_address": "0/0"}]}},
            "port.allowed_address_pairs[0].ip_address",
        ),
        (
            "POST",
            "security-group-rules",
            {"security_group_rule": {"direction": "ingress", "remote_ip_prefix": [0, 0]}},
            "security_group_rule.remote_ip_prefix",
        ),
        (
            "POST",
            "floatingips/f/port-forwardings",
            {"port_forwarding": {"internal_port_id": "p"}, "port-forwardings": []},
            "port-forwardings",
        ),
        (
            "POST",
            "rbac_policies",
            {"rbac_policy": {"object_id": "n", "action": "a"}, "rbac_policies": []},
            "rbac_policies",
        ),
    ],
)
def test_an_unreadable_body_names_its_field(method, path, body, field):
    fault = read(neutron(method, path, body)).fault
    assert fault.status == 400
    assert field in fault.message


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ({}, ("any", 1, 65535, "0.0.0.0/0")),
        ({"ethertype": "ipv6", "protocol": "ICMP"}, ("ipv6-icmp", 1, 65535, "::/0")),
        (
            {"protocol": " 06", "port_range_min": 22.9, "port_range_max": "23"},
            ("tcp", 22, 23, "0.0.0.0/0"),
        ),
        ({"protocol": 0, "remote_ip_prefix": "1.2.3.4/0"}, ("any", 1, 65535, "0.0.0.0/0")),
        ({"protocol": "ip", "remote_ip_prefix": "10.1.2.3"}, ("any", 1, 65535, "10.1.2.3/32")),
        (
            {"protocol": 253, "remote_ip_prefix": "10.1.2.3/255.0.0.0"},
            ("253", 1, 65535, "10.0.0.0/8"),
        ),
        ({"protocol": "icmp", "port_range_min": 8, "remote_group_id": "g"}, ("icmp", 1, 65535, "")),
    ],
)
def test_a_rule_is_normalised(written, normal):
    rule = read_rule({"direction": "ingress", **written})
    assert (rule["protocol"], rule["port_min"], rule["port_max"], rule["remote_cidr"]) == normal


def test_a_range_is_public_unless_all_of_it_is_private():
    public = [
        "0.0.0.0/0",
        "128.0.0.0/1",
        "10.0.0.0/7",
        "172.0.0.0/8",
        "8.8.8.8",
        "::/1",
        "2000::/3",
    ]
    private = ["10.0.0.0/8", "172.31.0.0/16", "192.168.1.1", "100.64.0.0/10", "fd00::/8"]
    assert list(filter(is_public, public + private)) == public


def test_a_fault_has_neutrons_shape():
    assert plain_fault(SERVICES["neutron"], 409, "No.", "req-1") == {
        "NeutronError": {"type": "HTTPConflict", "message": "No. Request ID: req-1", "detail": ""}
    }
