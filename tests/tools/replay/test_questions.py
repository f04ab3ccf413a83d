"""What auditors ask: who was denied what, what became of a server, and what was only tried."""

import asyncio
import csv
import io
import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.logs import (
    HUGE,
    LARGE,
    SERVER,
    boot,
    decision,
    policies,
    policy,
    policy_folder,
    records,
    report,
    write_log,
)
from webhook.audit.log import DecisionLog
from webhook.audit.responses import nova_response
from webhook.judge import Judge


def by(name, call):
    return call._replace(caller=call.caller._replace(user_id=f"id-of-{name}", user_name=name))


def rows(cli, *arguments):
    return list(csv.DictReader(io.StringIO(cli("replay", *arguments, "--format", "csv").stdout)))


def test_who_was_denied_what_last_week_and_why(cli, tmp_path):
    calls = [by("builder", boot(HUGE, "old")), by("builder", boot(HUGE, "big"))]
    calls += [by("tester", boot(HUGE, "huge", project="data")), by("tester", boot(name="fine"))]
    start = datetime.now(UTC) - timedelta(days=7, hours=12)
    write_log(tmp_path, calls, step=timedelta(days=1), start=start)
    question = (tmp_path, "--since", "7d", "--verdict", "denied")

    text = cli("replay", *question).stdout
    for words in ("builder", "tester", "data-name", '"big"', '"huge"', "over the limit of 8"):
        assert words in text
    assert '"old"' not in text
    users = report(cli, "replay", *question)["by_user"]
    assert [(each["user_name"], each["denied"]) for each in users] == [
        ("builder", 1),
        ("tester", 1),
    ]
    for user in ("tester", "id-of-tester"):
        assert [row["name"] for row in rows(cli, *question, "--user", user)] == ["huge"]


def test_a_server_leads_to_its_boot_and_to_later_calls(cli, tmp_path):
    resize = boot(project="web")._replace(
        path=f"/v2.1/servers/{SERVER}/action", body={"resize": {"flavorRef": HUGE}}
    )
    made = [decision(call) for call in (boot(name="other"), boot(name="this"), resize)]
    with DecisionLog(tmp_path) as log:
        for each in made:
            log.write(each, policies())
        asyncio.run(log.commit_response(nova_response(made[0].id, 403, "")))
        location = f"https://nova/v2.1/servers/{SERVER}"
        asyncio.run(log.commit_response(nova_response(made[1].id, 202, location)))
    found = rows(cli, tmp_path, "--server", SERVER)
    assert [(row["id"], row["nova_status"]) for row in found] == [
        (made[1].id, "202"),
        (made[2].id, ""),
    ]
    assert report(cli, "verify", tmp_path)["exit"] == 0
    assert report(cli, "replay", tmp_path)["records"] == 3


@pytest.mark.parametrize("hosts", [("ctl1", "ctl2"), ("same", "same"), ("../a b", "ü/")])
def test_logs_of_several_hosts_share_a_folder(cli, tmp_path, hosts):
    for number, host in enumerate(hosts):
        write_log(tmp_path / str(number), [boot(), boot(HUGE)], host=host)
        shutil.copytree(tmp_path / str(number), tmp_path / "all", dirs_exist_ok=True)
    assert "Intact: 4 records in 2 chains" in cli("verify", tmp_path / "all").stdout
    replay = report(cli, "replay", tmp_path / "all")
    assert (replay["unchanged"], set(replay["hosts"])) == (4, set(hosts))
    assert sorted(record["host"] for record in records(tmp_path / "all")) == sorted(hosts * 2)


def test_a_dry_run_and_a_shadow_set_are_told_apart_in_every_format(cli, tmp_path):
    judge = Judge(policies(), policies(policy(2)))
    with DecisionLog(tmp_path) as log:
        for flavor, dry_run in ((HUGE, True), (HUGE, False), (LARGE, False)):
            log.write(decision(boot(flavor), judge), judge.policies, judge.shadow, dry_run=dry_run)
    summary = report(cli, "replay", tmp_path)
    assert [summary[key] for key in ("allowed", "denied", "would_deny")] == [1, 1, 1]
    assert (summary["shadow"]["newly_denied"], summary["shadow"]["other_reasons"]) == (1, 2)
    assert [(row["after"], row["shadow_change"]) for row in rows(cli, tmp_path)] == [
        ("would deny 400 (dry run)", "other_reasons"),
        ("denied 400", "other_reasons"),
        ("allowed", "newly_denied"),
    ]
    for form in ("text", "html"):
        shown = cli("replay", tmp_path, "--format", form).stdout
        assert "1 request came in a dry run, which let through the 1" in shown
        assert "A shadow set also judged 3 requests" in shown


def test_verify_misses_a_deleted_policy_set(cli, tmp_path):
    write_log(tmp_path, [boot(), boot()])
    shutil.move(tmp_path / "policy-sets", elsewhere := tmp_path.with_suffix(".sets"))
    result = cli("verify", tmp_path)
    assert (result.exit_code, result.stdout.count("missing-set")) == (1, 1)
    assert cli("verify", tmp_path, "--policy-sets", elsewhere).exit_code == 0


@pytest.mark.parametrize(("required", "result"), [("key_name", "undecidable"), ("name", "allowed")])
def test_scan_does_not_check_a_schema_on_what_it_cannot_know(cli, tmp_path, required, result):
    schema = {"properties": {"server": {"required": [required]}}}
    rule = {"id": "keys", "operations": ["boot"], "schema": schema, "message": "Name a key."}
    document = {"apiVersion": "nova-admission/v2", "kind": "Policy", "name": "a", "rules": [rule]}
    found = report(cli, "scan", "--policies", policy_folder(tmp_path, json.dumps(document)))
    assert [each["result"] for each in found["resources"] if each["id"] == SERVER] == [result]
