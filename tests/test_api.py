"""`webhook.api`, as docs/python-api.md describes it."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from webhook import api
from webhook.api import Call, Caller, Judge, load_inventory, load_policies

POLICY = """\
apiVersion: nova-admission/v2
kind: Policy
name: size
rules:
  - id: vcpus
    operations: [boot]
    require: flavor.vcpus <= 2
    message: Too large.
    hint: Choose another flavor.
---
apiVersion: nova-admission/v2
kind: Exception
name: research
rules: [size/vcpus]
projects: [lab]
reason: A simulation.
expires: 2031-01-01
"""
BOOT = {"server": {"name": "vm", "flavorRef": "big"}}
IN_2030 = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.fixture
def decide(tmp_path):
    (tmp_path / "size.yaml").write_text(POLICY)
    flavor = {"id": "big", "name": "big", "vcpus": 8, "ram": 512, "disk": 1}
    (tmp_path / "cloud.json").write_text(json.dumps({"flavors": [flavor]}))
    policies = load_policies([tmp_path / "size.yaml"])
    inventory = load_inventory([tmp_path / "cloud.json"])
    assert isinstance(policies, api.PolicySet)
    assert isinstance(inventory, api.Inventory)

    def run(project, body=BOOT, now=IN_2030):
        headers = {"content-type": "application/json"}
        call = Call("POST", "/v2.1/servers", headers, body, Caller(project_id=project))
        return Judge(policies).judge(call, inventory, now)

    return run


def test_the_page_describes_exactly_the_exported_names():
    page = (Path(__file__).parents[1] / "docs/python-api.md").read_text()
    rows = re.findall(r"^\| (`.*?) \|", page.partition("## Names")[2].partition("\n## ")[0], re.M)
    assert sorted(re.findall(r"`(\w+)", " ".join(rows))) == sorted(api.__all__)


@pytest.mark.parametrize("body", [BOOT, json.dumps(BOOT).encode()])
def test_a_denial_gives_its_reasons(decide, body):
    decision = decide("web", body)
    assert isinstance(decision, api.Decision)
    verdict = decision.verdict
    assert isinstance(verdict, api.Verdict)
    assert (verdict.allowed, verdict.status, verdict.operation) == (False, 400, "boot")
    (violation,), (outcome,) = verdict.violations, verdict.outcomes
    assert isinstance(violation, api.Violation)
    assert violation[:3] == ("size/vcpus", "Too large.", "Choose another flavor.")
    assert isinstance(outcome, api.Outcome)
    assert (outcome.rule, outcome.mode, outcome.result) == ("size/vcpus", "deny", "failed")


def test_an_exception_is_named_until_it_expires(decide):
    verdict = decide("lab").verdict
    (use,) = verdict.exceptions
    assert isinstance(use, api.ExceptionUse)
    assert (verdict.allowed, use.name, use.rule) == (True, "research", "size/vcpus")
    assert not decide("lab", now=IN_2030.replace(year=2032)).verdict.allowed


def test_a_malformed_call_is_a_denial_and_raises_nothing(decide):
    verdict = decide("web", b"{").verdict
    assert (verdict.status, verdict.violations[0].rule) == (400, "request")


@pytest.mark.parametrize(
    ("identity", "status"),
    [
        ({"caller": Caller(project_id="demo", roles=("member",)), "headers": {}}, 403),
        ({"caller": Caller(project_id="demo", roles=("admin",)), "headers": {}}, 200),
        ({"caller": Caller(project_id="demo", roles=("Admin",)), "headers": {}}, 200),
        ({"headers": {"x-auth-token": "demo-admin"}}, 200),
        ({"headers": {"X-Auth-Token": "demo-admin"}}, 200),
        ({"headers": {"X-Auth-Token": "unknown"}}, 401),
    ],
)
def test_header_and_role_names_may_be_in_any_case(identity, status):
    call = Call("DELETE", "/v2.1/flavors/7", **identity)
    verdict = Judge(load_policies(["builtin"])).judge(call, load_inventory([])).verdict
    assert verdict.status == status


def test_a_mistake_in_a_policy_is_reported_at_its_line(tmp_path):
    (tmp_path / "size.yaml").write_text(POLICY.replace("flavor.vcpus", "flavor.vcpu"))
    with pytest.raises(api.LoadError) as raised:
        load_policies([tmp_path])
    assert isinstance(raised.value, api.UserError)
    first = raised.value.diagnostics[0]
    assert isinstance(first, api.Diagnostic)
    assert (Path(first.file).name, first.line) == ("size.yaml", 7)
    assert "vcpus" in first.hint


@pytest.mark.parametrize("load", [load_policies, load_inventory])
@pytest.mark.parametrize("form", [str, Path])
def test_a_missing_file_is_a_user_error(tmp_path, load, form):
    with pytest.raises(api.UserError, match="missing"):
        load([form(tmp_path / "missing.json")])
