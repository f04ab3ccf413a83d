"""Revisions, what a reload logs, the dry-run switch, and `status`."""

import shutil

import pytest

from tests.server.lab import MEMBER, boot, boots, policy, save, serve_lab
from tests.support.serving import wait_for
from webhook.policy import load, load_texts
from webhook.policy.changes import changes

EXCEPTION = """---
{apiVersion: nova-admission/v2, kind: Exception, name: trial, rules: [lab/small], projects: [%s],
 reason: A trial., expires: 2099-01-01}
"""


@pytest.mark.parametrize(
    ("content", "revision"),
    [
        (b"abc123\n", "abc123"),
        (b"\xef\xbb\xbf\r\n v1.2 \r\nmore\r\n", "v1.2"),
        (b"", ""),
        (b"x" * 999, "x" * 128),
    ],
)
def test_a_revision_is_a_label_that_does_not_change_the_hash(tmp_path, content, revision):
    (tmp_path / "lab.yaml").write_text(policy())
    plain = load([tmp_path])
    (tmp_path / "REVISION").write_bytes(content)
    labelled = load([tmp_path])
    assert (labelled.revision, labelled.hash) == (revision, plain.hash)


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("# A comment.\n" + policy().replace(" <= ", "<=") + EXCEPTION % "a", {}),
        (policy(5) + EXCEPTION % "a", {"rules_changed": ["lab/small"]}),
        (policy() + EXCEPTION % "b", {"exceptions_changed": ["trial"]}),
        (
            policy().replace("id: noted", "id: notes").replace("mode: audit", "mode: warn"),
            {
                "rules_added": ["lab/notes"],
                "rules_removed": ["lab/noted"],
                "rules_changed": ["lab/watched"],
                "exceptions_removed": ["trial"],
            },
        ),
    ],
)
def test_changes_are_named(new, expected):
    sets = (load_texts({"lab.yaml": text}) for text in (policy() + EXCEPTION % "a", new))
    assert {kind: names for kind, names in changes(*sets).items() if names} == expected


def test_status_follows_two_replicas_through_a_rollout(cli, tmp_path):
    folders = tmp_path / "a", tmp_path / "b"
    for folder in folders:
        folder.mkdir()
    switch, log = tmp_path / "dry-run", tmp_path / "log"
    with (
        serve_lab(folders[0], "--log", log, "--dry-run-file", switch) as first,
        serve_lab(folders[1], "--workers", 2) as second,
    ):

        def status(*flags):
            result = cli("status", first.url, f"127.0.0.1:{second.port}", *flags)
            return result.exit_code, result.stdout.splitlines()[2:]

        def roll_out(folder):
            save(folder / "policies/lab.yaml", policy(5))
            save(folder / "policies/REVISION", 'r"2')

        assert status() == (0, ["They serve the same set."])
        roll_out(folders[0])
        wait_for(lambda: first.metric("info", revision='r"2'))
        assert first.call("GET", "/v1/policies").json["revision"] == 'r"2'
        assert first.events("reloaded")[0]["rules_changed"] == ["lab/small"]
        assert status() == (1, ["They serve different sets."])
        roll_out(folders[1])
        wanted = ("--revision", 'r"2', "--policies", folders[0] / "policies")
        assert status(*wanted, "--wait", 60)[0] == 0
        assert status("--revision", "r3") == (1, ["Not all serve the revision r3."])
        assert status("--policies", "builtin")[1][0].startswith("Not all serve the set ")

        switch.touch()
        wait_for(lambda: boots(first, "8"))
        assert status() == (1, ["Only some are in a dry run."])
        switch.unlink()
        wait_for(lambda: first.events("enforcing"))
        assert not boots(first, "8")
        assert [(r["revision"], r.get("dry_run", False)) for r in first.decisions()[-2:]] == [
            ('r"2', True),
            ('r"2', False),
        ]

        shutil.rmtree(log / "policy-sets")
        wait_for(lambda: list(log.glob("policy-sets/*.json")), "the set to be stored again")
        second.stop()
        assert status() == (1, ["Only 1 of 2 are ready."])


def test_a_gateway_can_report_novas_response(cli, tmp_path):
    with serve_lab(tmp_path, "--log", tmp_path / "log") as server:
        decided = server.call("POST", "/v1/boot", boot(), MEMBER).json["id"]
        for wrong in (b"{", [], {"id": decided}, {"id": "a\nb", "status": 202}):
            assert server.call("POST", "/v1/response", wrong).status == 400
        assert server.call("POST", "/v1/response", {"id": decided, "status": 409}).status == 204
    assert "Nova answered 409." in cli("replay", tmp_path / "log", "--id", decided).stdout
