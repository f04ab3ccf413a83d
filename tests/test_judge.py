from tests.support.policies import Outage, boot, policy, sample
from webhook.calls.envelope import from_document
from webhook.judge import Judge
from webhook.policy import load_texts

BY_NAME = load_texts({"p.yaml": policy("require: boot.name == 'vm'")})
BY_FLAVOR = load_texts({"p.yaml": policy("require: flavor.vcpus > 8")})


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
