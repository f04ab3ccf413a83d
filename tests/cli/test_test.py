"""`nova-admission test`, as an operator uses it."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.policies import boot, document, policy
from webhook.policy import load
from webhook.tools.test import check_tests

POLICY = """\
apiVersion: nova-admission/v2
kind: Policy
name: lab
params: {max_vcpus: 4, other: 1}
rules:
  - id: small
    operations: [boot]
    require: flavor.vcpus <= params.max_vcpus * params.other
    field: server.flavorRef
    message: ${boot.name} of ${caller.project_id} has ${flavor.vcpus} vCPUs.
    hint: Go smaller.
"""
HEAD = """\
apiVersion: nova-admission/v2
kind: Test
name: t
"""
SMALL = "request: {server: {name: web, flavorRef: '2'}}\n"
BIG = "request: {server: {name: web, flavorRef: '5'}}\n"


@pytest.fixture
def run(cli, tmp_path):
    def run(test, *options, policy=POLICY):
        (tmp_path / "policy.yaml").write_text(policy)
        (tmp_path / "test.yaml").write_text(HEAD + test)
        return cli("test", tmp_path, *options)

    return run


@pytest.mark.parametrize(
    "test",
    [
        SMALL + "expect: {allowed: true, status: 200, rules: [], warnings: []}",
        BIG + "expect: {allowed: false}",
        BIG + "expect: {rules: [lab/small], fields: [server.flavorRef], message: [8 vCPUs, Go]}",
        BIG + "expect:\n  message: |\n    has 8\n    vCPUs\n",
        BIG + "params: {lab: {max_vcpus: 8}}\nexpect: {allowed: true}",
        BIG + "caller: {project_id: x}\nexpect: {message: web of x}",
        BIG + "token: nobody\nexpect: {status: 401, rules: [request]}",
        BIG + "facts: {tokens: {t: {project_id: z}}}\ntoken: t\nexpect: {message: web of z}",
        SMALL + "outage: [flavors]\nexpect: {status: 503}",
        SMALL + "outage: [images, servers]\nexpect: {allowed: true}",
        SMALL + "facts: {flavors: [{id: '2', name: n, vcpus: 9, ram: 1, disk: 1}]}\n"
        "expect: {message: 9 vCPUs}",
        "request: {server: {name: web, flavorRef: gone}}\nexpect: {message: no flavor gone}",
        "request: {method: POST, path: /v2.1/servers, body: '{'}\nexpect: {rules: [request]}",
    ],
)
def test_a_true_expectation_passes(run, test):
    result = run(test)
    assert (result.exit_code, "1 passed, 0 failed" in result.stdout) == (0, True), result.output


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (SMALL + "expect: {allowed: false}", "- expected false\n    + got      true"),
        (SMALL + "expect: {rules: [lab/small]}", '- expected ["lab/small"]\n    + got      []'),
        (BIG + "expect: {allowed: true}", "lab/small: web of"),
        (BIG + "expect: {status: 403}", "+ got      400"),
        (BIG + "expect: {rules: []}", '+ got      ["lab/small"]'),
        (BIG + "expect: {warnings: [lab/small]}", "warnings:"),
        (BIG + "expect: {fields: [server.name]}", "fields:"),
        (BIG + "expect: {message: [8 vCPUs, too big]}", 'no message or hint holds "too big"'),
        (
            "request: {server: {name: web, flavorRef: typo}}\nexpect: {allowed: false}",
            "denied, but not by a rule",
        ),
        (
            "request: {server: {name: web, flavorRef: typo}}\nexpect: {rules: [lab/small]}",
            '+ got      ["request"]',
        ),
        (BIG + "token: typo\nexpect: {allowed: false}", "denied, but not by a rule"),
    ],
)
def test_a_false_expectation_fails_and_says_how(run, test, words):
    result = run(test)
    assert result.exit_code == 1
    assert "0 passed, 1 failed" in result.stdout
    assert words in result.stdout


@pytest.mark.parametrize(
    ("test", "place", "words"),
    [
        (BIG, "1:1", "expects nothing"),
        (BIG + "expect: {}", "5:9", "expects nothing"),
        (BIG + "expect: {message: ' '}", "5:19", "must match"),
        (BIG + "expect: {message: []}", "5:19", "must not be empty"),
        (BIG + "expect: {alowed: false}", "5:10", "Did you mean allowed?"),
        (BIG + "expect: {rules: [lab/smal]}", "5:18", "Did you mean lab/small?"),
        (BIG + "expect: {exceptions: [x]}", "5:23", "no exception named 'x'"),
        (BIG + "expect: {status: 400}\npolicies: [lob]", "6:12", "Did you mean lab?"),
        (BIG + "expect: {status: 400}\nparams: {lab: {max_vcpu: 1}}", "6:", "mean max_vcpus?"),
        (BIG + "expect: {status: 400}\nparams: {lab: {max_vcpus: x}}", "6:", "a whole number"),
        (BIG + "expect: {status: 400}\ntime: soon", "6:7", "is not a time"),
        (BIG + "expect: {status: 400}\nfacts: {flavours: []}", "6:", "Did you mean flavors?"),
        (BIG + "expect: {status: 400}\ntoken: a\ncaller: {}", "6:8", "not both"),
        (BIG + "expect: {status: 400}\nrecorded: {}\nfacts: {}", "7:8", "no effect"),
        ("expect: {status: 400}", "1:1", "has no request"),
        ("request: {resize: {flavorRef: '2'}}\nexpect: {status: 400}", "4:10", "which server"),
        ("cases: []", "4:8", "must not be empty"),
    ],
)
def test_an_invalid_test_fails_at_its_place_and_check_agrees(run, tmp_path, test, place, words):
    result = run(test)
    assert result.exit_code == 1
    (diagnostic,) = check_tests(load([tmp_path]))
    assert str(diagnostic).startswith(f"{tmp_path}/test.yaml:{place}")
    assert words in str(diagnostic)
    assert diagnostic.message in result.stdout


def test_cases_inherit_and_do_not_leak_into_each_other(run):
    result = run(
        BIG
        + """\
