"""The shipped pack, the example requests and the cookbook."""

import json
import re
import shutil
from pathlib import Path

import pytest

from webhook.calls.envelope import from_document
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import LoadError
from webhook.policy import PACK, load

ROOT = Path(__file__).parents[2]
REQUESTS = ROOT / "examples/requests"
COOKBOOK = ROOT / "examples/cookbook"
EXAMPLES = sorted(path.relative_to(REQUESTS).as_posix() for path in REQUESTS.rglob("*.json"))


@pytest.fixture(scope="module")
def pack():
    return load(["builtin"])


@pytest.fixture(scope="module")
def verdicts(pack):
    tuned = load([REQUESTS / "tuned/policies.yaml"])
    return {name: judge(tuned if "/" in name else pack, name) for name in EXAMPLES}


def judge(policies, name):
    call = from_document(json.loads((REQUESTS / name).read_text()))
    return Judge(policies).judge(call, load_inventory([])).verdict


@pytest.mark.parametrize("folder", ["builtin", COOKBOOK])
@pytest.mark.slow
def test_every_rule_is_covered_both_ways_on_both_engines(cli, folder):
    result = cli("test", folder, "--require-coverage", "--engine", "both")
    assert result.exit_code == 0, result.output
    covered, rules = re.search(r"to fail: (\d+) of (\d+)", result.stdout).groups()
    assert int(covered) == int(rules) == len(load([folder]).rules)


def test_each_example_gets_the_verdict_that_its_name_says(verdicts):
    for name, verdict in verdicts.items():
        got = "denied" if not verdict.allowed else "warned" if verdict.warnings else "allowed"
        assert name.endswith(f"{got}.json"), verdict.violations
        assert verdict.operation in name
        assert verdict.allowed or any(outcome.result == "failed" for outcome in verdict.outcomes)
        assert not any(outcome.error for outcome in verdict.outcomes), name


def test_each_reason_and_hint_is_one_line(verdicts):
    said = [v for verdict in verdicts.values() for v in (*verdict.violations, *verdict.warnings)]
    assert [v.rule for v in said if "\n" in v.message + v.hint] == []


def test_examples_show_each_operation_both_ways_and_each_policy(pack, verdicts):
    shown = {(verdict.operation, verdict.allowed) for verdict in verdicts.values()}
    main = {"boot", "resize", "rebuild", "rescue", "unshelve", "server-metadata"}
    main |= {"flavor-create", "flavor-update", "flavor-delete"}
    assert shown == {(name, way) for name in main for way in (True, False)}
    denying = {v.rule.split("/")[0] for verdict in verdicts.values() for v in verdict.violations}
    assert denying >= {policy.name for policy in pack.policies}


def test_without_the_packs_rules_the_denials_are_gone(tmp_path, pack, verdicts):
    for policy in pack.policies:
        text = (PACK / f"{policy.name}.yaml").read_text()
        (tmp_path / f"{policy.name}.yaml").write_text(
            text[: text.index("\nrules:")]
            + "\nrules: [{id: none, operations: [any], services: [nova, mogan],"
            + " require: \"request.method != ''\", message: never}]"
        )
    emptied = load([tmp_path])
    denied = [name for name in EXAMPLES if "/" not in name and not verdicts[name].allowed]
    assert len(denied) > 10
    assert [name for name in denied if not judge(emptied, name).allowed] == []


def test_deleting_one_policy_removes_its_denial_alone(tmp_path):
    shutil.copytree(PACK, tmp_path / "pack", ignore=shutil.ignore_patterns("local-disks.yaml"))
    rest = load([tmp_path])
    assert judge(rest, "boot-denied.json").allowed
    assert judge(rest, "flavor-delete-denied.json").status == 403


def test_features_that_are_off_cause_no_lookup(pack):
    assert pack.needs("nova", "unshelve") is None
    assert not any(need.startswith("server") for need in pack.needs("nova", "rescue") or ())
    for operation in ("flavor-delete", "server-metadata"):
        assert not any(
            need.startswith(("flavor", "server")) for need in pack.needs("nova", operation)
        )
    protecting = pack.with_params({"bare-metal": {"protect_nova_flavors_in_use": True}})
    assert "flavor.in_use" in protecting.needs("nova", "flavor-delete")


@pytest.mark.parametrize(
    ("policy", "param", "value"),
    [
        ("flavor-manage", "project_prefixes", {"a": "lab.gpu"}),
        ("flavor-manage", "project_prefixes", {"a": ""}),
        ("flavor-manage", "self_service_roles", "manager"),
        ("resource-classes", "max_per_request", {"vcpu": 8}),
        ("resource-classes", "max_per_request", {"VCPU": "8"}),
        ("instance-types", "zone_overrides", {"edge": ["large"]}),
        ("instance-types", "catalog", {"tiny": {"ram": 512}}),
    ],
)
def test_a_param_that_could_not_work_is_refused(pack, policy, param, value):
    with pytest.raises(LoadError, match=param):
        pack.only([policy]).with_params({policy: {param: value}})


def test_the_docs_name_every_rule_param_and_recipe(pack):
    page = (ROOT / "docs/pack.md").read_text()
    for policy in pack.policies:
        section = page.split(f"\n## {policy.name}\n")[1].split("\n## ")[0]
        names = [*policy.params, *(rule.name.split("/")[1] for rule in policy.rules)]
        assert [name for name in names if f"`{name}" not in section] == []
    listed = re.findall(
        r"\(\.\./examples/cookbook/(.+?)\)", (ROOT / "docs/cookbook.md").read_text()
    )
    assert sorted(listed) == sorted(path.name for path in COOKBOOK.iterdir())
