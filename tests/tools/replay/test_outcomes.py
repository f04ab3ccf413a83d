"""Every format counts one rule's outcome on one request or thing."""

import csv
import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.calls.examples import volume
from tests.calls.support import cinder
from tests.support.logs import (
    HUGE,
    LARGE,
    START,
    boot,
    decision,
    inventory,
    policies,
    policy,
    policy_folder,
    report,
    write_log,
)
from webhook.audit.log import DecisionLog
from webhook.judge import Judge
from webhook.resources.volume import VOLUME
from webhook.tools.report import timeline

PREFIX = "  - {id: prefix, operations: [boot], require: \"boot.name.startsWith('ok')\"%s}\n"
EXEMPT_LAB = (
    "---\n{apiVersion: nova-admission/v2, kind: Exception, name: lab, rules: [size/vcpus], "
    "reason: Simulations., projects: [lab], expires: '2031-01-01'}\n"
)
CALLS = [
    *[boot(HUGE, "ok", "web", "ann")] * 3,
    boot(HUGE, "bad", "data", "bob"),
    *[boot(HUGE, "ok", "lab", "cy")] * 2,
    boot(name="bad"),
    boot(name="ok"),
]


def rows(cli, *arguments):
    return list(csv.DictReader(cli(*arguments, "--format", "csv").stdout.splitlines()))


def counted(entry):
    return {measure: count for measure, count in entry["outcomes"].items() if count}


def by(summary, field, key):
    return {entry[key]: counted(entry) for entry in summary[f"by_{field}"]}


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.mark.parametrize(("mode", "effect"), [("audit", "audited"), ("warn", "warned")])
def test_how_often_a_rule_would_have_denied_and_whom(cli, tmp_path, mode, effect):
    write_log(tmp_path, CALLS, Judge(policies(policy(8, PREFIX % "" + EXEMPT_LAB, mode))))
    question = ("replay", tmp_path, "--rule", "size/vcpus")

    summary = report(cli, *question)
    assert by(summary, "rule", "rule") == {"size/vcpus": {effect: 4, "exempt": 2}}
    assert by(summary, "user", "user_id") == {
        "ann": {effect: 3}, "bob": {effect: 1}, "cy": {"exempt": 2},
    }  # fmt: skip
    assert (summary["fired"], summary["exceptions_used"]) == ({"size/vcpus": 4}, {"lab": 2})
    # Another rule denied bob's call.
    assert (summary["denied"], summary["by_rule"][0]["denied"]) == (1, 0)

    text = words(cli(*question).stdout)
    assert f"Rules in {mode} mode would have denied 4 requests." in text
    assert {f"By rule would deny ({mode}) exempt", "size/vcpus 4 2", "ann 3 0"} <= {*text}
    assert "lab (until 2031-01-01T00:00:00Z) 2" in text

    listed = rows(cli, *question)
    assert Counter(r["user_id"] for r in listed if r[f"rules_{effect}"]) == {"ann": 3, "bob": 1}
    assert [r["exceptions"] for r in listed if r["rules_exempt"]] == ["lab", "lab"]


def test_a_second_reason_takes_nothing_from_the_first_rules_count(cli, tmp_path):
    write_log(tmp_path / "log", CALLS)
    candidate = policy_folder(tmp_path, policy(8, PREFIX % ""))
    summary = report(cli, "replay", tmp_path / "log", "--policies", candidate)
    keys = ("denied", "newly_denied", "other_reasons")
    assert {each["rule"]: [each[key] for key in keys] for each in summary["by_rule"]} == {
        "size/vcpus": [6, 0, 0],
        "size/prefix": [2, 1, 1],
    }
    assert summary["denied"] == summary["outcomes"]["denied"] == 7


def test_a_candidate_that_clears_an_audit_rule_says_so(cli, tmp_path):
    write_log(tmp_path / "log", [boot(HUGE), boot(LARGE)], Judge(policies(policy(2, "", "audit"))))
    candidate = policy_folder(tmp_path, policy(8, "", "audit"))
    summary = report(cli, "replay", tmp_path / "log", "--policies", candidate, "--rule", "size")
    assert (summary["unchanged"], counted(summary)) == (2, {"audited": 1, "cleared": 1})


def test_a_dry_run_a_shadow_set_and_errors_have_their_own_counts(cli, tmp_path):
    judge = Judge(policies(), policies(policy(8, PREFIX % "")))
    with DecisionLog(tmp_path) as log:
        for call, dry_run in [(boot(HUGE), True), (boot("none"), False), (boot(), False)]:
            log.write(decision(call, judge), judge.policies, judge.shadow, dry_run=dry_run)
    assert by(report(cli, "replay", tmp_path), "rule", "rule") == {
        "size/vcpus": {"would_deny": 1, "denied": 1, "errored": 1, "shadow_denied": 1},
        "size/prefix": {"shadow_denied": 3},
        "request": {"denied": 1, "shadow_denied": 1},
    }
    assert report(cli, "replay", tmp_path, "--rule", "size/prefix")["records"] == 3


