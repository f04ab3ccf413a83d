"""A Decision written as a Test gives that Decision again, with no inventory."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from webhook import documents
from webhook.calls import DEFAULT_REDACTION, NO_REDACTION
from webhook.calls.catalog import LOOKUPS
from webhook.calls.envelope import from_document
from webhook.facts.inventory import Inventory, load_inventory
from webhook.judge import Judge
from webhook.model import Call, Gap
from webhook.policy import load
from webhook.resources.server_name import SERVER_NAME
from webhook.tools.test import as_test, run_tests
from webhook.tools.test.case import cases_of
from webhook.tools.test.expect import differences
from webhook.tools.test.prepare import Bench
from webhook.tools.test.sources import Outage

EXAMPLES = Path(__file__).parents[3] / "examples"
NOW = datetime(2030, 12, 19, 23, 59, 59, 999999, UTC)
SAMPLE = load_inventory([])


@pytest.fixture(scope="module")
def policies():
    return load(["builtin", EXAMPLES / "cookbook/server-names.yaml"])


def sample_call(name):
    return from_document(json.loads((EXAMPLES / "requests" / name).read_text()))


def assert_reproduced(policies, decision):
    (document,), diagnostics = documents.parse(as_test("it: #1", decision), "it.yaml")
    assert diagnostics == []
    (case,) = cases_of(document)
    judge, call, source, time = Bench(policies, Inventory()).prepare(case)
    again = judge.judge(call, source, time)
    assert again._replace(id=decision.id) == decision
    assert list(differences(case.get("expect"), again.verdict)) == []


def test_every_example(policies):
    for path in (EXAMPLES / "requests").glob("*.json"):
        assert_reproduced(policies, Judge(policies).judge(sample_call(path.name), SAMPLE, NOW))


@pytest.mark.parametrize("down", ["tokens", "flavors", "images", "servers"])
@pytest.mark.parametrize("name", ["boot-allowed.json", "resize-denied.json"])
def test_outages(policies, name, down):
    decision = Judge(policies).judge(sample_call(name), Outage(SAMPLE, [down]), NOW)
    assert_reproduced(policies, decision)


@pytest.mark.parametrize(
    "call",
    [
        Call("POST", "/v2.1/servers", {"x-auth-token": "bad"}, {"server": {"flavorRef": "2"}}),
        Call("POST", "/v2.1/servers", {}, {"server": {"name": "a b", "flavorRef": "gone"}}),
        Call("POST", "/v2.1/servers", {}, b"\xff{"),
        Call("POST", "/v2.1/servers", {}, b'"text"'),
        Call("POST", "/v2.1/servers", {}, fault=Gap("refused", 413, "Too large.")),
        Call("POST", "/v2.1/../servers", {}, {}),
        Call("GET", "/v2.1/flavors/2?_method=DELETE", {}),
        Call("GET", "/v2.1/servers", {}),
        Call("POST", "/v2.1/os-keypairs", {}, {"keypair": {"name": "k"}}),
    ],
)
def test_odd_calls(policies, call):
    assert_reproduced(policies, Judge(policies).judge(call, SAMPLE, NOW))


TEXT = st.text(max_size=12) | st.sampled_from(
    [
        "<<",
        "~",
        "null",
        "No",
        "1e3",
        "0o7",
        "1_000",
        "2030-01-01",
        "=",
        "\x85",
        "\ud800",
        "a " * 999,
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=60, phases=[Phase.explicit, Phase.generate])
@example(name="\0", hints=[1e300, -(2**63), float("nan"), {"k" * 2000: "\u2028 x"}])
@given(name=TEXT, hints=VALUES)
def test_any_body(policies, name, hints):
    body = {"server": {"name": name, "flavorRef": "101"}, "os:scheduler_hints": {"any": hints}}
    call = Call("POST", "/v2.1/servers", {}, body)
    assert_reproduced(policies, Judge(policies).judge(call, SAMPLE, NOW))


@settings(max_examples=15, phases=[Phase.explicit, Phase.generate])
@example(text="<<")
@example(text="\x85\u2028" + "a " * 999)
@given(text=TEXT)
def test_the_answer_to_every_kind_of_lookup_is_kept(policies, text):
    entry = {"id": "1", "name": text, "project_id": "1", "tags": [text]}
    huge = {"vcpus": 1, "ram": 2**63 - 1}
    lists = {name: [entry] for name in ("networks", "security_groups", "server_groups", "images")}
    lists["projects"] = [{"id": "1", "properties": {text: text}}]
    lists["ports"] = [{"id": "1", "device_id": "1", "network_id": "1", "security_groups": ["1"]}]
    lists["servers"] = [entry | {"flavor": huge, "host": "1", "availability_zone": "a"}]
    inventory, caller = Inventory().extended(lists), SAMPLE.tokens["demo-admin"]
    questions = [(kind, "1") for kind in LOOKUPS]
    questions.append((SERVER_NAME, f"1/{inventory.look('server', '1', caller)['name']}"))
    answers = {question: inventory.look(*question, caller) for question in questions}
    answers = {question: answer for question, answer in answers.items() if answer is not None}

    decision = Judge(policies).judge(sample_call("boot-allowed.json"), SAMPLE, NOW)
    facts = decision.facts._replace(answers={"/".join(q): a for q, a in answers.items()})
    (document,), diagnostics = documents.parse(as_test("t", decision._replace(facts=facts)), "")
    assert diagnostics == []
    (case,) = cases_of(document)
    source = Bench(policies, Inventory()).prepare(case).source
    assert {question: source.look(*question, caller) for question in answers} == answers


@pytest.mark.parametrize("redaction", [DEFAULT_REDACTION, NO_REDACTION])
def test_it_holds_what_the_decision_saw_and_never_the_token(policies, redaction):
    body = {"server": {"name": "web", "flavorRef": "2", "adminPass": "hunter2"}}
    call = Call("POST", "/v2.1/servers", {"x-auth-token": "demo-admin"}, body)
    decision = Judge(policies, redaction=redaction).judge(call, SAMPLE, NOW)
    assert_reproduced(policies, decision)
    text = as_test("secret", decision)
    assert "demo-admin" not in text
    assert ("hunter2" in text) == (redaction is NO_REDACTION)


def test_it_runs_as_a_test_and_fails_once_the_rule_is_off(policies, tmp_path):
    decision = Judge(policies).judge(sample_call("boot-denied.json"), SAMPLE, NOW)
    (tmp_path / "test.yaml").write_text(as_test("denied", decision))
    config = "{apiVersion: nova-admission/v2, kind: Config, policy: local-disks, mode: %s}"
    for mode, passed in (("deny", True), ("off", False)):
        (tmp_path / "config.yaml").write_text(config % mode)
        assert run_tests([tmp_path], Inventory()).passed is passed


def test_a_fact_that_was_not_recorded_or_was_mangled_is_never_guessed(policies, tmp_path):
    text = as_test("t", Judge(policies).judge(sample_call("boot-allowed.json"), SAMPLE, NOW))
    (tmp_path / "a.yaml").write_text(text.replace("flavor/101", "flavor/other"))
    (tmp_path / "b.yaml").write_text(text.replace("swap_mb", "swap"))
    (tmp_path / "c.yaml").write_text(re.sub(r"swap_mb: \d+", "swap_mb: [1]", text))
    unrecorded, partial, mangled = run_tests(["builtin", tmp_path], SAMPLE).results
    assert (unrecorded.verdict.status, partial.verdict.status) == (503, 503)
    assert "wrong shape" in mangled.diagnostics[0].message


def test_a_callers_name_and_service_role_are_kept(policies):
    caller = {"user_id": "n", "user_name": "nova", "project_id": "p", "is_service": True}
    inventory = SAMPLE.extended({"tokens": {"t": caller}, "default_token": "t"})
    decision = Judge(policies).judge(sample_call("boot-allowed.json"), inventory, NOW)
    assert (decision.facts.caller.user_name, decision.facts.caller.is_service) == ("nova", True)
    assert_reproduced(policies, decision)


def test_the_size_and_format_of_masked_user_data_are_kept():
    policies = load([EXAMPLES / "cookbook/user-data.yaml"])
    call = from_document({"server": {"name": "a", "flavorRef": "2", "user_data": "I2luY2x1ZGUK"}})
    decision = Judge(policies).judge(call, SAMPLE, NOW)
    assert "is include" in decision.verdict.violations[0].message
    assert "I2luY2x1ZGUK" not in as_test("it", decision)
    assert_reproduced(policies, decision)
