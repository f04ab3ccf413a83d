"""What a stack asks of Cinder and Neutron is judged, or else reported as not checked."""

import pytest

from webhook.calls.catalog import OPERATIONS
from webhook.tools.preflight.kinds import OTHER_WRITERS

SMALL = "id: small, resource: volume, require: volume.size_gb <= 50"
ENCRYPTED = "id: encrypted, resource: volume, require: volume.encrypted"
UNKNOWN = "{get_file: x}"


def volume(properties):
    return f"\nresources:\n  data: {{type: 'OS::Cinder::Volume', properties: {{{properties}}}}}\n"


def boot(size):
    return f"""
    resources:
      web:
        type: OS::Nova::Server
        properties:
          name: web
          flavor: m1.small
          block_device_mapping_v2: [{{image: ubuntu-24.04, boot_index: 0, volume_size: {size}}}]
    """


@pytest.mark.parametrize(
    ("text", "rule", "result"),
    [
        (volume("size: 50"), SMALL, "allowed"),
        (volume("size: 51"), SMALL, "denied"),
        (volume(f"size: {UNKNOWN}"), SMALL, "not-checked"),
        (volume(f"size: 51, name: {UNKNOWN}"), SMALL, "denied"),
        (volume("size: 1, volume_type: luks"), ENCRYPTED, "allowed"),
        (volume("size: 20, image: ubuntu-24.04"), ENCRYPTED, "denied"),
        (volume(f"size: 1, volume_type: {UNKNOWN}"), ENCRYPTED, "not-checked"),
        (volume("backup_id: b"), ENCRYPTED, "not-checked"),
        (boot(50), SMALL, "allowed"),
        (boot(51), SMALL, "denied"),
        (boot(UNKNOWN), SMALL, "not-checked"),
    ],
)
def test_a_volume_rule_judges_a_stack(run, text, rule, result):
    assert run(text, rules=[rule]).result == result


def test_a_volume_that_no_rule_judges_is_no_call_of_the_report(run):
    assert run(volume("size: 51")).steps == []


CLOSED = "id: closed, resource: security-group, require: size(security_group.rules) < 9"
INSIDE = "id: inside, resource: server, require: 'server.ports.all(p, p.floating_ips == [])'"


@pytest.mark.parametrize(
    ("kind", "properties", "rule", "result"),
    [
        ("SecurityGroup", "name: g", CLOSED, "not-checked"),
        ("SecurityGroup", "name: g", INSIDE, "allowed"),
        ("FloatingIP", "floating_network: public", INSIDE, "allowed"),
        ("FloatingIP", "floating_network: public, port_id: p", INSIDE, "not-checked"),
        ("Port", "network: private", INSIDE, "allowed"),
        ("Port", "network: private, device_id: s", INSIDE, "not-checked"),
    ],
)
def test_a_call_to_neutron_that_a_rule_would_judge_is_not_checked(
    run, kind, properties, rule, result
):
    text = f"\nresources:\n  it: {{type: 'OS::Neutron::{kind}', properties: {{{properties}}}}}\n"
    assert run(text, rules=[rule]).result == result


@pytest.mark.parametrize(
    ("properties", "require"),
    [
        ("", "p.port_security"),
        (", port_security_enabled: false", "p.port_security"),
        (", allowed_address_pairs: [{ip_address: 0.0.0.0/0}]", "p.allowed_address_pairs == []"),
        (", value_specs: {port_security_enabled: false}", "p.port_security"),
    ],
)
def test_a_stacks_own_port_is_never_wrongly_allowed(run, properties, require):
    text = f"""
    resources:
      port: {{type: 'OS::Neutron::Port', properties: {{network: private{properties}}}}}
      web:
        type: OS::Nova::Server
        properties:
          name: web
          flavor: m1.small
          image: ubuntu-24.04
          networks: [port: {{get_resource: port}}]
    """
    rule = f"id: r, resource: server, require: 'server.ports.all(p, {require})'"
    expected = ("denied", "not-checked") if properties else ("allowed", "not-checked")
    assert run(text, rules=[rule]).result in expected


def test_each_call_that_is_not_simulated_has_the_name_of_an_operation():
    assert {name for names in OTHER_WRITERS.values() for name in names.split()} <= set(OPERATIONS)