caller: {project_id: outer}
params: {lab: {other: 2}}
facts: {flavors: [{id: a, name: a, vcpus: 9, ram: 1, disk: 1}]}
expect: {allowed: true}
cases:
  - {name: defaults}
  - {name: params merge, params: {lab: {max_vcpus: 3}}, expect: {message: of outer}}
  - {name: and are gone again}
  - name: facts are laid over, and a token replaces the caller
    facts: {tokens: {t: {project_id: inner}}}
    token: t
    request: {server: {name: web, flavorRef: a}}
    expect: {message: of inner has 9}
  - {name: and are gone too, token: t, expect: {status: 401}}
  - name: an envelope's caller is nearer than the document's
    request:
      {method: POST, path: /v2.1/servers, caller: {project_id: own}, body: {server: {flavorRef: a}}}
    expect: {message: of own}
"""
    )
    assert "6 passed, 0 failed" in result.stdout


def test_an_invalid_case_does_not_stop_the_others(run):
    result = run(SMALL + "cases: [{name: a}, {name: b, expect: {allowed: true}}]")
    assert (result.exit_code, "1 passed, 1 failed" in result.stdout) == (1, True)


def test_policies_limits_a_test_to_some(run):
    other = POLICY.replace("name: lab", "name: strict").replace("max_vcpus: 4", "max_vcpus: 0")
    test = SMALL + "cases:\n- {name: a, policies: [lab], expect: {allowed: true}}\n"
    test += "- {name: b, expect: {rules: [strict/small]}}"
    assert run(test, policy=f"{POLICY}---\n{other}").exit_code == 0


@pytest.mark.parametrize(("mode", "key"), [("warn", "warnings"), ("audit", "audited")])
def test_rules_that_do_not_block_can_be_tested_and_covered(run, mode, key):
    test = f"""cases:
- {{name: a, {BIG.strip()}, expect: {{allowed: true, {key}: [lab/small]}}}}
- {{name: b, {SMALL.strip()}, expect: {{{key}: []}}}}"""
    assert run(test, "--require-coverage", policy=f"{POLICY}mode: {mode}").exit_code == 0


def test_an_exception_holds_until_it_expires(run):
    exception = """---
{apiVersion: nova-admission/v2, kind: Exception, name: e, rules: [lab/small], users: [demo],
 reason: A trial., expires: 2030-01-01T00:00:00Z}"""
    test = """cases:
