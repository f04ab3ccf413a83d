"""`scan` tells who complies, is exempt or breaks a rule as `serve` does."""

import json

import pytest

from tests.calls.examples import ARCHIVE, DB
from tests.support.logs import policy_folder, report
from tests.support.policies import document, policy


def denied(cli, tmp_path, require, exempt=""):
    text = policy(f"resource: server\nrequire: {json.dumps(require)}")
    if exempt:
        head = "name: e\nrules: [team]\nreason: Why.\nexpires: 2099-01-01\n"
        text += document("Exception", f"{head}when: {json.dumps(exempt)}")
    scanned = report(cli, "scan", "--policies", policy_folder(tmp_path, text))
    return {e["name"] for e in scanned["resources"] if e["result"] not in ("allowed", "exempt")}


@pytest.mark.parametrize(
    ("exempt", "names"),
    [
        (f"server.id == '{ARCHIVE}'", set()),
        (f"new_server.id == '{ARCHIVE}'", set()),
        ("server.name.startsWith('archive-') && project.name == 'demo'", set()),
        (f"server.id == '{DB}'", {"archive-1"}),
        ("'admin' in caller.roles", {"archive-1"}),  # a scan is nobody's call
    ],
)
def test_an_exception_can_name_a_server(cli, tmp_path, exempt, names):
    assert denied(cli, tmp_path, "server.flavor.vcpus < 32", exempt) == names


def test_a_shelved_server_is_not_judged_on_its_place(cli, tmp_path):
    assert "archive-1" in denied(cli, tmp_path, "server.name == ''")
    elsewhere = denied(cli, tmp_path, "server.availability_zone == 'az9'")
    assert "web-1" in elsewhere
    assert "archive-1" not in elsewhere


def test_volumes_are_scanned_only_if_a_rule_is_about_them(cli, tmp_path):
    def volumes(rule):
        scanned = report(cli, "scan", "--policies", policy_folder(tmp_path, policy(rule)))
        return {e["name"]: e["result"] for e in scanned["resources"] if e["kind"] == "volume"}

    assert volumes("resource: server\nrequire: server.name != ''") == {}
    found = volumes("resource: volume\nrequire: volume.encrypted || project.name == 'lab'")
    assert {name for name in found if found[name] == "allowed"} == {"data", "lab-data"}
    assert found["db-1-root"] == "denied"


def test_security_groups_are_scanned(cli, tmp_path):
    rule = "resource: security-group\nrequire: security_group.rules.all(r, r.port_min != 443)"
    scanned = report(cli, "scan", "--policies", policy_folder(tmp_path, policy(rule)))
    denied = [(e["kind"], e["name"]) for e in scanned["resources"] if e["result"] != "allowed"]
    assert denied == [("security-group", "web")]
