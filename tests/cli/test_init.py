"""`nova-admission init`."""

import json
import re
from pathlib import Path

import jsonschema
import pytest

from webhook import documents
from webhook.policy import PACK, load


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def settings(policies):
    return {p.name: (p.params, [(r.name, r.mode) for r in p.rules]) for p in policies.policies}


@pytest.mark.parametrize("options", [[], ["--copy"]])
@pytest.mark.slow
def test_the_folder_is_sound_covered_and_fits_its_editor_schema(cli, tmp_path, options):
    folder = tmp_path / "new/my policies"
    written = json.loads(cli("init", folder, *options, "--format", "json").stdout)["files"]
    assert sorted(written) == sorted(str(path) for path in folder.rglob("*") if path.is_file())
    assert cli("check", folder, "--strict").exit_code == 0
    result = cli("test", folder, "--require-coverage")
    assert result.exit_code == 0, result.output
    assert (f"of {len(load([folder]).rules)}." in result.stdout) == bool(options)

    for path in folder.rglob("*.yaml"):
        schema = re.match(r"# yaml-language-server: \$schema=(.+)", path.read_text())[1]
        validator = jsonschema.Draft202012Validator(json.loads((path.parent / schema).read_text()))
        for document in documents.load(path)[0]:
            validator.validate(document.data)


def test_overlays_show_every_setting_of_the_pack_at_its_default(cli, tmp_path):
    cli("init", tmp_path)
    shipped = load(["builtin"])
    assert load([tmp_path / "pack"]).hash == shipped.hash

    for path in (tmp_path / "pack").iterdir():
        path.write_text(re.sub(r"(?m)^( *)#(?=\w|  )", r"\1", path.read_text()))
    uncommented = load([tmp_path / "pack"])
    assert settings(uncommented) == settings(shipped)
    for policy in uncommented.policies:
        assert policy.config["params"] == policy.params
        assert len(policy.config["rules"]) == len(policy.rules)


def test_a_copy_is_the_packs_own_text(cli, tmp_path):
    cli("init", tmp_path, "--copy")
    for path in PACK.rglob("*.yaml"):
        assert (tmp_path / "pack" / path.relative_to(PACK)).read_text().endswith(path.read_text())


def test_other_files_are_left_alone(cli, tmp_path):
    (tmp_path / "README.md").write_text("ours")
    (tmp_path / ".gitlab-ci.yml").write_text("ours")
    before = contents(tmp_path)
    assert cli("init", tmp_path).exit_code == 0
    assert before.items() < contents(tmp_path).items()


@pytest.mark.parametrize(
    "name", ["house-rules.yaml", "deep/mine.yml", "nova-admission.schema.json", "tests"]
)
def test_with_a_file_in_the_way_nothing_is_written(cli, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("ours")
    before = contents(tmp_path)
    result = cli("init", tmp_path)
    assert (result.exit_code, name in result.stderr) == (2, True)
    assert contents(tmp_path) == before


def test_a_link_is_not_written_through(cli, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/house-rules.yaml").symlink_to(tmp_path / "elsewhere")
    assert cli("init", tmp_path / "mine").exit_code == 2
    assert not (tmp_path / "elsewhere").exists()


def test_a_file_is_no_folder(cli, tmp_path):
    (tmp_path / "mine").write_text("ours")
    result = cli("init", tmp_path / "mine")
    assert (result.exit_code, "is a file" in result.stderr) == (2, True)


def test_a_folder_named_builtin_is_not_taken_for_the_pack(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("builtin").mkdir()
    assert "nova-admission test ./builtin\n" in cli("init", "builtin").stdout
    assert "8 passed" in cli("test", "./builtin").stdout