- {name: a, time: "2029-12-31T23:59:00Z", expect: {allowed: true, exceptions: [e]}}
- {name: b, time: "2030-01-01T00:01:00Z", expect: {rules: [lab/small], exceptions: []}}"""
    assert "2 passed, 0 failed" in run(BIG + test, policy=POLICY + exception).stdout


@pytest.mark.parametrize(
    ("test", "lacking"),
    [
        (SMALL + "expect: {allowed: true}", "fail"),
        (BIG + "expect: {allowed: false}", "pass"),
        (SMALL + "outage: [flavors]\nexpect: {status: 503}", "pass or fail"),
    ],
)
def test_coverage_is_reported_and_can_be_required(run, test, lacking):
    result = run(test)
    assert result.exit_code == 0
    assert f"policy.yaml:6: no test makes lab/small {lacking}\n" in result.stdout
    assert run(test, "--require-coverage").exit_code == 1


def test_a_failed_test_covers_nothing(run):
    report = json.loads(run(BIG + "expect: {allowed: true}", "--format", "json").stdout)
    assert report["ok"] is False
    assert report["tests"][0]["differences"] == [
        {"key": "allowed", "expected": True, "actual": False}
    ]
    assert [(rule["passed"], rule["failed"]) for rule in report["coverage"]] == [(False, False)]


@pytest.mark.parametrize("more", [[], ["--policies", "builtin"]])
def test_a_pack_that_is_brought_in_is_judged_but_not_tested_or_counted(run, more):
    config = """{apiVersion: nova-admission/v2, kind: Config, policy: flavor-manage,
                 params: {roles: [member]}}"""
    test = "request: {method: DELETE, path: /v2.1/flavors/2}\nexpect: {allowed: true}"
    result = run(test, "--require-coverage", *more, policy=config)
    assert (result.exit_code, "1 passed, 0 failed" in result.stdout) == (0, True)


def test_an_inventory_replaces_the_sample(run, tmp_path_factory):
    inventory = tmp_path_factory.mktemp("facts") / "inventory.yaml"
    inventory.write_text("flavors: [{id: '2', name: n, vcpus: 64, ram: 1, disk: 1}]")
    test = SMALL + "caller: {}\nexpect: {message: 64 vCPUs}"
    assert run(test, "--inventory", inventory).exit_code == 0


def test_engines_that_differ_fail_the_test(run, monkeypatch):
    def load_unlike(sources, engine, **options):
        policies = load(sources, engine, **options)
        return policies.with_params({"lab": {"max_vcpus": 0}}) if engine == "portable" else policies

    monkeypatch.setattr("webhook.tools.test.run.load", load_unlike)
    result = run(SMALL + "expect: {allowed: true}", "--engine", "both")
    assert result.exit_code == 1
    assert "native engine against portable" in result.stdout
    assert "lab/small failed" in result.stdout


def test_junit_holds_failures_and_coverage_and_users_text_stays_text(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("out") / "new/junit.xml"
    test = """expect: {allowed: true}
cases:
- {name: "</testcase>\\e[31m&", request: {server: {name: "<b>\\a", flavorRef: '5'}}}
- {name: fine, request: {server: {name: web, flavorRef: '2'}}}"""
    result = run(test, "--junit", path, "--require-coverage")
    assert "\x1b" not in result.stdout
    root = ElementTree.parse(path).getroot()
    assert (root.get("tests"), root.get("failures")) == ("3", "2")
    hostile, fine, coverage = root.iter("testcase")
    assert hostile.get("name") == "t: </testcase>\\x1b[31m&"
    assert "lab/small: <b>" in hostile.find("failure").text
    assert fine.find("failure") is None
    assert coverage.find("failure").get("message") == "no test makes lab/small fail"


@pytest.mark.parametrize(
    ("policy", "words"), [(POLICY, "No tests found"), ("- 7", "policy.yaml:1:1")]
)
def test_running_no_test_is_no_pass(cli, tmp_path, policy, words):
    (tmp_path / "policy.yaml").write_text(policy)
    result = cli("test", tmp_path, "--junit", tmp_path / "junit.xml")
    assert (result.exit_code, words in result.stdout) == (1, True)
    assert words in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text
    assert json.loads(cli("test", tmp_path, "--format", "json").stdout)["ok"] is False


def test_a_folder_that_is_not_there_cannot_be_tested(cli, tmp_path):
    result = cli("test", tmp_path / "gone")
    assert (result.exit_code, "gone" in result.stderr) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(cli, tmp_path, encoding):
    text = f"---\n# nothing\n---\n{POLICY}---\n{HEAD}{BIG}expect:\n  message: >\n    8 vCPUs\n---\n"
    (tmp_path / "all.YML").write_text(text, encoding=encoding, newline="\r\n")
    assert "1 passed, 0 failed" in cli("test", tmp_path).stdout


def test_a_rule_that_errs_has_not_failed(cli, tmp_path):
    case = f"name: t\nrequest: {json.dumps(boot())}\nexpect: {{rules: [team/r1]}}"
    (tmp_path / "p.yaml").write_text(policy("require: int(boot.name) > 0") + document("Test", case))
    result = cli("test", tmp_path)
    assert result.exit_code == 1
    assert "team/r1 did not fail: it could not be evaluated" in result.stdout
