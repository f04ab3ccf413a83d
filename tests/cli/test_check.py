import json

from tests.support.policies import document, policy

BROKEN = policy("mode: block-it\nrequire: flavor.vcpus < 2\nmesage: 100% wrong")
EXPIRED = document(
    "Exception", "name: e\nrules: [team]\nusers: [u]\nreason: r\nexpires: 2020-01-01"
)


def test_the_pack_is_clean(cli):
    result = cli("check", "builtin", "--strict")
    assert (result.exit_code, "0 errors, 0 warnings" in result.stdout) == (0, True)


def test_diagnostics_have_an_excerpt_and_a_hint(cli, tmp_path):
    (tmp_path / "p.yaml").write_text(BROKEN)
    result = cli("check", tmp_path)
    assert result.exit_code == 1
    assert result.stdout.endswith(
        f'{tmp_path}/p.yaml:10:5: unknown key "mesage" in rules[0]\n'
        "  |     mesage: 100% wrong\n"
        "  |     ^\n"
        "  hint: Did you mean message?\n"
        "2 errors, 0 warnings\n"
    )


def test_a_misspelt_test_is_reported_beside_a_broken_policy(cli, tmp_path):
    (tmp_path / "p.yaml").write_text(BROKEN + document("Test", "name: t\nexpct: {}"))
    result = cli("check", tmp_path)
    assert 'unknown key "expct"' in result.stdout
    assert result.stdout.endswith("3 errors, 0 warnings\n")


def test_formats_for_ci(cli, tmp_path):
    (tmp_path / "a,b.yaml").write_text(BROKEN)
    report = json.loads(cli("check", tmp_path, "--format", "json").stdout)
    assert report["ok"] is False
    assert [(item["line"], item["column"], item["code"]) for item in report["diagnostics"]] == [
        (8, 11, "invalid-value"),
        (10, 5, "unknown-key"),
    ]
    assert cli("check", tmp_path, "--format", "github").stdout.splitlines()[1] == (
        f"::error file={tmp_path}/a%2Cb.yaml,line=10,col=5::"
        'unknown key "mesage" in rules[0]%0ADid you mean message?'
    )


def test_an_expired_exception_is_a_warning(cli, tmp_path):
    (tmp_path / "p.yaml").write_text(policy("require: true") + EXPIRED)
    result = cli("check", tmp_path)
    assert result.exit_code == 0
    assert "p.yaml:16:10: warning: the exception e expired at 2020-01-01T00:00:00Z" in result.stdout
    assert cli("check", tmp_path, "--strict").exit_code == 1


def test_an_empty_folder_is_a_finding_and_a_missing_one_is_not(cli, tmp_path):
    assert cli("check", tmp_path).exit_code == 1
    assert cli("check", tmp_path / "gone").exit_code == 2


def test_guards_lists_each_rules_calls_and_what_can_change_behind_it(cli, tmp_path):
    rule = "resource: server\nrequire: server.disks.all(disk, disk.size_gb < 9) && !server.locked"
    rule += " && project.name != 'frozen'"
    (tmp_path / "p.yaml").write_text(policy(rule))
    (found,) = json.loads(cli("check", tmp_path, "--guards", "--format", "json").stdout)["guards"]
    assert set(found["operations"]) == {
        *("boot", "rebuild", "resize", "resize-revert", "lock", "unlock"),
        *("volume-attach", "volume-detach", "volume-swap"),
        *("volume-extend", "volume-delete", "volume-unmanage", "volume-transfer-accept"),
    }
    assert found["changed_elsewhere"] == {"project.name": "Keystone"}
    text = cli("check", tmp_path, "--guards").stdout
    assert all(operation in text for operation in found["operations"])
    assert "  project.name can also be changed by Keystone\n" in text
    assert "guards" not in cli("check", tmp_path).stdout
