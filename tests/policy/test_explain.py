from tests.support.policies import Outage, boot, judge, policy
from webhook.policy import explain, load_texts, render_explanations

TEXT = policy(
    "operations: [resize]\nrequire: false",
    "mode: off\nrequire: false",
    "when: variables.many\nrequire: flavor.vcpus > 8",
    "require: flavor.vcpus <= params.most",
    "each: {disk: boot.disks}\nrequire: disk.destination == 'volume'",
    "require: int(boot.metadata.days) < 3",
    head="params: {most: 2}\nvariables: {many: boot.count > 1}",
)


def explained(engine, **context):
    policies = load_texts({"p.yaml": TEXT}, engine)
    made = judge(policies, boot(metadata={"days": "\x1b[2J"}), **context)
    return explain(policies, made.request, made.facts, made.time)


def test_true_and_false_are_quoted_as_written():
    policies = load_texts({"p.yaml": policy("when: false\nrequire: true")})
    made = judge(policies, boot())
    (found,) = explain(policies, made.request, made.facts, made.time)
    assert found.why == "when is false: false"


def test_each_rule_says_what_it_did_and_read(engine):
    found = explained(engine)
    assert [(item.result, item.why, item.values) for item in found[:5]] == [
        ("skipped", "it is for resize, not boot", {}),
        ("skipped", "its mode is off", {}),
        ("skipped", "when is false: variables.many", {"variables.many": False, "boot.count": 1}),
        (
            "passed",
            "require is true: flavor.vcpus <= params.most",
            {"flavor.vcpus": 1, "params.most": 2},
        ),
        (
            "failed",
            "require is false: disk.destination == 'volume'",
            {"disk.destination": ["local"]},
        ),
    ]
    assert (found[5].result, found[5].why) == ("errored", "cannot convert string to int")
    assert found[5].values == {"boot.metadata.days": "\x1b[2J"}
    assert "\x1b" not in render_explanations(found)


def test_an_unavailable_value_says_why(engine):
    item = explained(engine, source=Outage("flavor"))[3]
    assert (item.result, item.why) == ("errored", "No flavor lookup.")
    assert item.values["flavor.vcpus"] == "(no value: No flavor lookup.)"
