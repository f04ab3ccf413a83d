import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.policies import (
    DEMO_PROJECT,
    LAB_PROJECT,
    LAB_SERVER,
    Outage,
    boot,
    document,
    judge,
    policy,
)
from webhook.model import Violation
from webhook.policy import decide, load, load_texts

EXPIRY = datetime(2031, 1, 31, 18, tzinfo=UTC)
BIG = "require: flavor.vcpus < 1\nmessage: Too big."
DAYS = "require: int(boot.metadata.days) <= 14"
SOON = boot(metadata={"days": "soon"})


@pytest.fixture
def verdict(engine):
    """The verdict of some rules on a request, checked against the rule-by-rule path."""

    def run(*rules, request=None, more="", head="", **context):
        policies = load_texts({"p.yaml": policy(*rules, head=head) + more}, engine)
        made = judge(policies, request or boot(), **context)
        assert decide(policies, made.request, made.facts, made.time, fused=False) == made.verdict
        return made.verdict

    return run


def messages(found):
    return [violation.message for violation in found]


def exception(selectors, rules="[team/r1]"):
    text = f"name: e\nrules: {rules}\nreason: Why.\nexpires: 2031-01-31T18:00:00Z\n{selectors}"
    return document("Exception", text)


def test_all_violations_come_in_order_with_their_texts(verdict):
    first = (
        "require: flavor.vcpus > params.n\nmessage: ${flavor.name} has ${flavor.vcpus}.\n"
        "hint: Use $${x} ${params.names} ${ {'}':1.0}['}'] }.\nfield: server.flavorRef\nstatus: 409"
    )
    found = verdict(first, "require: true", "require: false", head="params: {n: 4, names: [a, b]}")
    assert (found.allowed, found.status) == (False, 409)
    assert found.violations == (
        Violation("team/r1", "m1.small has 1.", "Use ${x} a, b 1.", "server.flavorRef"),
        Violation("team/r3", "The request breaks the rule team/r3."),
    )
    assert [outcome.result for outcome in found.outcomes] == ["failed", "passed", "failed"]


def test_each_gives_a_violation_for_each_failing_item(verdict):
    rule = (
        "each: {key: boot.metadata}\nwhen: key != 'skip'\nrequire: boot.metadata[key] == 'ok'\n"
        "message: ${key}"
    )
    metadata = {"z": "no", "skip": "no", "m": "ok", "a": "no"}
    assert messages(verdict(rule, request=boot(metadata=metadata)).violations) == ["a", "z"]
    assert verdict(rule, request=boot(metadata={"skip": "no"})).outcomes[0].result == "skipped"
    many = verdict(rule, request=boot(metadata={f"k{n:02}": "no" for n in range(50)})).violations
    assert messages(many[19:]) == ["k19", "Only the first 20 violations of team/r1 are shown."]


def test_a_callers_text_stays_one_bounded_line(verdict):
    request = boot(name="a\n\x1b[2J${1/0}" + "x" * 5000)
    (message,) = messages(
        verdict("require: false\nmessage: ${boot.name}!", request=request).violations
    )
    assert message.startswith("a\\n\\x1b[2J${1/0}x")
    assert message.endswith("x...!")
    assert len(message) < 600


def test_a_message_that_fails_hides_no_violation(verdict):
    found = verdict("require: false\nmessage: ${boot.metadata.gone}\nhint: Mend it.")
    assert found.violations == (
        Violation("team/r1", "The request breaks the rule team/r1.", "Mend it."),
    )
    assert "gone" in found.outcomes[0].error


@pytest.mark.parametrize(
    "rule", [DAYS, "require: request.body.server.name", "when: request.body.x\nrequire: true"]
)
def test_a_rule_that_errs_denies_and_spoils_no_other(verdict, rule):
    found = verdict(rule, "require: boot.count == 1", request=SOON)
    assert (found.allowed, found.status) == (False, 400)
    assert messages(found.violations) == [
        "The rule team/r1 could not be evaluated for this request."
    ]
    assert [outcome.result for outcome in found.outcomes] == ["errored", "passed"]


def test_a_rule_that_runs_too_long_denies(verdict):
    rule = "require: boot.metadata.all(a, boot.metadata.all(b, a != b + 'x'))"
    found = verdict(rule, request=boot(metadata={f"k{n}": "" for n in range(101)}))
    assert (found.allowed, found.outcomes[0].error) == (False, "Iteration budget exceeded")


