"""`project.ancestors` from an inventory."""

import json
from pathlib import Path

import pytest

from tests.support import logs
from tests.support.policies import document, policy
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge

PROJECTS = [
    {"id": "top", "domain_id": "default", "parent_id": "default"},
    {"id": "plain"},
    {"id": "middle", "domain_id": "default", "parent_id": "top"},
    {"id": "leaf", "domain_id": "default", "parent_id": "middle"},
    {"id": "orphan", "parent_id": "gone"},
    {"id": "loop", "parent_id": "loop"},
    {"ID": "row", "Name": "row"},
    {"id": "below-row", "parent_id": "row"},
]


@pytest.fixture
def inventory(tmp_path):
    servers = [{"id": name, "name": name, "tenant_id": name} for name in ("top", "leaf")]
    path = tmp_path / "inventory.json"
    path.write_text(json.dumps({"projects": PROJECTS, "servers": servers}))
    return path


@pytest.mark.parametrize(
    ("project", "status", "message"),
    [
        ("top", 400, "above:"),
        ("plain", 400, "above:"),
        ("", 400, "above:"),
        ("leaf", 400, "above:middle/top"),
        ("orphan", 503, "the project gone, which is above orphan"),
        ("loop", 503, "above itself"),
        ("row", 503, "the parent_id of project row"),
        ("below-row", 503, "the parent_id of project row"),
        ("absent", 503, "Project absent is not known"),
    ],
)
def test_ancestors_follow_each_parent(inventory, project, status, message):
    rule = "operations: [boot]\nrequire: size(project.ancestors) > 9\n"
    rules = logs.policies(policy(rule + "message: \"above:${project.ancestors.join('/')}\""))
    verdict = Judge(rules).judge(logs.boot(project=project), load_inventory([inventory])).verdict
    (violation,) = verdict.violations
    assert verdict.status == status
    assert violation.message == message if status == 400 else message in violation.message


def test_an_exception_covers_a_subtree_in_a_scan(cli, tmp_path, inventory):
    rules = policy("resource: server\nrequire: server.name == ''")
    lifted = "name: e\nrules: [team]\nreason: r\nexpires: 2999-01-01\n"
    lifted = document("Exception", lifted + "when: \"'top' in project.ancestors\"")
    folder = logs.policy_folder(tmp_path, rules + lifted)
    report = logs.report(cli, "scan", "--policies", folder, "--inventory", inventory)
    results = {each["id"]: each["result"] for each in report["resources"]}
    assert results == {"top": "denied", "leaf": "exempt"}


def test_a_record_of_an_earlier_release_leaves_them_undecidable(cli, tmp_path):
    old = Path(__file__).parents[1] / "data/audit/format-2/usage"
    rules = logs.policy_folder(tmp_path, policy("require: size(project.ancestors) == 0"))
    report = logs.report(cli, "replay", old, "--policies", rules)
    assert "The record does not hold project-ancestors" in json.dumps(report)
    assert report["outcomes"]["undecidable"] > 0