def test_a_denial_for_pending_calls_counts_for_its_rule(cli, tmp_path):
    rule = "  - {id: quota, operations: [boot], require: usage.servers <= 1}"
    judge = Judge(policies(policy(8, rule)))
    pending = [{"id": "req-1", "operation": "boot", "counts": {"usage/web": {"servers": 1}}}]
    with DecisionLog(tmp_path) as log:
        log.write(judge.judge_beside(pending, boot(), inventory(), START), judge.policies)
    assert by(report(cli, "replay", tmp_path), "rule", "rule") == {
        "size/quota": {"denied": 1},
        "pending": {"denied": 1},
    }
    assert "only together with pending calls" in cli("replay", tmp_path, "--format", "html").stdout


def test_calls_to_another_service_have_their_names_and_their_own_counts(cli, tmp_path):
    rule = "  - {id: disk, resource: volume, mode: audit, require: volume.size_gb <= 25}"
    caller = inventory().identify("demo-member")
    calls = [
        cinder("POST", "/v3/volumes", {"volume": {"name": "scratch", "size": 30}}),
        cinder("POST", f"/v3/volumes/{volume(3)}/action", {"os-extend": {"new_size": 300}}),
        boot(),
    ]
    calls = [call._replace(caller=caller) for call in calls]
    write_log(tmp_path, calls, Judge(policies(policy(8, rule))))
    summary = report(cli, "replay", tmp_path)
    assert by(summary, "service", "service") == {"cinder": {"audited": 2}, "nova": {}}
    extended = inventory().look(VOLUME, volume(3), caller)["name"]
    assert [row["name"] for row in summary["requests"]] == ["scratch", extended, "vm"]


def test_a_filtered_report_names_its_filters_its_source_and_its_time(cli, tmp_path):
    write_log(log := tmp_path / "log", CALLS)
    candidate = policy_folder(tmp_path, policy(8, EXEMPT_LAB))
    command = ("replay", log, "--policies", candidate, "--project", "web", "--since", "2030-01-01")
    flags = "--since 2030-01-01T00:00:00Z --project web"
    before = datetime.now(UTC).replace(microsecond=0)

    summary = json.loads(cli(*command, "--format", "json").stdout)
    assert summary["filters"] == {"since": ["2030-01-01T00:00:00Z"], "project": ["web"]}
    assert (summary["sources"], summary["exceptions_never_used"]) == ([str(log)], [])
    assert before <= datetime.fromisoformat(summary["made_at"]) <= datetime.now(UTC)
    for form in ("text", "html"):
        shown = cli(*command, "--format", form).stdout
        assert f" UTC from {log}." in shown
        assert f"It covers only what passes {flags}." in shown
    assert "never used" not in cli(*command).stdout
    assert {row["filters"] for row in rows(cli, *command)} == {
        "since=2030-01-01T00:00:00Z&project=web"
    }


def test_a_scan_counts_a_rule_by_its_own_outcomes_in_every_format(cli, tmp_path):
    # No name in the sample starts with "ok", so the other rule denies every Nova server.
    text = policy(1, PREFIX % "", "warn")
    command = ("scan", "--policies", policy_folder(tmp_path, text))
    scanned = report(cli, *command)
    warned = sum(bool(each["warnings"]) for each in scanned["resources"])
    assert (scanned["warned"], 0 < warned < scanned["denied"]) == (0, True)
    assert by(scanned, "rule", "rule") == {
        "size/prefix": {"denied": scanned["denied"], "not_repeatable": scanned["denied"]},
        "size/vcpus": {"warned": warned, "not_repeatable": warned},
    }
    assert f"size/vcpus {warned} 0 {warned}" in words(cli(*command).stdout)
    assert sum(row["rules_warned"] == "size/vcpus" for row in rows(cli, *command)) == warned


def test_a_scan_says_what_is_exempt_and_until_when(cli, tmp_path):
    exception = EXEMPT_LAB.replace(
        "projects: [lab]", "when: \"operation == 'boot' && boot.name == 'web-1'\""
    )
    command = ("scan", "--policies", policy_folder(tmp_path, policy(0, exception)))
    (entry,) = report(cli, *command)["by_exception"]
    assert (entry["expires"], counted(entry)) == ("2031-01-01T00:00:00Z", {"exempt": 1})
    assert "by lab until 2031-01-01T00:00:00Z" in words(cli(*command).stdout)


def test_a_long_timeline_keeps_its_totals_in_longer_spans(monkeypatch):
    monkeypatch.setattr(timeline, "MAX_SPANS", 20)
    line, start = timeline.Timeline(), int(START.timestamp() // 60)
    for minute in range(start, start + 100 * 1440, 720):
        line.add({("a", minute): 2, ("b", None): 1})
    spans = line.spans()
    assert (line.minutes_per_span, len(spans) <= 28) == (7 * 1440, True)
    assert [sum(n for key, _, n in spans if key == wanted) for wanted in "ab"] == [400, 200]
    days = {datetime.fromtimestamp(at * 60, UTC).weekday() for _, at, _ in spans if at}
    assert days == {0}
