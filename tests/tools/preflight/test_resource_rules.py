"""Rules about servers and flavors, on the servers and flavors that a stack would make."""

import json

import pytest

from tests.support.heat import results, said

SERVER = """
    resources:
      port: {type: OS::Neutron::Port}
      flavor:
        type: OS::Nova::Flavor
        properties: {name: own, vcpus: 2, ram: {get_file: ram.txt}, disk: 10}
      s:
        type: OS::Nova::Server
        properties:
          name: app
          flavor: {get_resource: flavor}
          image: cirros-0.6
          availability_zone: {get_file: zone.txt}
          metadata: {owner: ops, address: {get_attr: [port, fixed_ips]}}
          networks: [%s]
"""
GROUP = """
    resources:
      g:
        type: OS::Heat::ResourceGroup
        properties:
          count: 3
          resource_def:
            type: OS::Nova::Server
            properties: {name: %s, flavor: %s, image: cirros-0.6}
"""
OWN_PORT = "{port: {get_resource: port}}"
INTERNAL = "server.networks.all(network, !network.external)"


def rule(require, resource="server"):
    return f"id: r, resource: {resource}, require: {json.dumps(require)}"


def outcomes(report, operation="boot"):
    return [result for _, name, result in results(report) if name == operation]


@pytest.mark.parametrize(
    ("require", "result"),
    [
        ("server.name == 'app'", "allowed"),
        ("server.name == 'db'", "denied"),
        ("server.metadata.owner == 'ops'", "allowed"),
        ("'team' in server.metadata", "denied"),
        ("server.metadata.address == ''", "not-checked"),
        ("server.metadata.address != ''", "not-checked"),
        ("server.availability_zone != 'az2'", "not-checked"),
        ("server.flavor.vcpus == 2", "allowed"),
        ("server.flavor.vcpus == 1", "denied"),
        ("server.flavor.ram_mb < 4096", "not-checked"),
        ("usage.resources.MEMORY_MB < 999999", "not-checked"),
        ("usage.servers < 99", "allowed"),
        (INTERNAL, "not-checked"),
        ("!('wide-open' in server.security_groups)", "not-checked"),
    ],
)
def test_only_a_rule_that_reads_an_unknown_value_is_not_checked(run, require, result):
    assert outcomes(run(SERVER % OWN_PORT, rules=[rule(require)])) == [result]


@pytest.mark.parametrize(
    ("require", "result"),
    [
        ("flavor.vcpus == 2", "allowed"),
        ("flavor.vcpus == 1", "denied"),
        ("flavor.ram_mb < 4096", "not-checked"),
    ],
)
def test_a_flavor_is_judged_too(run, require, result):
    report = run(SERVER % OWN_PORT, rules=[rule(require, "flavor")])
    assert outcomes(report, "flavor-create") == [result]


@pytest.mark.parametrize(
    ("name", "result"), [("public", "denied"), ("internal", "allowed"), ("other", "not-checked")]
)
def test_a_network_is_found_by_its_name(run, name, result):
    report = run(SERVER % f"{{network: {name}}}", rules=[rule(INTERNAL)], token="demo-member")
    assert outcomes(report) == [result]


@pytest.mark.parametrize(
    "require",
    [
        "get(usage.flavors, 'm1.large', 0) <= 2",
        "get(usage.user.flavors, 'm1.large', 0) <= 2",
        "server.server_groups.all(group, group.size <= 3)",  # it has a member already
    ],
)
def test_each_server_counts_toward_the_quota_of_the_next(run, require):
    joining = "m1.large, scheduler_hints: {group: 44444444-0000-4000-8000-000000000001}"
    report = run(GROUP % ("web-%index%", joining), rules=[rule(require)], token="demo-member")
    assert outcomes(report) == ["allowed", "allowed", "denied"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("twin", ["allowed", "denied", "denied"]),
        ("web-%index%", ["allowed", "denied", "allowed"]),  # the sample has a web-1
        ("{get_file: name.txt}", ["not-checked"] * 3),
    ],
)
def test_a_name_is_taken_by_the_stacks_own_servers_too(run, name, expected):
    report = run(
        GROUP % (name, "m1.small"), rules=[rule("!server.name_taken")], token="demo-member"
    )
    assert outcomes(report) == expected


@pytest.mark.parametrize(
    ("require", "count"), [("size(server.disks) < 9", 1), ("!server.locked", 0)]
)
def test_an_attachment_is_unchecked_only_if_a_rule_guards_it(run, require, count):
    report = run("\nresources: {a: {type: OS::Cinder::VolumeAttachment}}", rules=[rule(require)])
    assert [kind for _, kind, _ in said(report)] == ["not-checked"] * count


PORT = """
    resources:
      net: {type: OS::Neutron::Net}
      port: {type: OS::Neutron::Port, properties: {%s}}
      s:
        type: OS::Nova::Server
        properties: {flavor: m1.small, image: cirros-0.6, networks: [{port: {get_resource: port}}]}
"""
CLOSED = "!('wide-open' in server.security_groups)"


@pytest.mark.parametrize(
    ("port", "require", "result"),
    [
        ("network: public", INTERNAL, "denied"),
        ("network: internal", INTERNAL, "allowed"),
        ("network: {get_resource: net}", INTERNAL, "allowed"),
        ("network: {get_file: name.txt}", INTERNAL, "not-checked"),
        ("network: internal", CLOSED, "allowed"),
        ("network: internal, security_groups: [wide-open]", CLOSED, "denied"),
        ("network: internal, security_groups: [{get_file: name.txt}]", CLOSED, "not-checked"),
    ],
)
def test_a_port_that_the_stack_makes_is_followed(run, port, require, result):
    assert outcomes(run(PORT % port, rules=[rule(require)], token="demo-member")) == [result]


ANYWHERE = """
    resources:
      s: {type: OS::Nova::Server, properties: {flavor: m1.small, image: cirros-0.6, %s}}
"""


@pytest.mark.parametrize(
    ("zone", "result"),
    [
        ("", "denied"),
        ("availability_zone: az1", "allowed"),
        ("availability_zone: {get_file: zone.txt}", "not-checked"),
    ],
)
@pytest.mark.parametrize(
    "require", ["server.availability_zone != 'az2'", "server.host != 'compute-3'"]
)
def test_every_host_that_nova_may_choose_is_judged(run, require, zone, result):
    assert outcomes(run(ANYWHERE % zone, rules=[rule(require)])) == [result]


@pytest.mark.parametrize(
    ("name", "result"), [("big", "allowed"), ("web", "denied"), ("{get_file: n}", "not-checked")]
)
def test_an_exception_reads_the_server(run, name, result):
    more = (
        "---\napiVersion: nova-admission/v2\nkind: Exception\nname: e\nrules: [p]\nreason: Why.\n"
        "expires: 2099-01-01\nwhen: server.name == 'big'\n"
    )
    report = run(ANYWHERE % f"name: {name}", rules=[rule("server.flavor.vcpus > 8")], more=more)
    assert outcomes(report) == [result]
