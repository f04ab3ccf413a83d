import json

import pytest

from tests.support.logs import policy, report
from webhook.cli import check, diff


@pytest.fixture
def sides(tmp_path):
    for name, limit in (("old", 8), ("new", 4)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "policy.yaml").write_text(policy(limit))
    return tmp_path / "old", tmp_path / "new"


@pytest.mark.parametrize("step", [1, -1])
def test_each_example_passes_under_new_and_fails_under_old(cli, sides, tmp_path, step):
    old, new = sides[::step]
    saved = tmp_path / "saved.yaml"
    found = report(cli, "diff", old, new, "--save-tests", saved)
    assert (found["exit"], found["result"]) == (0, "tighter" if step == 1 else "looser")
    (example,) = found["examples"]
    assert example["change"] == ("newly_denied" if step == 1 else "newly_allowed")
    assert (example["rule"], example["operations"]) == ("size/vcpus", ["boot", "resize"])
    (tmp_path / "test.json").write_text(json.dumps(example["test"]))
    for test in (saved, tmp_path / "test.json"):
        assert [cli("test", side, test).exit_code for side in (new, old)] == [0, 1]


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--fail-on", "looser"], 0),
        (["--fail-on", "tighter"], 1),
        (["--fail-on", "any"], 1),
        (["--timeout", "0"], 0),
        (["--timeout", "0", "--fail-on", "looser"], 1),
    ],
)
def test_fail_on(cli, sides, flags, code):
    assert cli("diff", *sides, *flags).exit_code == code


def test_a_set_is_the_same_as_itself(cli, sides):
    result = cli("diff", sides[0], sides[0], "--policies", "builtin", "--fail-on", "any")
    assert (result.exit_code, result.stdout.startswith("same:")) == (0, True)


def test_a_set_that_does_not_load_is_an_error(cli, sides):
    (sides[1] / "policy.yaml").write_text(policy("+"))
    result = cli("diff", *sides)
    assert (result.exit_code, "policy.yaml:9:" in result.stderr) == (2, True)


def test_without_the_solver_both_commands_say_how_to_install_it(cli, sides, monkeypatch):
    for module in (check, diff):
        monkeypatch.setattr(module, "has_solver", lambda: False)
    for arguments, code in ((("diff", *sides), 2), (("check", sides[0]), 0)):
        result = cli(*arguments)
        assert (result.exit_code, "nova-admission[prove]" in result.stderr) == (code, True)
