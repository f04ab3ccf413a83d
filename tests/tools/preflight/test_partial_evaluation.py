"""An unknown value leaves unchecked the rules that read it, and no others."""

import json

import pytest

from tests.support.heat import broken, results, said

SERVER = """
    resources:
      port: {type: OS::Neutron::Port}
      s:
        type: OS::Nova::Server
        properties:
          flavor: m1.small
          availability_zone: {get_file: zone.txt}
          metadata: {owner: ops, address: {get_attr: [port, fixed_ips]}}
          networks: [{port: {get_resource: port}}]
          block_device_mapping_v2: [{image: cirros-0.6, volume_size: {get_file: size.txt}}]
"""


def boot_rule(**clauses):
    return "id: r, operations: [boot], " + json.dumps(clauses)[1:-1]


@pytest.mark.parametrize(
    ("require", "result"),
    [
        ("flavor.vcpus == 1", "allowed"),
        ("flavor.vcpus == 2", "denied"),
        ("boot.metadata.owner == 'ops'", "allowed"),
        ("get(boot.metadata, 'owner', '') == 'dev'", "denied"),
        ("'address' in boot.metadata", "allowed"),
        ("has(boot.metadata.team)", "denied"),
        ("boot.metadata.all(key, size(key) < 9)", "allowed"),
        ("boot.metadata.address != ''", "not-checked"),
        ("get(boot.metadata, 'address', '') == ''", "not-checked"),
        ("boot.metadata.all(key, boot.metadata[key] != '')", "not-checked"),
        ("flavor.vcpus == 1 || boot.metadata.address == ''", "allowed"),
        ("flavor.vcpus == 2 && boot.metadata.address != ''", "denied"),
        ("boot.networks.all(n, n.port != '')", "not-checked"),
        ("boot.networks[0].port != ''", "not-checked"),
        ("request.availability_zone != 'az2'", "not-checked"),
        ("boot.name != ''", "not-checked"),
        ("boot.disks.all(d, d.destination == 'volume')", "allowed"),
        ("boot.disks.all(d, d.size_gb < 50)", "not-checked"),
        ("has(request.body.server.key_name)", "denied"),
        ("request.body.server.flavorRef == '2'", "allowed"),
        ("request.body.server.all(key, key != 'user_data')", "denied"),
        ("size(request.body.server.user_data) < 100", "not-checked"),
        ("request.body.server.networks.all(n, n.port != '')", "not-checked"),
    ],
)
def test_expressions(run, engine, require, result):
    assert run(SERVER, rules=[boot_rule(require=require)], engine=engine).result == result


@pytest.mark.parametrize(
    ("metadata", "result"),
    [
        ({"required": ["address"]}, "allowed"),
        ({"required": ["team"]}, "denied"),
        ({"properties": {"owner": {"const": "ops"}}}, "allowed"),
        ({"properties": {"owner": True}, "additionalProperties": False}, "denied"),
        ({"properties": {"address": {"minLength": 1}}}, "not-checked"),
        ({"additionalProperties": {"maxLength": 20}}, "not-checked"),
        ({"not": {"properties": {"address": {"const": "x"}}}}, "not-checked"),
        ({"anyOf": [{"patternProperties": {"^a": {"minLength": 1}}}]}, "not-checked"),
    ],
)
def test_schemas(run, metadata, result):
    schema = {"properties": {"server": {"properties": {"metadata": metadata}}}}
    assert run(SERVER, rules=[boot_rule(schema=schema)]).result == result


def test_the_finding_names_the_rule_the_cause_and_its_line(run):
    assert said(run(SERVER, rules=[boot_rule(require="size(boot.networks[0].port) > 0")])) == [
        (
            10,
            "not-checked",
            "p/r cannot be decided: the id of port is known only once Heat has made it.",
        )
    ]


def test_a_rule_that_cannot_deny_leaves_nothing_unchecked(run):
    assert (
        run(SERVER, rules=[boot_rule(require="boot.name == ''", mode="warn")]).result == "allowed"
    )


def test_a_doubtful_403_does_not_hide_a_sure_denial(run):
    doubtful = "id: who, operations: [boot], status: 403, require: boot.name == 'x'"
    report = run(SERVER, rules=[doubtful, boot_rule(require="flavor.vcpus == 2")])
    assert broken(report) == [(4, "p/r")]
    assert report.steps[0].status == 400


