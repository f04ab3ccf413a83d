"""A rule on `server.key_name` judges the key pair that Nova's database would find."""

import pytest

from tests.calls.examples import WEB, act, booting
from tests.calls.support import SAMPLE, image
from tests.support.policies import Outage, policy
from webhook.judge import Judge
from webhook.policy import load_texts
from webhook.tools.test.sources import Recorded

RULE = policy("resource: server\nrequire: server.key_name != 'old'")
CALLS = [
    lambda name: booting(key_name=name),
    lambda name: act(WEB, "rebuild", {"imageRef": image(1), "key_name": name}),
]
pytestmark = pytest.mark.parametrize("make", CALLS, ids=["boot", "rebuild"])


def judged(call, source):
    return Judge(load_texts({"p.yaml": RULE})).judge(call, source)


def with_keys(*names, **owner):
    return SAMPLE.extended({"keypairs": [{"name": name, **owner} for name in names]})


@pytest.mark.parametrize("sent", ["old", "OLD", "óld"])
def test_another_spelling_of_a_banned_name_is_denied(make, sent):
    user_id = judged(make(sent), SAMPLE).facts.caller.user_id
    assert judged(make(sent), with_keys("old", "new", user_id=user_id)).verdict.status == 400


def test_an_exact_match_wins(make):
    assert judged(make("OLD"), with_keys("old", "OLD")).verdict.allowed


def test_a_name_that_the_caller_lacks_is_judged_as_sent(make):
    theirs = with_keys("old", user_id="someone-else")
    assert [judged(make(name), theirs).verdict.allowed for name in ("OLD", "old")] == [True, False]


def test_an_outage_lets_nothing_through(make):
    assert judged(make("OLD"), Outage("key-pair")).verdict.status == 503


def test_a_record_that_lacks_the_lookup_keeps_its_verdict(make):
    for sent in ("OLD", "old"):
        then = judged(make(sent), SAMPLE)
        facts = {name: f for name, f in then.facts.answers.items() if "key-pair" not in name}
        again = judged(make(sent)._replace(caller=then.facts.caller), Recorded(facts, {}))
        assert again.verdict == then.verdict
