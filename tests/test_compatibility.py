"""What a release promised still holds. The frozen files may be added to, but never changed."""

import json
import re
from pathlib import Path

import pytest

from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import Call
from webhook.policy import load_texts

DATA = Path(__file__).parent / "data"
EXAMPLES = Path(__file__).parents[1] / "examples"
WIDE_LOG = DATA / "audit" / "format-1" / "wide"
SELECTORS = """
any boot resize rebuild rescue unshelve server-metadata flavor-create flavor-update flavor-delete
other
"""

DENY_ALL = """
apiVersion: nova-admission/v1
kind: Policy
name: probe
rules: [{id: deny, services: [nova, mogan], operations: [%s], require: "false", message: Denied.}]
"""


def test_each_operation_selects_the_calls_that_it_did():
    """A line of selection.txt is `METHOD PATH [BODY] -> OPERATION: NAMES THAT SELECT IT`."""
    inventory = load_inventory([])
    names = sorted(SELECTORS.split())
    judges = {name: Judge(load_texts({"probe.yaml": DENY_ALL % name})) for name in names}

    def selection(request):
        method, path, *body = request.split()
        headers = {"x-auth-token": "demo-admin", "openstack-api-version": "compute 2.104"}
        call = Call(method, path, headers, "".join(body).encode())
        verdicts = {name: judge.judge(call, inventory).verdict for name, judge in judges.items()}
        denying = [name for name, verdict in verdicts.items() if not verdict.allowed]
        name = verdicts["any"].operation
        name = name if name in (*names, "read") else "other"  # as v1 had it
        return f"{request} -> {name}: {' '.join(denying) or 'nothing'}"

    lines = (DATA / "selection.txt").read_text().splitlines()
    assert [selection(line.partition(" -> ")[0]) for line in lines] == lines


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("eval {examples}/requests/boot-allowed.json", 0),
        ("eval {examples}/requests/boot-denied.json", 1),
        ("eval {broken}", 2),
        ("check {examples}/cookbook/key-pairs.yaml", 0),
        ("check {broken}", 1),
        ("test {examples}/cookbook/key-pairs.yaml", 0),
        ("test {failing}", 1),
        ("test {broken}", 1),
        ("init {empty}/new", 0),
        ("init {broken}", 2),
        ("preflight {examples}/heat/web.yaml", 0),
        ("preflight {examples}/heat/web.yaml --policies {deny}", 1),
        ("preflight {broken}", 2),
        ("replay {log}", 0),
        ("replay {log} --policies {deny}", 0),
        ("replay {log} --policies {deny} --fail-on-change", 1),
        ("replay {empty}", 2),
        ("verify {examples}/audit/log", 0),
        ("verify {log} --key-file {deny}", 1),
        ("verify {log}", 2),
        ("scan --policies {examples}/cookbook/boot-count.yaml", 0),
        ("scan --policies {deny}", 1),
        ("scan --policies {broken}", 2),
        ("serve --policies {broken}", 2),
        ("no-such-command", 2),
    ],
)
def test_exit_codes(cli, tmp_path, arguments, code):
    failing = (
        (EXAMPLES / "cookbook/key-pairs.yaml").read_text().replace("allowed: true", "status: 409")
    )
    places = {"examples": EXAMPLES, "empty": tmp_path, "log": DATA / "audit/format-1/folder"}
    for name, text in {"deny": DENY_ALL % "any", "broken": "a: [", "failing": failing}.items():
        places[name] = tmp_path / f"{name}.yaml"
        places[name].write_text(text)
    result = cli(*(word.format(**places) for word in arguments.split()))
    assert result.exit_code == code, result.output
    assert "internal error" not in result.output


def test_a_variable_turns_an_internal_error_into_a_traceback(cli, monkeypatch):
    monkeypatch.setattr("webhook.cli.init.command.callback", lambda **_: 1 / 0)
    assert cli("init", "folder").exit_code == 2
    result = cli("init", "folder", env={"NOVA_ADMISSION_TRACEBACK": "1"})
    assert isinstance(result.exception, ZeroDivisionError)


def test_policy_test_and_inventory_files_of_format_1_still_work(cli):
    folder = DATA / "format-1"
    result = cli("test", folder / "policies", "--inventory", folder / "inventory.yaml")
    assert (result.exit_code, "4 passed, 0 failed" in result.stdout) == (0, True), result.output


@pytest.mark.slow
def test_a_released_log_of_every_kind_of_call_differs_only_where_it_was_corrected(cli):
    report = json.loads(cli("replay", WIDE_LOG, "--format", "json").stdout)
    assert (report["records"], len(report["changes"])) == (1888, report["different"])
    assert [row["line"] for row in report["changes"] if row["after"]["allowed"]] == []
    # Some rules now need a lookup that the release did not make, and the note says which.
    corrected = [
        (row["before"]["status"], row["after"]["status"])
        for row in report["changes"]
        if not re.search("does not hold|not recorded", row["note"])
    ]
    # Two boots have mappings that share a device name, and six resizes name an unknown server.
    assert sorted(corrected) == [(400, 400)] * 2 + [(400, 404)] * 6
    assert cli("verify", WIDE_LOG).exit_code == 0


def test_the_pack_of_release_0_2_0_passes_its_own_tests(cli):
    """`init --copy` gave users these files."""
    result = cli("test", DATA / "release-0.2.0" / "pack")
    assert (result.exit_code, "202 passed, 0 failed" in result.stdout) == (0, True), result.output
