"""Logs that earlier releases wrote open whole, and a difference points to the changelog."""

from pathlib import Path

import pytest

from tests.support.logs import (
    LARGE,
    boot,
    files,
    policy,
    policy_folder,
    replace_in,
    report,
    write_log,
)
from webhook import __version__
from webhook.model.masks import mask

FROZEN = Path(__file__).parents[2] / "data/audit/format-1"
CORRECTED = FROZEN / "corrected"  # 0.1.0 got lines 1, 2, 3 and 7 wrong


def test_a_log_of_format_2_that_lists_skipped_rules_is_reproduced(cli):
    replayed = report(cli, "replay", FROZEN.parent / "format-2/skipped")  # 0.3.0 wrote it
    assert (replayed["exit"], replayed["unchanged"]) == (0, 2)


def test_each_difference_names_both_versions_and_the_changelog(cli):
    replayed = report(cli, "replay", CORRECTED)
    assert [row["line"] for row in replayed["changes"]] == [1, 2, 3, 7]
    assert (replayed["exit"], replayed["other_versions"]) == (1, {"0.1.0": 4})
    for row in replayed["changes"]:
        assert f"Version 0.1.0 wrote this record, and this is {__version__}." in row["note"]
        assert "CHANGELOG.md" in row["note"]


@pytest.mark.parametrize(
    "flags", ["", "--examples 0", "--format csv", "--format html", "--format html --examples 0"]
)
def test_every_report_says_so_even_when_it_lists_no_request(cli, flags):
    shown = cli("replay", CORRECTED, *flags.split()).stdout
    assert "Version 0.1.0 wrote" in shown
    assert "CHANGELOG.md" in shown


def test_the_explanation_of_one_decision_says_so(cli):
    request_id = report(cli, "replay", CORRECTED)["changes"][0]["id"]
    assert "CHANGELOG.md" in cli("replay", CORRECTED, "--id", request_id, "--explain").stdout


@pytest.mark.parametrize(("version", "expected"), [("0.2.0", {"0.2.0": 1}), (__version__, {})])
def test_a_candidates_change_says_so_too_but_an_unchanged_record_does_not(
    cli, tmp_path, version, expected
):
    write_log(log := tmp_path / "log", [boot(), boot(LARGE)])
    replace_in(files(log)[0], f'"{__version__}"'.encode(), f'"{version}"'.encode())
    assert "CHANGELOG" not in cli("replay", log).stdout
    replayed = report(cli, "replay", log, "--policies", policy_folder(tmp_path, policy(2)))
    (change,) = replayed["changes"]
    assert replayed["other_versions"] == expected
    assert ("CHANGELOG.md" in change["note"]) == bool(expected)


def test_a_log_of_release_0_2_0_opens_whole(cli):
    verified = report(cli, "verify", FROZEN / "0.2.0")
    assert (verified["findings"], verified["records"]) == ([], 220)
    replayed = report(cli, "replay", FROZEN / "0.2.0")
    assert (replayed["records"], replayed["damage"], replayed["lost_policy_sets"]) == (220, [], [])
    assert all("CHANGELOG.md" in row["note"] for row in replayed["changes"])


def test_the_asterisks_of_format_1_are_not_taken_for_the_secret(cli, tmp_path):
    write_log(log := tmp_path / "log", [boot(metadata={"password": "evil"})])
    replace_in(files(log)[0], b'"format":2', b'"format":1')
    replace_in(files(log)[0], mask("evil").encode(), b"****")
    require = "!boot.metadata.password.contains('evil')"
    rule = f'  - {{id: word, operations: [boot], require: "{require}"}}'
    replayed = report(cli, "replay", log, "--policies", policy_folder(tmp_path, policy(more=rule)))
    assert "masked" in replayed["changes"][0]["after"]["violations"][0]["message"]