@pytest.mark.parametrize("rule", [BIG, DAYS])
@pytest.mark.parametrize(
    ("mode", "warnings", "outcomes"), [("warn", 1, 1), ("audit", 0, 1), ("off", 0, 0)]
)
def test_a_rule_that_is_not_enforced_never_blocks(verdict, rule, mode, warnings, outcomes):
    found = verdict(f"mode: {mode}\n{rule}", request=SOON)
    assert (found.allowed, found.status, found.violations) == (True, 200, ())
    assert len(found.warnings) == warnings
    assert [(o.mode, len(o.violations)) for o in found.outcomes] == [(mode, 1)] * outcomes


def test_a_403_is_reported_alone(verdict):
    found = verdict(BIG, "require: false\nstatus: 403\nmessage: No.", f"mode: warn\n{BIG}")
    assert (found.status, messages(found.violations), found.warnings) == (403, ["No."], ())


def test_a_bad_token_matters_only_where_a_rule_is_enforced(verdict):
    assert verdict("require: boot.count == 1", token="bad").status == 401
    assert verdict(f"mode: warn\n{BIG}", token="bad").allowed
    assert verdict(f"operations: [resize]\n{BIG}", token="bad").allowed


def test_a_missing_flavor_is_told_once(verdict):
    found = verdict(BIG, BIG, f"mode: warn\n{BIG}", request=boot("nope"))
    assert (found.status, len(found.violations), found.warnings) == (400, 1, ())
    assert "nope" in found.violations[0].message
    assert found.violations[0].rule == "request"


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("require: boot.count == 1", 200),
        ("require: boot.count == 1 || flavor.vcpus < 4", 200),
        ("when: boot.count > 1\neach: {d: boot.disks}\nrequire: d.size_gb > 0", 200),
        ("when: boot.count > 1 && d.role == 'root'\neach: {d: boot.disks}\nrequire: false", 200),
        ("require: flavor.vcpus < 4", 503),
        ("require: '!has(flavor.extra_specs.x)'", 503),
        ("require: '!has(flavor.extra_specs)'", 503),
        ("require: get(flavor.extra_specs, 'x', '') == ''", 503),
        ("require: size(dyn(flavor)) >= 0", 503),
        ("mode: warn\nrequire: flavor.vcpus < 4", 200),
    ],
)
def test_an_outage_matters_only_to_what_reads_it(verdict, rule, status):
    assert verdict(rule, source=Outage("flavor")).status == status


def test_a_sure_denial_outranks_an_outage(verdict):
    found = verdict(BIG, "require: false\nmessage: No.", source=Outage("flavor"))
    assert (found.status, messages(found.violations)) == (400, ["No flavor lookup.", "No."])


def test_what_params_switch_off_needs_no_lookup():
    text = policy("when: params.on && flavor.in_use\nrequire: false", head="params: {on: false}")
    off = load_texts({"p.yaml": text})
    assert off.needs("nova", "boot") is None
    assert off.with_params({"team": {"on": True}}).needs("nova", "boot") == {"flavor.in_use"}


def test_any_selects_every_write_and_no_read(verdict):
    rule = "operations: [any]\nrequire: false"
    assert not verdict(rule, request={"method": "DELETE", "path": "/v2.1/os-keypairs/k"}).allowed
    assert verdict(rule, request={"method": "GET", "path": "/v2.1/servers"}).allowed
    assert verdict(rule, request={"method": "DELETE", "path": "/v1/servers/x"}).allowed  # Mogan's


def test_a_schema_rule_names_each_field(verdict):
    rule = """
        schema:
          properties:
            server: {required: [metadata], properties: {name: {maxLength: 1}}}
        hint: See the wiki.
    """
    assert verdict(rule).violations == (
        Violation("team/r1", "server.metadata is required.", "See the wiki.", "server.metadata"),
        Violation(
            "team/r1",
            "server.name must have at most 1 characters, not 2.",
            "See the wiki.",
            "server.name",
        ),
    )
    assert verdict(rule, request=boot(name="a", metadata={})).outcomes[0].result == "passed"


def test_a_schema_without_end_denies(verdict):
    assert not verdict("schema: {$ref: '#'}").allowed


def test_a_variable_is_not_captured_by_a_macro(verdict):
    rule = 'require: "[7].all(flavor, variables.n == 1 && flavor == 7)"'
    assert verdict(rule, head="variables: {n: flavor.vcpus}").allowed


