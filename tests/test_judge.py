import uuid

from benchmarks.workload import envelopes
from tests.support.policies import Outage, boot, policy, sample
from webhook.compute.envelope import from_document
from webhook.judge import Judge, new_request_id
from webhook.policy import load, load_texts

BY_NAME = load_texts({"p.yaml": policy("require: boot.name == 'vm'")})
BY_FLAVOR = load_texts({"p.yaml": policy("require: flavor.vcpus > 8")})


def test_request_ids_are_distinct_version_4_uuids():
    ids = {new_request_id() for _ in range(1000)}
    assert len(ids) == 1000
    for text in ids:
        parsed = uuid.UUID(text.removeprefix("req-"))
        assert (f"req-{parsed}", parsed.version) == (text, 4)


def test_only_what_rules_read_is_looked_up_unless_all_is_asked_for():
    call = from_document(boot())
    assert not Judge(BY_NAME).judge(call, sample()).facts.answers
    assert "flavor/2" in Judge(BY_NAME, gather_all=True).judge(call, sample()).facts.answers


def test_a_call_that_no_rule_governs_asks_nobody():
    call = from_document({"method": "DELETE", "path": "/v2.1/flavors/2"})
    decision = Judge(BY_FLAVOR).judge(call, source=None)
    assert (decision.verdict.allowed, decision.facts.caller) == (True, None)


def test_a_shadow_set_gets_its_facts_and_never_touches_the_verdict():
    judge = Judge(BY_NAME, shadow=BY_FLAVOR)
    for source, status in ((sample(), 400), (Outage("flavor"), 503)):
        decision = judge.judge(from_document(boot()), source)
        assert (decision.verdict.status, decision.shadow.status) == (200, status)


def test_calls_judged_together_get_the_verdicts_that_they_get_alone():
    judge = Judge(load(["builtin"]))
    calls = [from_document(envelope) for envelope in envelopes(200)]
    alone = [judge.judge(call, sample()) for call in calls]
    assert {decision.verdict.status for decision in alone} >= {200, 400, 403}
    assert [made[2:] for made in judge.judge_all(calls, sample())] == [made[2:] for made in alone]
