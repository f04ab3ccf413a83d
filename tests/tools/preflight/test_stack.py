"""Order, conditions, groups and nested templates."""

import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.heat import results, said, servers
from webhook import documents
from webhook.judge import Judge
from webhook.model import UserError
from webhook.tools.preflight import preflight, stack
from webhook.tools.preflight.values import leaves

BOOTS = "type: OS::Nova::Server, properties: {flavor: m1.tiny, image: cirros-0.6}"
DENIED = BOOTS.replace("m1.tiny", "diskless.small")
INNER = """
    heat_template_version: 2015-04-30
    parameters:
      flavor: {type: string, default: m1.tiny}
    resources:
      server:
        type: OS::Nova::Server
        properties: {flavor: {get_param: flavor}, image: cirros-0.6}
"""


def names(report):
    return [step.resource for step in report.steps]


def test_resources_follow_what_they_depend_on(run):
    report = run(
        f"""
        resources:
          a: {{{BOOTS}, depends_on: b}}
          b: {{{BOOTS}, metadata: {{x: {{get_attr: [c, name]}}}}}}
          c: {{{BOOTS}, metadata: {{x: {{if: [false, {{get_resource: a}}, 1]}}}}}}
          d: {{{BOOTS}}}
        """
    )
    assert (names(report), said(report)) == (["c", "b", "a", "d"], [])


def test_a_circle_and_a_missing_resource_are_reported_and_the_rest_is_judged(run):
    report = run(
        f"""
        resources:
          a: {{{BOOTS}, depends_on: [b, nobody]}}
          b: {{{BOOTS}, depends_on: a}}
        """
    )
    assert [message for _, _, message in said(report)] == [
        "There is no resource nobody.",
        "These resources depend on each other: a -> b -> a.",
    ]
    assert names(report) == ["a", "b"]


def test_conditions_and_adopted_resources(run):
    report = run(
        f"""
        conditions:
          later: {{yaql: {{expression: "true"}}}}
          settled: {{and: [later, false]}}
        resources:
          made: {{{BOOTS}, condition: {{not: settled}}}}
          unmade: {{{DENIED}, condition: settled}}
          maybe: {{{DENIED}, condition: later}}
          harmless: {{type: OS::Neutron::Net, condition: later}}
          adopted: {{{DENIED}, external_id: x}}
        """
    )
    assert names(report) == ["made"]
    assert said(report) == [(8, "not-checked", "Its condition is not known: yaql is left to Heat.")]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("{get_param: nope}", "There is no parameter nope."),
        ("{if: [nope, a, b]}", "There is no condition nope."),
        ("{if: [loop, a, b]}", "Conditions refer to each other in a circle, or too deeply."),
        ("{list_join: x}", "list_join takes [SEPARATOR, LIST, ...]."),
        ("{str_split: {a: 1}}", "str_split takes [SEPARATOR, TEXT] and an index that exists."),
    ],
)
def test_a_misused_function(run, value, message):
    report = run(
        f"""
        conditions: {{loop: {{or: [loop, loop]}}}}
        resources:
          v: {{type: OS::Heat::Value, properties: {{value: {value}}}}}
        """
    )
    assert {(kind, text) for _, kind, text in said(report)} == {("invalid", message)}


@pytest.mark.parametrize(
    "doubled", ["{list_join: ['', [V, V]]}", "[V, V]", "{list_concat: [[V], [V]]}", "[V]"]
)
def test_values_cannot_grow_without_end(run, monkeypatch, doubled):
    for module in ("values", "functions"):
        monkeypatch.setattr(f"webhook.tools.preflight.{module}.MAX_VALUE_SIZE", 1000)
    lines = ["", "resources:", "  v0: {type: OS::Heat::Value, properties: {value: ab}}"]
    for n in range(1, 80):
        value = doubled.replace("V", f"{{get_attr: [v{n - 1}, value]}}")
        lines.append(f"  v{n}: {{type: OS::Heat::Value, properties: {{value: {value}}}}}")
    lines.append(f"  s: {{{BOOTS[:-1]}, metadata: {{a: {{get_attr: [v79, value]}}}}}}}}")
    assert servers(run("\n".join(lines)))[0]["metadata"] == {"a": "(not known)"}


def group(count, definition=BOOTS, more=""):
    return f"""
        resources:
          g:
            type: OS::Heat::ResourceGroup
            properties:
              count: {count}
              resource_def: {{{definition}}}
              {more}
    """


def test_each_member_is_a_boot_of_one_server(run):
    report = run(group("'2'", BOOTS[:-1] + ", name: web-%index%}"))
    assert [(s["name"], s["max_count"]) for s in servers(report)] == [("web-0", 1), ("web-1", 1)]


def test_members_are_judged_one_by_one(run):
    report = run(group(3, BOOTS.replace("m1.tiny", "'10<n>'"), "index_var: <n>"))
    assert [result for _, _, result in results(report)] == ["not-checked", "denied", "denied"]


def test_counts(run, monkeypatch):
    monkeypatch.setattr(stack, "MAX_GROUP_MEMBERS", 3)
    assert (run(group(0, DENIED)).result, run(group("null", DENIED)).result) == (
        "allowed",
        "denied",
    )
    assert said(run(group(-1))) == [(6, "invalid", "The property count must be at least 0.")]
    assert said(run(group(10**12))) == [
        (6, "not-checked", "Only the first 3 of 1,000,000,000,000 members were checked.")
    ]
    assert run(group("{get_file: n}")).result == "not-checked"
    assert run(group("{get_file: n}", DENIED)).result == "denied"


