import json
from pathlib import Path

import pytest

from webhook import documents

EXAMPLES = Path(__file__).parents[2] / "examples" / "heat"
WEB = EXAMPLES / "web.yaml"


@pytest.fixture
def preflight(cli):
    """With one policy of the pack, which loads faster than all of it."""
    local_disks = EXAMPLES.parents[1] / "policies" / "local-disks.yaml"
    return lambda *arguments: cli("preflight", "--policies", local_disks, *arguments)


@pytest.mark.parametrize(
    ("arguments", "code", "result"),
    [
        ([WEB], 0, "allowed"),
        ([WEB, "--strict"], 0, "allowed"),
        ([WEB, "-e", EXAMPLES / "diskless.env.yaml"], 1, "denied"),
        ([WEB, "--parameter", "count=11"], 1, "invalid"),
        ([WEB, "--parameter", "count=1;flavor=diskless.small"], 1, "denied"),
        ([EXAMPLES / "imported.yaml"], 0, "not-checked"),
        ([EXAMPLES / "imported.yaml", "--strict"], 1, "not-checked"),
    ],
)
def test_exit_codes(preflight, arguments, code, result):
    done = preflight(*arguments, "--format", "json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["result"]) == (code, result)
    assert report["allowed"] is (result == "allowed")


def test_the_members_of_a_group_share_a_line(preflight):
    lines = preflight(WEB, "--parameter", "flavor=diskless.small").stdout.splitlines()
    assert lines[0].startswith(f"{WEB}:23:7: denied: web/0 and 2 more: Flavor diskless.small ")
    assert lines[-2:] == [
        "denied       boot           web/0 and 2 more",
        "3 calls: 3 denied. This stack would be denied.",
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no HOT template"),
        ("- 7", "no HOT template"),
        ('{"AWSTemplateFormatVersion": "2010-09-09"}', "not CloudFormation"),
        ("heat_template_version: walaby", "Did you mean wallaby?"),
        ("heat_template_version: rocky\nresouces: {}", "Did you mean resources?"),
        ("heat_template_version: rocky\nresources: {a: 1}", "t.yaml:2:16"),
        ("heat_template_version: rocky\n---\na: 1", "one document"),
        ("a: [", "not valid YAML"),
    ],
)
def test_a_file_that_is_no_template(preflight, tmp_path, text, words):
    (tmp_path / "t.yaml").write_text(text)
    done = preflight(tmp_path / "t.yaml")
    assert (done.exit_code, done.stdout) == (2, "")
    assert words in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--parameter", "hunter2"], "must be NAME=VALUE"),
        (["--token", "hunter2"], "does not list that token"),
        (["-e", "absent.yaml"], "absent.yaml:1:1: cannot read"),
    ],
)
def test_bad_options(preflight, arguments, words):
    done = preflight(WEB, *arguments)
    assert done.exit_code == 2
    assert words in done.stderr
    assert "hunter2" not in done.output


def test_json_and_windows_files_read_the_same(preflight, tmp_path):
    def calls(content):
        (tmp_path / "t").write_bytes(content)
        done = preflight(tmp_path / "t", "--format", "json")
        return [(call["result"], call["body"]) for call in json.loads(done.stdout)["calls"]]

    as_json = json.dumps(documents.load(WEB)[0][0].data, indent="\t")
    clean = calls(WEB.read_bytes())
    assert len(clean) == 3
    assert calls(as_json.encode("utf-8-sig")) == clean
    assert calls(WEB.read_text().replace("\n", "\r\n").encode("utf-16")) == clean


def test_a_templates_text_cannot_steer_the_terminal(preflight):
    done = preflight(WEB, "--parameter", "flavor=\x1b[2J\nallowed")
    assert "There is no flavor \\x1b[2J\\nallowed," in done.stdout
