import json

import pytest

from tests.support.policies import LAB_SERVER, boot, document, policy

DENIED = json.dumps(boot("101", name="é"), indent=2, ensure_ascii=False)
FLAVOR = {"flavor": {"name": "new", "ram": 512, "vcpus": 1, "disk": 1}}


@pytest.fixture
def run(cli, tmp_path):
    def run(content, *arguments, name="request.json"):
        raw = content if isinstance(content, bytes) else json.dumps(content).encode()
        (tmp_path / name).write_bytes(raw)
        return cli("eval", tmp_path / name, *arguments)

    return run


@pytest.mark.parametrize(
    ("name", "raw"),
    [
        ("r.json", DENIED.encode("utf-8-sig")),
        ("r.json", DENIED.replace("\n", "\r\n").encode("utf-16")),
        ("r.json", DENIED.encode("utf-16-le")),
        ("r.json", f"# a note\n{DENIED}".encode()),
        (
            "r.yml",
            f"---\n---\nmethod: post\npath: /v2/servers\nbody: {boot('101')}".encode(),
        ),
    ],
)
def test_a_request_as_people_save_it(run, name, raw):
    result = run(raw, "--format", "json", name=name)
    assert result.exit_code == 1
    rules = [violation["rule"] for violation in json.loads(result.stdout)["violations"]]
    assert rules == ["local-disks/mapping-required"]


def test_the_token_says_who_calls(run):
    assert run(FLAVOR).stdout.startswith("flavor-create: denied (403)\n")
    allowed = run(FLAVOR, "--token", "demo-admin")
    assert (allowed.exit_code, allowed.stdout) == (0, "flavor-create: allowed\n")


def test_a_bare_action_needs_its_server(run):
    resize = {"resize": {"flavorRef": "101"}}
    result = run(resize)
    assert (result.exit_code, "--server ID" in result.stderr) == (2, True)
    assert (
        "resize: denied (400)"
        in run(resize, "--server", LAB_SERVER, "--token", "demo-admin").stdout
    )


@pytest.mark.parametrize(
    ("raw", "words"),
    [
        (b"", "is empty"),
        (b'{"server": ', "JSON"),
        (b"[1]", "JSON object"),
        (b"a: 1\n---\nb: 2", "holds 2"),
    ],
)
def test_a_file_that_is_no_request_names_the_cause(run, raw, words):
    result = run(raw)
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr


def test_a_body_over_the_limit_is_refused_as_by_the_server(run):
    assert "denied (413)" in run(boot(description="x" * 300_000)).stdout


def test_explain_and_now(run, tmp_path):
    (tmp_path / "p.yaml").write_text(policy("require: now.getFullYear() < 2031"))
    arguments = ("--policies", tmp_path / "p.yaml", "--explain", "--now", "2031-01-01")
    (reason,) = json.loads(run(boot(), *arguments, "--format", "json").stdout)["explanation"]
    assert (reason["result"], reason["values"]) == ("failed", {"now": "2031-01-01T00:00:00Z"})
    assert run(boot(), *arguments).stdout.startswith("failed   team/r1: require is false")


def test_broken_policies_stop_it(run, tmp_path):
    (tmp_path / "p.yaml").write_text("- 7")
    result = run(boot(), "--policies", tmp_path / "p.yaml")
    assert (result.exit_code, result.stderr.startswith(f"{tmp_path}/p.yaml:1:1: ")) == (2, True)


def test_eval_and_test_take_the_servers_redaction_flags(run, cli, tmp_path):
    request = boot(user_data="aGk=", metadata={"badge": "7"})
    rule = "require: request.body.server.user_data == 'aGk=' && boot.metadata.badge == '7'"
    case = f"name: t\nrequest: {json.dumps(request)}\nexpect: {{allowed: true}}"
    (tmp_path / "p.yaml").write_text(policy(rule) + document("Test", case))
    shown = ["--no-redact", "user_data"]
    for flags, code in (([], 1), (shown, 0), ([*shown, "--redact", "badge"], 1)):
        assert run(request, "--policies", tmp_path / "p.yaml", *flags).exit_code == code
        assert cli("test", tmp_path / "p.yaml", *flags).exit_code == code
