"""`replay` with the sets that judged the records, and with a candidate."""

import json
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.logs import (
    HUGE,
    LARGE,
    SERVER,
    SMALL,
    START,
    boot,
    files,
    inventory,
    policies,
    policy,
    policy_folder,
    replace_in,
    report,
    write_log,
)
from webhook import __version__
from webhook.audit import inputs
from webhook.audit.log import DecisionLog
from webhook.calls.envelope import from_envelope
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import Call, Caller
from webhook.policy import load
from webhook.tools.replay import run

ROOT = Path(__file__).parents[3]
ADMIN = Caller("root", "ops", roles=("admin",))
RESIZE = Call("POST", f"/v2.1/servers/{SERVER}/action", {}, {"resize": {"flavorRef": LARGE}}, ADMIN)
NEW_FLAVOR = {"flavor": {"name": "new", "ram": 1, "vcpus": 1, "disk": 1}}
CALLS = [boot(SMALL), boot(LARGE, project="lab", user="robot"), boot(HUGE), RESIZE]


def rule(require, operation="boot", more=""):
    return f'  - {{id: new, operations: [{operation}], require: "{require}", message: No.{more}}}\n'


def exception(name, project, expires="2031-01-01"):
    return (
        "---\n{apiVersion: nova-admission/v2, kind: Exception, rules: [size/vcpus], reason: Why., "
        f"name: {name}, projects: [{project}], expires: '{expires}'}}\n"
    )


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def trial(cli, log, tmp_path):
    def run_trial(text, *flags):
        return report(cli, "replay", log, "--policies", policy_folder(tmp_path, text), *flags)

    return run_trial


@pytest.mark.slow
def test_a_fresh_process_reproduces_every_call_that_real_nova_was_sent(log):
    data = ROOT / "tests/data/nova"
    cloud, pack = load_inventory([data / "inventory.json"]), load(["builtin"])
    with DecisionLog(log) as writer:
        for number, line in enumerate((data / "observed.jsonl").read_text().splitlines()):
            call = from_envelope(json.loads(line))._replace(caller=ADMIN)
            writer.write(Judge(pack, gather_all=number % 2).judge(call, cloud), pack)
    command = [sys.executable, "-m", "webhook", "replay", log, "--format", "json"]
    replayed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert replayed["unchanged"] == replayed["records"] > 600
    assert replayed["allowed"] > 100 < replayed["denied"]


def test_the_frozen_format_1_log_opens_for_ever(cli):
    frozen = ROOT / "tests/data/audit/format-1"
    for source in (frozen / "folder", frozen / "stdout.log"):
        replayed = report(cli, "replay", source)
        assert (replayed["exit"], replayed["unchanged"], replayed["denied"]) == (0, 8, 4)
        assert cli("verify", source, "--key-file", frozen / "key").exit_code == 0


def test_the_example_log_replays_and_its_candidate_changes_it(cli):
    example = ROOT / "examples/audit"
    assert cli("replay", example / "log").exit_code == cli("verify", example / "log").exit_code == 0
    tried = report(cli, "replay", example / "log", "--policies", example / "candidate")
    assert tried["newly_denied"] > 0 < tried["newly_allowed"]
    assert tried["undecidable"] == 0


def test_each_record_meets_its_own_set_and_engine(cli, log):
    write_log(log, CALLS)
    write_log(log, CALLS, Judge(policies(policy(2), "portable")))
    replayed = report(cli, "replay", log)
    assert (replayed["exit"], replayed["unchanged"], replayed["denied"]) == (0, 8, 4)
    assert list(replayed["policy_sets"].values()) == [4, 4]


def test_an_exception_expires_by_the_records_time(cli, log, trial):
    text = policy(more=exception("brief", "web", "2030-01-01T12:01:00Z"))
    write_log(log, [boot(HUGE)] * 2, Judge(policies(text)), step=timedelta(minutes=2))
    for replayed in (report(cli, "replay", log), trial(text)):
        assert (replayed["unchanged"], replayed["allowed"], replayed["denied"]) == (2, 1, 1)
        assert replayed["exceptions_used"] == {"brief": 1}


