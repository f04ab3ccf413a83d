"""A judge that has seen calls like this one gives the verdict that a new judge gives."""

from datetime import UTC, datetime

import pytest

from benchmarks.workload import envelopes
from tests.support.policies import DEMO_PROJECT, Outage, boot, document, policy, sample
from webhook.compute.envelope import from_document
from webhook.judge import Judge
from webhook.policy import load, load_texts

EARLY, LATE = (datetime(year, 1, 1, tzinfo=UTC) for year in (2030, 2032))
SERVER = "dddddddd-0000-4000-8000-00000000000{}"


def judge_of(*texts, engine="native"):
    return Judge(load_texts({"p.yaml": "".join(texts)}, engine))


def verdict(judge, request, now=EARLY, source=None):
    """The third verdict, which the cache has if it ever will. Each is checked."""
    call, source = from_document(request), source or sample()
    expected = Judge(judge.policies).judge(call, source, now).verdict
    for _ in range(3):
        found = judge.judge(call, source, now).verdict
        assert found == expected
    return found


def on_server(number, method, path, body):
    return {"method": method, "path": f"/v2.1/servers/{SERVER.format(number)}{path}", "body": body}


def test_a_mix_of_calls_gets_the_decisions_that_each_gets_alone():
    policies = load(["builtin"])
    judge, calls = Judge(policies), [from_document(each) for each in envelopes(300)]
    alone = [Judge(policies).judge(call, sample(), EARLY)[1:] for call in calls]
    assert [judge.judge(call, sample(), EARLY)[1:] for call in calls * 3] == alone * 3


@pytest.mark.parametrize("flavor", ["2", "101"])
def test_boots_under_the_pack_share_a_verdict(flavor):
    judge = Judge(load(["builtin"]))
    assert verdict(judge, boot(flavor, name="a")) is verdict(judge, boot(flavor, name="b"))


@pytest.mark.parametrize("engine", ["native", "portable"])
@pytest.mark.parametrize(
    "rule",
    [
        "require: request.body.server.name == 'a'",
        "require: '!has(request.body.server.description)'",
        "require: flavor.vcpus > 99 || request.body.server.name == 'a'",
        "require: flavor.vcpus > 99\nmessage: ${request.body.server.name}",
        "require: flavor.vcpus > 99\nhint: ${[request].map(r, r.body.server.name)}",
        "require: \"!has(dyn(request).body) || dyn(request).body.server.name == 'a'\"",
        "require: 'false'\nhint: ${1 / flavor.swap_mb > 0 || size(request.body.server) > 3}",
        "each: {key: request.body.server}\nrequire: key != 'description'",
        "schema: {properties: {server: {properties: {name: {const: a}}}}}",
    ],
)
def test_a_rule_that_reads_the_body_sees_each_body(rule, engine):
    judge = judge_of(policy(rule), engine=engine)
    assert verdict(judge, boot(name="a")) != verdict(judge, boot(name="b", description="B"))


@pytest.mark.parametrize(
    "rule",
    [
        "require: now < timestamp('2031-01-01T00:00:00Z')",
        "require: flavor.vcpus > 99\nmessage: It is ${now}.",
        "resource: server\nrequire: now < timestamp('2031-01-01T00:00:00Z')",
    ],
)
def test_a_rule_that_reads_the_time_sees_it_pass(rule):
    judge = judge_of(policy(rule))
    assert verdict(judge, boot(), EARLY) != verdict(judge, boot(), LATE)


def test_an_exception_expires():
    fields = f"name: e\nrules: [team]\nprojects: [{DEMO_PROJECT}]\nreason: A\nexpires: 2031-01-01"
    judge = judge_of(policy("require: flavor.vcpus > 99"), document("Exception", fields))
    assert [verdict(judge, boot(), now).allowed for now in (EARLY, LATE)] == [True, False]


def test_each_reason_for_a_missing_fact_has_its_own_answer():
    judge = judge_of(policy("require: flavor.vcpus > 0"))
    assert verdict(judge, boot("gone"), source=Outage("flavor")).status == 503
    assert verdict(judge, boot("gone")).status == 400


def test_the_state_before_a_call_counts():
    judge = judge_of(policy("resource: server\nrequire: server.name != 'same'"))
    named = sample().extended({"servers": [{"id": SERVER.format(1), "name": "same"}]})
    rename = on_server(1, "PUT", "", {"server": {"name": "same"}})
    assert verdict(judge, rename, source=named).allowed
    assert not verdict(judge, rename).allowed


def test_operations_with_the_same_rules_keep_their_names():
    judge = judge_of(policy("operations: [other]\nrequire: caller.user_id != ''"))
    calls = (on_server(1, "POST", "/action", {key: None}) for key in ("pause", "suspend"))
    assert len({verdict(judge, call).request_operation for call in calls}) == 2


def test_a_shadow_set_has_its_own_verdicts():
    allowing, denying = (judge_of(policy(f"require: flavor.vcpus > {n}")) for n in (0, 99))
    judge = Judge(allowing.policies, denying.policies)
    for _ in range(3):
        decision = judge.judge(from_document(boot()), sample())
        assert (decision.verdict.allowed, decision.shadow.allowed) == (True, False)


def test_a_long_verdict_is_not_kept():
    judge = judge_of(policy(*[f"require: flavor.vcpus > 99\nmessage: {'x' * 1900}"] * 3))
    assert verdict(judge, boot()) is not verdict(judge, boot())
