"""Large params and many Exceptions are looked up, and give what a plain search would."""

import json

import pytest

from tests.support.policies import DEMO_PROJECT, Outage, boot, document, judge, policy
from webhook.cel import folding
from webhook.cel.cost import steps_on_constants
from webhook.policy import exemption_index, load_texts

IDS = [f"id-{n}" for n in range(150)]
PARAMS = {
    "ids": [*IDS, "id-7"],
    "mixed": [*IDS, 2, None, ["a"]],
    "limits": {name: {"vcpus": n % 3, "note": None} for n, name in enumerate(IDS)},
    "teams": [{"id": name, "vcpus": n % 3} for n, name in enumerate([*IDS, "id-7"])],
}
LOOKED_UP = [
    "boot.name in params.ids",
    "boot.name in params.mixed",
    "dyn(flavor.vcpus + 1) in params.mixed",
    "boot.metadata['team'] in params.limits",
    "params.limits[boot.name].vcpus >= flavor.vcpus",
    "params.limits[?boot.name].hasValue()",
    "get(params.limits, boot.name, {'note': 1}).note == null",
    "boot.name.upperAscii() in params.ids.map(i, i.upperAscii())",
    "boot.name in params.teams.filter(t, t.vcpus > 0).map(t, t.id)",
    "boot.name in params.limits.transformMap(k, v, v.vcpus > 0, v.vcpus)",
    "boot.name in params.ids + ['other']",
    "params.ids.filter(i, i == boot.name).size() == 1",
    "params.ids.exists_one(i, boot.name == i)",
    "params.ids.all(i, i != boot.name)",
    "params.limits.exists(k, k == boot.name && params.limits[k].vcpus > 0)",
    "params.teams.map(t, t.id == boot.name, t.vcpus) == [1, 0]",
    "params.teams.all(t, t.id != boot.name || t.vcpus >= flavor.vcpus)",
    "params.ids.exists(i, 'team' in boot.metadata && i == boot.metadata['team'])",
    "params.teams.exists(t, t.vcpus > 5 && t.id == boot.metadata['team'])",
    "params.ids.exists(i, i in boot.metadata)",
    "boot.metadata.all(k, params.ids.exists(i, i == boot.metadata[k]))",
    "sets.intersects(params.ids, [boot.name, 'x'])",
    "sets.contains(params.ids, [boot.name])",
]
SCANNED = [
    "params.ids.filter(i, i.startsWith(boot.name)).size() > 1",
    "params.teams.map(t, t.vcpus * flavor.vcpus)[149] == 2",
    "params.ids.map(i, uint(size(boot.name)))[0] + 1u == 5u",
    "params.mixed.exists(i, i == dyn(flavor.vcpus + 1))",
]
CALLS = [
    boot(name=name, metadata=metadata)
    for name, metadata in {
        "id-7": {},
        "id-1": {"team": "id-3"},
        "id-149": {"id-4": "x"},
        "nobody": {"team": "x"},
    }.items()
]


def with_rules(expressions, engine, params=PARAMS):
    rules = [f"require: {json.dumps(each)}" for each in expressions]
    return load_texts({"p.yaml": policy(*rules, head=f"params: {json.dumps(params)}")}, engine)


def results(policies):
    return [
        [outcome.result for outcome in judge(policies, call, source=source).verdict.outcomes]
        for call in CALLS
        for source in (None, Outage("flavor"))
    ]


def test_results_are_those_of_a_search(engine, monkeypatch):
    policies = with_rules(LOOKED_UP + SCANNED, engine)
    found = results(policies)
    steps = [
        steps_on_constants(step.code.runs_as) for r in policies.rules for step in r.steps.values()
    ]
    assert [count > 100 for count in steps] == [False] * len(LOOKED_UP) + [True] * len(SCANNED)
    assert {result for each in found for result in each} == {"passed", "failed", "errored"}
    monkeypatch.setattr(folding, "LARGE", 10**6)
    assert found == results(with_rules(LOOKED_UP + SCANNED, engine))


def test_a_param_may_be_longer_than_the_step_limit():
    ids = [f"id-{n}" for n in range(10_050)]
    rules = [
        "params.ids.exists(i, i == boot.name)",
        "boot.name + '!' in params.ids.map(i, i + '!')",
    ]
    policies = with_rules(rules, "native", {"ids": ids})
    assert judge(policies, boot(name="id-10049")).verdict.allowed
    assert len(judge(policies, boot(name="id-10050")).verdict.violations) == 2


@pytest.mark.parametrize("source", [None, Outage("flavor")])
@pytest.mark.parametrize("name", ["a", "b", "c", "d"])
def test_exceptions_apply_as_if_each_were_tried_in_order(monkeypatch, name, source):
    selectors = [
        "projects: [elsewhere]",
        f"projects: [{DEMO_PROJECT}]\nwhen: boot.name == 'a'",
        "when: \"boot.name.startsWith('b')\"",
        "when: \"'c' == boot.name && flavor.vcpus > 0\"",
        "when: boot.name in ['a', 'b', 'c']",
        "when: flavor.name == 'none'",
        "users: [nobody]",
    ]
    text = policy("require: 'false'") + "".join(
        document("Exception", f"name: e{n}\nrules: [team]\nreason: A\nexpires: 2099-01-01\n{each}")
        for n, each in enumerate(selectors)
    )

    def outcomes():
        return judge(load_texts({"p.yaml": text}), boot(name=name), source=source).verdict.outcomes

    indexed = outcomes()
    assert indexed[0].exception == {"a": "e1", "b": "e2", "c": "e4" if source else "e3"}.get(
        name, ""
    )
    monkeypatch.setattr(exemption_index, "_required", lambda _: None)
    assert indexed == outcomes()