@pytest.mark.parametrize(
    ("version", "old", "new", "note"),
    [
        (__version__, b'"allowed":false', b'"allowed":true', "its verdict may have been edited"),
        (__version__, b'"result":"failed"', b'"result":"passed"', "its verdict may have been"),
        (__version__, b'"vcpus":32', b'"vcpus":2', "its call or facts may have been edited"),
        ("0.0.9", b'"vcpus":32', b'"vcpus":2', "Version 0.0.9 wrote this record"),
        ("0.0.9", b'"status":400', b'"status":409', "Version 0.0.9 wrote this record"),
    ],
)
@pytest.mark.parametrize("gather_all", [False, True])
def test_a_difference_is_reported_with_its_cause(cli, log, version, old, new, note, gather_all):
    (request_id,) = write_log(log, [boot(HUGE)], Judge(policies(), gather_all=gather_all))
    replace_in(files(log)[0], old, new)
    replace_in(
        files(log)[0], f'"version":"{__version__}'.encode(), f'"version":"{version}'.encode()
    )
    replayed = report(cli, "replay", log)
    (change,) = replayed["changes"]
    assert (replayed["exit"], change["result"], change["id"]) == (1, "different", request_id)
    assert note in change["note"]


def test_an_engines_words_are_not_compared(cli, log):
    write_log(log, [boot()], Judge(policies(policy(more=rule("int(boot.name) > 0")))))
    replace_in(files(log)[0], b'"error":"', b'"error":"reworded: ')
    assert report(cli, "replay", log)["unchanged"] == 1


def test_an_altered_or_missing_set_is_reported(cli, log, tmp_path):
    write_log(log, CALLS)
    shutil.copytree(log / "policy-sets", tmp_path / "backup")
    replace_in(next((log / "policy-sets").iterdir()), b"<= 8", b"<= 9")
    altered = report(cli, "replay", log)
    assert (altered["exit"], altered["unreplayable"]) == (1, 4)
    assert "was altered" in altered["lost_policy_sets"][0]["message"]
    shutil.rmtree(log / "policy-sets")
    missing = cli("replay", log)
    assert missing.exit_code == 2
    assert "4 records not replayed" in missing.stdout
    assert cli("replay", log, "--policy-sets", tmp_path / "backup").exit_code == 0


def test_changes_are_counted_by_rule_project_and_operation(log, trial):
    ids = write_log(log, CALLS, Judge(policies(), gather_all=True))
    more = rule("true") + exception("idle", "nobody")
    tried = trial(policy(2, more))
    assert [tried[key] for key in ("newly_denied", "other_reasons", "unchanged")] == [2, 1, 1]
    assert [change["id"] for change in tried["changes"]] == [ids[1], ids[3], ids[2]]
    assert [(g["rule"], g["newly_denied"]) for g in tried["by_rule"]] == [("size/vcpus", 2)]
    projects = {group["project_id"]: group["newly_denied"] for group in tried["by_project"]}
    assert projects == {"web": 0, "lab": 1, inventory().tokens["demo-member"].project_id: 1}
    assert {g["operation"]: g["records"] for g in tried["by_operation"]} == {"boot": 3, "resize": 1}
    assert (tried["never_fired"], tried["exceptions_never_used"]) == (["size/new"], ["idle"])


@pytest.mark.parametrize(
    ("text", "result"),
    [
        (policy(64), "newly_allowed"),
        (policy(more=rule("flavor.vcpus > 1", more=", mode: warn")), "other_warnings"),
        (policy(more=rule("flavor.vcpus > 1", more=", mode: audit")), None),
        (policy(), None),
    ],
)
def test_only_fail_on_change_makes_a_change_a_finding(log, trial, text, result):
    write_log(log, CALLS)
    assert trial(text)["exit"] == 0
    gated = trial(text, "--fail-on-change")
    assert [change["result"] for change in gated["changes"]] == ([result] if result else [])
    assert gated["exit"] == bool(result)


@pytest.mark.parametrize(
    ("call", "more", "lacks"),
    [
        (boot(), rule("image.size_bytes > 0"), "image aaaaaaaa"),
        (boot(HUGE), rule("image.size_bytes > 0"), "image aaaaaaaa"),
        (
            Call("POST", "/v2.1/flavors", {}, NEW_FLAVOR, ADMIN),
            rule("flavor.vcpus > 0", "flavor-create"),
            "who the caller was",
        ),
    ],
)
def test_what_a_record_lacks_is_never_guessed(log, trial, call, more, lacks):
    write_log(log, [call])
    tried = trial(policy(more=more), "--fail-on-change")
    assert (tried["exit"], tried["undecidable"], tried["allowed"], tried["denied"]) == (1, 1, 0, 0)
    assert tried["changes"][0]["after"] is None
    assert lacks in tried["changes"][0]["note"]


