"""Replay of calls that have a finer name, and of rules about servers."""

import json
from pathlib import Path

import pytest

from tests.support.logs import SERVER, boot, policies, policy_folder, records, report, write_log
from webhook.judge import Judge
from webhook.model import Call

RELEASED_LOG = Path(__file__).parents[2] / "data/audit/format-1/folder"
MEMBER = {"x-auth-token": "demo-member"}
CALLS = [
    boot(name="Web"),
    Call("PUT", f"/v2.1/servers/{SERVER}", MEMBER, {"server": {"name": "Web"}}),
    Call("PUT", f"/v2.1/servers/{SERVER}", MEMBER, {"server": {"name": "web"}}),
    Call("DELETE", f"/v2.1/servers/{SERVER}", MEMBER),
]
LOWER_CASE = "server.name == server.name.lowerAscii()"


def policy(require, kind="resource: server"):
    head = "apiVersion: nova-admission/v2\nkind: Policy\nname: p\nrules:\n"
    return f"{head}- {{id: r, {kind}, message: No., require: {json.dumps(require)}}}"


@pytest.fixture
def log(tmp_path):
    write_log(tmp_path / "log", CALLS, Judge(policies(policy(LOWER_CASE))))
    return tmp_path / "log"


def test_each_decision_is_reproduced(cli, log):
    written = [(r["operation"], r["allowed"]) for r in records(log)]
    assert written == [
        ("boot", False),
        ("server-update", False),
        ("server-update", True),
        ("server-delete", True),
    ]
    replayed = report(cli, "replay", log)
    assert (replayed["exit"], replayed["unchanged"]) == (0, 4)


@pytest.mark.parametrize(
    ("name", "count"), [("server-delete", 1), ("server-update", 2), ("boot", 1)]
)
def test_the_filter_takes_the_calls_name(cli, log, name, count):
    assert report(cli, "replay", log, "--operation", name)["unchanged"] == count


def test_a_candidate_is_judged_on_the_recorded_server(cli, log, tmp_path):
    candidate = policy_folder(tmp_path, policy("server.name != 'web'"))
    replayed = report(cli, "replay", log, "--policies", candidate)
    assert (replayed["newly_allowed"], replayed["newly_denied"]) == (2, 1)


def test_a_candidate_that_reads_what_was_not_looked_up_is_undecidable(cli, log, tmp_path):
    candidate = policy_folder(tmp_path, policy("!server.name_taken"))
    assert report(cli, "replay", log, "--policies", candidate)["undecidable"] == 3


@pytest.mark.parametrize(
    "require", ["size(project.tags) > 0", "caller.user_name != ''", "size(image.tags) > 0"]
)
def test_what_the_first_release_did_not_record_is_undecidable(cli, tmp_path, require):
    candidate = policy_folder(tmp_path, policy(require, "operations: [boot]"))
    replayed = report(cli, "replay", RELEASED_LOG, "--policies", candidate)
    assert (replayed["newly_denied"], replayed["undecidable"] > 0) == (0, True)


def test_a_decision_becomes_a_test_that_passes(cli, log, tmp_path):
    folder = policy_folder(tmp_path, policy(LOWER_CASE))
    (folder / "t.yaml").write_text(
        cli("replay", log, "--id", records(log)[1]["id"], "--as-test").stdout
    )
    assert cli("test", folder).stdout.count("1 passed, 0 failed") == 1
