from datetime import UTC, datetime

from tests.support.policies import document
from webhook.doctor.defaults import check_defaults
from webhook.doctor.exceptions import mentions_in
from webhook.doctor.needs import needs_of
from webhook.policy import load, load_texts
from webhook.resources.image import IMAGE

TEXT = document("Policy", "name: team\ndefaults: [{id: root, root_volume: {size_gb: 9}}]")
TEXT += document(
    "Exception", "name: e\nrules: [team]\nusers: [ada]\nreason: r\nexpires: 2999-01-01"
)


def test_it_says_that_defaults_do_nothing_behind_a_gateway():
    (note,) = check_defaults(load_texts({"p.yaml": TEXT}), is_proxy=False)
    assert "team/root. Behind a gateway, defaults do nothing" in note.message
    assert not list(check_defaults(load(["builtin"]), is_proxy=False))


def test_the_lookups_and_exceptions_of_a_default_are_checked_too():
    policies = load_texts({"p.yaml": TEXT})
    assert str(needs_of(policies).looking_up([IMAGE])) == "team/root"
    assert [mention[-1] for mention in mentions_in(policies, datetime.now(UTC))] == ["ada"]
