"""Parameters: where their values come from, their types, their constraints and their secrecy."""

import json

import pytest

from tests.support.heat import said, servers
from webhook.model import UserError

NAMED = """
    parameters:
      name: {type: string, default: default}
    resources:
      s:
        type: OS::Nova::Server
        properties: {name: {get_param: name}, flavor: m1.tiny, image: cirros-0.6}
"""


def test_which_value_wins(run, write):
    def name(*environments, **parameters):
        return servers(run(NAMED, environments=environments, parameters=parameters))[0]["name"]

    first, second = (
        write("1.yaml", "parameters: {name: a}"),
        write("2.yaml", "parameters: {name: b}"),
    )
    defaults = write("3.yaml", "parameter_defaults: {name: c, unused: d}")
    assert name(write("empty.yaml", "# nothing")) == "default"
    assert name(defaults) == "c"
    assert name(first, defaults) == "a"
    assert name(first, second) == "b"
    assert name(first, second, name="given") == "given"


def test_a_merged_parameter_is_not_known(run, write):
    first = write("1.yaml", "parameters: {name: a}")
    second = write("2.yaml", "{parameters: {name: b}, parameter_merge_strategies: {name: merge}}")
    assert servers(run(NAMED, environments=[first, second]))[0]["name"] == "(not known)"


def test_an_undeclared_parameter(run, write):
    with pytest.raises(UserError, match=r"no parameter 'nam'\. Did you mean name\?"):
        run(NAMED, parameters={"nam": "x"})
    [finding] = run(NAMED, environments=[write("e.yaml", "parameters:\n  nam: x")]).findings
    assert (finding.file[-6:], finding.line, finding.hint) == ("e.yaml", 2, "Did you mean name?")


@pytest.mark.parametrize(
    ("kind", "constraint", "good", "bad", "demand"),
    [
        ("number", "range: {min: 1, max: 4}", "4", "4.5", "be from 1 to 4"),
        ("number", "range: {min: 0}", "0", "-1", "be at least 0"),
        ("integer", "range: {max: '8'}", "8.0", "9", "be at most 8"),
        ("number", "allowed_values: ['1', 2]", "1", "3", "be one of 1, 2"),
        ("string", "allowed_values: [1, b]", "1", "B", "be one of 1, b"),
        ("boolean", "allowed_values: [true]", "Yes", "off", "be one of True"),
        ("comma_delimited_list", "allowed_values: [a, b]", "b,a", "a,c", "be one of a, b"),
        ("string", "length: {min: 2, max: 3}", "abc", "a", "have from 2 to 3 characters"),
        ("json", "length: {max: 1}", '{"a": 1}', "[1, 2]", "have at most 1 items"),
        ("number", "modulo: {step: 2, offset: 1}", "7", "8", "be 1 plus a multiple of 2"),
        ("string", "allowed_pattern: '[a-z]+'", "abc", "abc1", "match [a-z]+"),
        ("string", "allowed_pattern: '(?=.*1).*'", "a1", "a", "match (?=.*1).*"),
        ("string", "allowed_pattern: '(a+)+b'", "ab", "a" * 99, "match (a+)+b"),
    ],
)
def test_constraints(run, kind, constraint, good, bad, demand):
    text = f"""
        parameters:
          p:
            type: {kind}
            constraints:
              - {constraint}
                description: Why.
              - custom_constraint: nova.keypair
    """
    assert said(run(text, parameters={"p": good})) == []
    [finding] = run(text, parameters={"p": bad}).findings
    assert (finding.line, finding.kind, finding.hint) == (6, "invalid", "Why.")
    assert finding.message.endswith(f"(from --parameter), but must {demand}.")


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        ("type: string", "has no value"),
        ("type: strng, default: a", "has the unknown type strng"),
        ("type: number, default: nan", 'must be a number, not "nan"'),
        ("type: integer, default: 1.5", "must be a whole number, not 1.5"),
        ("type: boolean, default: maybe", 'must be true or false, not "maybe"'),
        ("type: json, default: '{'", 'must be JSON, not "{"'),
        (
            "type: number, default: 1, constraints: [{rnage: {}}]",
            "has an unusable rnage constraint",
        ),
        ("type: number, default: 1, constraints: {range: 5}", "has an unusable range constraint"),
        ("type: number, default: 1, constraints: 5", "has constraints that are not a list of maps"),
    ],
)
def test_unusable_parameters(run, schema, problem):
    report = run(f"\nparameters:\n  p: {{{schema}}}")
    assert said(report) == [(3, "invalid", f"Parameter p {problem}.")]


@pytest.mark.parametrize(
    "secret", ["hunter2,sw0rdfish", 'q"uo\\te,sw0rdfish', "z" * 900 + ",sw0rdfish"]
)
def test_a_hidden_value_is_judged_but_never_shown(run, write, secret):
    write(
        "inner.yaml",
        """
        heat_template_version: wallaby
        parameters:
          open: {type: string, constraints: [{length: {max: 1}}]}
        """,
    )
    report = run(
        """
        parameters:
          p: {type: string, hidden: yes, constraints: [{length: {max: 3}}]}
        resources:
          inner: {type: inner.yaml, properties: {open: {get_param: p}}}
          lost: {type: OS::Nova::Server, properties: {flavor: {get_param: p}, image: cirros-0.6}}
          s:
            type: OS::Nova::Server
            properties:
              flavor: m1.tiny
              image: cirros-0.6
              metadata:
                all: {get_param: p}
                part: {str_split: [",", {get_param: p}, 1]}
                changed: {str_replace: {template: {get_param: p}, params: {fish: x, er2: y}}}
        """,
        parameters={"p": secret},
        rules=[
            "id: r, operations: [boot], "
            "require: \"get(boot.metadata, 'part', '') != 'sw0rdfish'\", "
            "hint: '${boot.metadata.part.upperAscii()} ${boot.metadata.all} ${boot.metadata}'"
        ],
    )
    assert [kind for _, kind, _ in said(report)] == ["invalid", "invalid", "invalid", "denied"]
    shown = json.dumps([report.steps, list(report.findings)]).lower()
    assert [piece for piece in ("hunt", "sw0rd", "zzz", '"uo') if piece in shown] == []


def test_a_file_that_does_not_parse_is_not_quoted(run, write):
    with pytest.raises(UserError, match=r"e\.yaml:2:") as error:
        run(NAMED, environments=[write("e.yaml", "parameters:\n  name: hunter2: x")])
    assert "hunter2" not in str(error.value)


def test_a_password_that_yaml_misreads_is_not_repeated_in_the_hint(cli, tmp_path):
    template = tmp_path / "template.yaml"
    template.write_text(
        "heat_template_version: wallaby\nparameters:\n  p:\n    default: !hunter2\n"
    )
    result = cli("preflight", template)
    assert (result.exit_code, "Quote the value." in result.output) == (2, True)
    assert "hunter2" not in result.output