def test_rules_see_the_time(verdict):
    rule = "require: now < timestamp('2031-01-31T18:00:00Z')"
    assert verdict(rule, now=EXPIRY - timedelta(microseconds=1)).allowed
    assert not verdict(rule, now=EXPIRY).allowed


@pytest.mark.parametrize(
    ("selectors", "exempt"),
    [
        (f"projects: [{DEMO_PROJECT}]", True),
        (f"projects: [{LAB_PROJECT}]", False),
        ("users: [other, demo]", True),
        ("when: boot.name == 'vm'", True),
        ("users: [demo]\nwhen: boot.name != 'vm'", False),
        ("when: boot.metadata.gone == 'x'", False),
        ("when: request.body.server.name", False),
    ],
)
def test_an_exception_holds_when_all_that_it_says_does(verdict, selectors, exempt):
    found = verdict(BIG, more=exception(selectors), now=EXPIRY - timedelta(minutes=1))
    assert found.allowed is exempt
    assert found.exceptions == (("e", "team/r1", "Why.", "2031-01-31T18:00:00Z"),) * exempt
    assert (found.outcomes[0].result, found.outcomes[0].exception) == ("failed", "e" * exempt)


def test_an_exception_expires_and_exempts_from_only_its_rules(verdict):
    more = exception("users: [demo]")
    assert not verdict(BIG, more=more, now=EXPIRY + timedelta(minutes=1)).allowed
    found = verdict(BIG, BIG, more=more, now=EXPIRY - timedelta(minutes=1))
    assert [violation.rule for violation in found.violations] == ["team/r2"]


@pytest.mark.parametrize(("project", "exempt"), [(LAB_PROJECT, True), (DEMO_PROJECT, False)])
def test_when_an_admin_acts_the_servers_project_counts(verdict, project, exempt):
    found = verdict(
        f"operations: [resize]\n{BIG}",
        request={"resize": {"flavorRef": "3"}},
        more=exception(f"projects: [{project}]", "[team/*]"),
        server=LAB_SERVER,
        token="demo-admin",
        now=EXPIRY - timedelta(days=1),
    )
    assert found.allowed is exempt


def test_more_rules_than_one_expression_takes(verdict):
    found = verdict(*(f"require: boot.count != {n % 60}" for n in range(120)))
    assert [violation.rule for violation in found.violations] == ["team/r2", "team/r62"]


def test_every_example_gets_one_verdict_on_every_path():
    files = sorted((Path(__file__).parents[2] / "examples" / "requests").glob("*.json"))
    native, portable = load(["builtin"], "native"), load(["builtin"], "portable")
    assert len(files) > 20
    for file in files:
        made = judge(native, json.loads(file.read_text()), server=LAB_SERVER)
        for policies, fused in ((native, False), (portable, True)):
            assert (
                decide(policies, made.request, made.facts, made.time, fused=fused) == made.verdict
            )


def test_the_order_of_a_map_is_the_same_in_every_process(tmp_path):
    keys = [f"key{n}" for n in range(10)]
    rule = """
        require: false
        message: ${boot.metadata.map(k, k)} ${request.body.server.metadata.filter(k, true)}
    """
    (tmp_path / "p.yaml").write_text(policy(rule))
    done = subprocess.run(
        [sys.executable, "-m", "webhook", "eval", "-", "--policies", tmp_path],
        input=json.dumps(boot(metadata=dict.fromkeys(reversed(keys), ""))),
        capture_output=True,
        text=True,
    )
    assert f"{', '.join(keys)} {', '.join(keys)}" in done.stdout


def test_kept_results_never_stand_in_for_another_body_time_or_failed_lookup(engine):
    rules = (
        "require: flavor.vcpus == 1 || request.body.server.name == 'ok'",
        "require: flavor.vcpus != 4 || now < timestamp('2030-01-01T00:00:00Z')",
    )
    policies = load_texts({"p.yaml": policy(*rules)}, engine)
    cases = [
        ("2", "any", 2031, None, 200),
        ("2", "any", 2031, Outage("flavor"), 503),
        ("3", "ok", 2031, None, 200),
        ("3", "any", 2031, None, 400),
        ("4", "ok", 2029, None, 200),
        ("4", "ok", 2031, None, 400),
    ]
    for flavor, name, year, source, status in cases * 2:
        now = datetime(year, 1, 1, tzinfo=UTC)
        made = judge(policies, boot(flavor, name=name), source=source, now=now)
        assert made.verdict.status == status