def test_an_unrecorded_name_is_not_taken_to_be_free(log, trial):
    before = policies(policy(more=rule("flavor.vcpus > 0", "flavor-create")))
    write_log(log, [Call("POST", "/v2.1/flavors", {}, NEW_FLAVOR, ADMIN)], Judge(before))
    assert trial(policy(more=rule("!flavor.name_taken", "flavor-create")))["undecidable"] == 1


def test_a_fact_matters_only_if_a_rule_reaches_it(log, trial):
    write_log(log, [boot(), boot(project="lab")])
    write_log(log, [boot(project="lab")], Judge(policies(), gather_all=True))
    tried = trial(policy(more=rule("caller.project_id != 'lab' || image.size_bytes == 0")))
    assert [tried[key] for key in ("unchanged", "undecidable", "newly_denied")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("flags", "chosen"),
    [
        (["--since", "2030-01-01T12:02:00Z"], [2, 3]),
        (["--since", "2030-01-01T13:01+01:00", "--until", "2030-01-01 12:02"], [1]),
        (["--project", "lab", "--project", "ops"], [1, 3]),
        (["--project", "lab-name"], [1]),
        (["--user", "robot"], [1]),
        (["--operation", "RESIZE"], [3]),
        (["--rule", "size/vcpus"], [2]),
        (["--rule", "size"], [2]),
        (["--verdict", "denied"], [2]),
        (["--verdict", "allowed", "--project", "web"], [0]),
    ],
)
def test_filters(cli, log, flags, chosen):
    ids = write_log(log, CALLS, start=START)
    rows = cli("replay", log, *flags, "--format", "csv").stdout.splitlines()[1:]
    assert [row.split(",")[2] for row in rows] == [ids[index] for index in chosen]


def test_a_filter_that_matches_nothing_is_no_pass(cli, log):
    write_log(log, CALLS)
    result = cli("replay", log, "--project", "wbe")
    assert (result.exit_code, result.stderr) == (2, "No request passes the filters.\n")


def test_the_explanation_of_one_decision(cli, log, tmp_path):
    ids = write_log(log, CALLS)
    told = cli("replay", log, "--id", ids[2], "--explain").stdout
    for words in ("POST /v2.1/servers", "user deployer", "denied 400", "flavor.vcpus = 32"):
        assert words in told
    candidate = policy_folder(tmp_path, policy(64))
    details = report(cli, "replay", log, "--id", ids[2], "--explain", "--policies", candidate)
    assert (details["result"], details["explanations"][0]["result"]) == ("newly_allowed", "passed")
    assert cli("replay", log, "--explain").exit_code == 2
    assert "has the id req-none" in cli("replay", log, "--id", "req-none", "--explain").stderr


def test_a_decision_becomes_a_test_that_holds_the_policy_to_it(cli, log, tmp_path):
    ids = write_log(log, CALLS)
    folder = policy_folder(tmp_path, policy())
    (folder / "case.yaml").write_text(cli("replay", log, "--id", ids[2], "--as-test").stdout)
    assert cli("test", folder).exit_code == 0
    assert cli("test", policy_folder(tmp_path, policy(64))).exit_code == 1


def test_any_number_of_jobs_gives_the_same_report(cli, log, tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "BLOCK_BYTES", 4096)
    write_log(log, CALLS * 40)
    with files(log)[0].open("ab") as file:
        file.write(b'{"method": "POST", "path": "/v2.1/servers", "body": {}}\n{"event":"deci')
    assert len(list(inputs.read_blocks(files(log)[0]))) > run.SMALL_LOG_BATCHES
    flags = ["replay", log, "--policies", policy_folder(tmp_path, policy(2)), "--examples", 50]
    alone = report(cli, *flags, "--jobs", 1)
    assert (alone["records"], alone["damaged"], len(alone["changes"])) == (161, 1, 90)
    assert report(cli, *flags, "--jobs", 2) == alone