def test_groups_within_groups(run, monkeypatch):
    def inner(count):
        properties = f"{{count: {count}, resource_def: {{{BOOTS}}}}}"
        return f"type: OS::Heat::ResourceGroup, properties: {properties}"

    assert names(run(group(2, inner(2)))) == ["g/0/0", "g/0/1", "g/1/0", "g/1/1"]
    monkeypatch.setattr(stack, "MAX_RESOURCES", 20)
    report = run(group(1000, inner(1000)))
    assert (report.result, len(report.steps)) == ("not-checked", 19)


def test_scaling_groups_and_chains(run, write):
    write("inner.yaml", INNER)
    report = run(
        f"""
        resources:
          a:
            type: OS::Heat::AutoScalingGroup
            properties: {{min_size: 1, desired_capacity: 2, max_size: 9, resource: {{{BOOTS}}}}}
          c:
            type: OS::Heat::ResourceChain
            properties: {{resources: [inner.yaml], resource_properties: {{flavor: m1.small}}}}
        """
    )
    assert (names(report), said(report)) == (["a/0", "a/1", "c/0/server"], [])


def test_a_scaling_group_that_starts_empty_is_judged_by_its_first_member(run):
    report = run(
        f"""
        resources:
          a:
            type: OS::Heat::AutoScalingGroup
            properties: {{min_size: 0, max_size: 9, resource: {{{DENIED}}}}}
        """
    )
    assert report.result == "denied"


def test_a_finding_in_a_nested_template_points_into_it(run, write):
    inner = write("lib/inner.yaml", INNER)
    report = run(group(1, "type: lib/inner.yaml, properties: {flavor: diskless.small}"))
    [finding] = report.findings
    assert (finding.file, finding.line, finding.resource) == (str(inner), 5, "g/0/server")


def test_the_registry_and_parameter_defaults_reach_nested_templates(run, write):
    write("env/inner.yaml", INNER)
    environment = write(
        "env/env.yaml",
        """
        parameter_defaults: {flavor: m1.medium}
        resource_registry:
          OS::Nova::Server: inner.yaml
          My::*: OS::Nova::*
          resources:
            skipped: {My::Server: OS::Heat::None}
        """,
    )
    report = run(
        """
        resources:
          a: {type: My::Server}
          skipped: {type: My::Server}
        """,
        environments=[environment],
    )
    assert (names(report), said(report)) == (["a/server"], [])
    assert servers(report)[0]["flavorRef"] == "3"


def test_a_nested_templates_outputs_are_followed(run, write):
    write(
        "flavor.yaml",
        """
        heat_template_version: wallaby
        resources:
          f: {type: OS::Nova::Flavor, properties: {flavorid: mine, ram: 512, vcpus: 1}}
        outputs:
          id: {value: {get_resource: f}}
          OS::stack_id: {value: {get_resource: f}}
        """,
    )
    report = run(
        f"""
        resources:
          a: {{{BOOTS.replace("m1.tiny", "{get_attr: [inner, id]}")}}}
          b: {{{BOOTS.replace("m1.tiny", "{get_resource: inner}")}}}
          inner: {{type: flavor.yaml}}
        """
    )
    assert [server["flavorRef"] for server in servers(report)] == ["mine", "mine"]


@pytest.mark.parametrize(
    ("kind", "result", "words"),
    [
        ("http://127.0.0.1:9/a.yaml", "not-checked", "does not fetch"),
        ("AWS::EC2::Instance", "not-checked", "may boot servers"),
        ("OS::Heat::Stack", "not-checked", "may boot servers"),
        ("OS::Nova::Sever", "not-checked", "Did you mean OS::Nova::Server?"),
        ("OS::TripleO::Compute", "not-checked", "environment file"),
        ("absent.yaml", "invalid", "is not there"),
        ("stack.yaml", "invalid", "nested more than 10 deep"),
    ],
)
def test_what_cannot_be_followed_is_never_passed(run, kind, result, words):
    [finding] = run(f"\nresources:\n  r: {{type: '{kind}'}}").findings
    assert (finding.line, finding.kind) == (3, result)
    assert words in finding.message + finding.hint


EVERY_FEATURE = documents.load(Path(__file__).with_name("data") / "calls.yaml", yaml_1_1=True)[0][0]
PLACES = sorted(
    {path[:n] for path, _ in leaves(EVERY_FEATURE.data) for n in range(2, len(path) + 1)}, key=str
)
ODD = [None, "", "x", -1, 1.5, True, [], [[]], [None], {}, {"a": {}}, {"get_file": "f"}]


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(PLACES), st.sampled_from(ODD))
def test_any_value_anywhere_gives_a_report_or_a_message(tmp_path, pack, sample, place, value):
    data = parent = json.loads(json.dumps(EVERY_FEATURE.data))
    for step in place[:-1]:
        parent = parent[step]
    parent[place[-1]] = value
    (path := tmp_path / "odd.json").write_text(json.dumps(data))
    with contextlib.suppress(UserError):
        report = preflight(path, Judge(pack), sample, sample.identify("demo-admin"))
        assert json.dumps([report.steps, list(report.findings)])
        assert "Unknown(" not in str(report.steps)