@pytest.mark.parametrize(
    ("when", "result"),
    [
        ("flavor.vcpus == 1", "allowed"),
        ("flavor.vcpus == 2", "denied"),
        ("boot.name != 'x'", "not-checked"),
        ("boot.name == 'x'", "not-checked"),
    ],
)
def test_exceptions(run, when, result):
    exception = (
        "---\n{apiVersion: nova-admission/v2, kind: Exception, name: e, rules: [p], reason: r, "
        f"expires: 2999-01-01, when: {when}}}"
    )
    assert (
        run(SERVER, rules=[boot_rule(require="boot.count == 2")], more=exception).result == result
    )


def test_the_stacks_name_determines_a_made_up_name(run):
    rules = [boot_rule(require="boot.name.startsWith('lab-s-')")]
    assert run(SERVER, rules=rules, stack_name="lab").result == "allowed"
    assert run(SERVER, rules=rules, stack_name="dev").result == "denied"


@pytest.mark.parametrize(
    ("unknown", "require", "result"),
    [
        ("disk: {get_file: f}", "flavor.vcpus == 1", "allowed"),
        ("disk: {get_file: f}", "flavor.disk_gb < 9", "not-checked"),
        ("disk: {get_file: f}", "flavor.resources.DISK_GB < 9", "not-checked"),
        ("swap: {get_file: f}", "size(boot.disks) == 2", "not-checked"),
        ("extra_specs: {a: {get_file: f}}", "flavor.local_disks", "allowed"),
        ("extra_specs: {a: {get_file: f}}", "flavor.extra_specs.a != ''", "not-checked"),
        ("extra_specs: {get_file: f}", "flavor.local_disks", "not-checked"),
        ("flavorid: {get_file: f}", "flavor.id != '1'", "not-checked"),
    ],
)
def test_what_is_unknown_of_a_flavor_stays_so_for_its_servers(run, unknown, require, result):
    report = run(
        f"""
        resources:
          f: {{type: OS::Nova::Flavor, properties: {{ram: 512, vcpus: 1, {unknown}}}}}
          s:
            type: OS::Nova::Server
            properties: {{flavor: {{get_resource: f}}, image: cirros-0.6}}
        """,
        rules=[boot_rule(require=require)],
    )
    assert results(report)[-1] == ("s", "boot", result)


@pytest.mark.parametrize(
    "properties",
    [
        "{flavor: {get_file: f}, image: cirros-0.6}",
        "{flavor: diskless.small, image: {get_file: f}}",
        "{flavor: diskless.small, block_device_mapping_v2: {get_file: f}}",
        "{flavor: diskless.small, block_device_mapping_v2: [{get_file: f}]}",
        "{flavor: 101, block_device_mapping_v2: [{image: cirros-0.6, boot_index: {get_file: f}}]}",
        "{flavor: {str_split: {get_file: f}}, image: cirros-0.6}",
        "{get_file: f}",
    ],
)
def test_the_pack_passes_no_boot_whose_disks_are_unknown(run, properties):
    report = run(f"\nresources:\n  s: {{type: OS::Nova::Server, properties: {properties}}}")
    assert (report.result, results(report)) == ("not-checked", [("s", "boot", "not-checked")])


@pytest.mark.parametrize(
    ("properties", "require", "result"),
    [
        ("user_data_format: RAW, user_data: '#!'", "user_data.format == 'script'", "allowed"),
        ("user_data_format: RAW, user_data: '#!'", "user_data.size_bytes < 2", "denied"),
        ("user_data: '#!'", "user_data.format == 'script'", "not-checked"),
        (
            "user_data_format: RAW, user_data: {get_file: a}",
            "user_data.format == ''",
            "not-checked",
        ),
        ("scheduler_hints: {a: b}", "boot.scheduler_hints.a != ['b']", "denied"),
        ("scheduler_hints: {a: {get_file: a}}", "boot.scheduler_hints.a == ['b']", "not-checked"),
        ("scheduler_hints: {a: [{get_file: a}]}", "'b' in boot.scheduler_hints.a", "not-checked"),
        ("scheduler_hints: {get_file: a}", "size(boot.scheduler_hints) == 0", "not-checked"),
    ],
)
def test_user_data_and_hints(run, properties, require, result):
    server = f"{{flavor: m1.small, image: cirros-0.6, {properties}}}"
    template = f"\nresources: {{s: {{type: OS::Nova::Server, properties: {server}}}}}\n"
    assert run(template, rules=[boot_rule(require=require)]).result == result
