"""Rules that load, and cannot do what they say."""

import json

import pytest

from tests.support.logs import report

HEAD = {"apiVersion": "nova-admission/v1", "kind": "Policy", "name": "p"}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


@pytest.fixture
def found(cli, tmp_path):
    def check(rule, *flags, params=None, more=()):
        rule = {"require": rule} if isinstance(rule, str) else rule
        rule = {"id": "r"} | ({} if "resource" in rule else {"operations": ["boot"]}) | rule
        documents = [HEAD | {"params": params or {}, "rules": [rule]}, *more]
        (tmp_path / "p.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
        return report(cli, "check", tmp_path, *flags)

    return check


def said(checked, level):
    return [
        (each["code"], f"{each['message']} {each['hint']}")
        for each in checked["diagnostics"]
        if each["severity"] == level
    ]


@pytest.mark.parametrize(
    ("rule", "code", "words"),
    [
        ("now.getHours('Europe/Olso') < 9", "unknown-time-zone", "Did you mean Europe/Oslo?"),
        ("now.getDate(params.zone) < 9", "unknown-time-zone", "Europe/Oslo"),
        ("!request.body.server.user_data.contains('x')", "masked-value", "--no-redact 'user_data'"),
        ("get(boot.metadata, 'db_password', '') != 'x'", "masked-value", "*password*"),
        ("boot.metadata.?api_key.orValue('').matches('^a')", "masked-value", "api_key"),
        ("boot.disks.all(d, d.source != 'snapshots')", "unknown-value", "Did you mean snapshot?"),
        ("image.visibility in ['public', 'comunity']", "unknown-value", "community"),
        ("boot.disks.all(d, d.source in params.sources)", "unknown-value", "'imag'"),
        (
            {"resource": "server", "require": "server.status != 'shutoff'"},
            "unknown-value",
            "SHUTOFF",
        ),
        (
            {"operations": ["other"], "require": "request.action != 'os-stopp'"},
            "unknown-value",
            "os-stop",
        ),
        ("boot.networks.all(n, n.name != 'public')", "unknown-map-key", "fixed_ip, port, uuid"),
        ({"each": {"n": "boot.networks"}, "require": "n['id'] != ''"}, "unknown-map-key", "'id'"),
        ("get(flavor.resources, 'VGPUS', 0) == 0", "unknown-map-key", "Did you mean VGPU?"),
        ("has(request.body.server.keyname)", "unknown-map-key", "Did you mean key_name?"),
        ("params.many.exists(p, boot.name.startsWith(p))", "step-limit", "10,000"),
        (
            {"require": "boot.count < 9", "message": "'Server ' + boot.name"},
            "expression-in-text",
            "Server ${boot.name}",
        ),
        ({"schema": {"properties": {"a": {"format": "dat"}}}}, "unchecked-format", "date-time"),
        ({"schema": {"$schema": DRAFT_7, "prefixItems": [{}]}}, "other-dialect", "read as 2020-12"),
        (
            {"schema": {"$schema": DRAFT_7, "items": {"$ref": "#", "maxItems": 1}}},
            "other-dialect",
            "maxItems has no effect",
        ),
        ("flavor.vcpus > 4 || flavor.vcpus < 8", "never-fails", "p/r"),
        ({"when": "boot.count < 1", "require": "flavor.vcpus < 8"}, "never-fails", "p/r"),
        ("flavor.vcpus < 4 && flavor.vcpus > 8", "never-passes", "p/r"),
        ({"require": "boot.count < 9", "silence": {"raw-bdy": "x"}}, "unknown-code", "raw-body"),
    ],
)
def test_a_warning(found, rule, code, words):
    params = {"zone": "Europe/Olso", "sources": ["imag"]}
    params |= {"many": [str(n) for n in range(10_000)]} if code == "step-limit" else {}
    checked = found(rule, params=params)
    assert checked["exit"] == 0
    assert [words in text for each, text in said(checked, "warning") if each == code] == [True]


@pytest.mark.parametrize(
    "rule",
    [
        "now.getHours('Europe/Oslo') < 9 && now.getHours('-02:00') > 1",
        "!has(request.body.server.user_data) && get(boot.metadata, 'password', '') == ''",
        "get(flavor.resources, 'CUSTOM_TOKEN', 0) == 0",
        "flavor.extra_specs['hw:tpm_secret_security'] == 'host'",
        "boot.networks.all(n, n.uuid != '') && image.visibility != ''",
        {"when": "boot.count > 9", "require": "false", "message": "It's + too many"},
        {"when": "params.on", "require": "boot.count < 9"},
        {
            "schema": {
                "$schema": DRAFT_7,
                "properties": {"a": {"format": "date"}},
            }
        },
        {"schema": {"$schema": DRAFT_7, "dependencies": {"a": ["b"]}}},
        {"require": "boot.count > 0", "silence": {"never-fails": "It is a placeholder."}},
    ],
)
def test_no_warning(found, rule):
    checked = found(rule, "--strict", params={"on": False})
    assert (checked["exit"], said(checked, "warning")) == (0, [])


def test_no_redact_lifts_the_warning(found):
    rule = "!request.body.server.user_data.contains('x')"
    assert found(rule, "--strict")["exit"] == 1
    assert found(rule, "--strict", "--no-redact", "user_data")["exit"] == 0


@pytest.mark.parametrize(
    ("rule", "code", "words"),
    [
        ("boot.name != 'x'", "can-be-undone", ["rename", "`resource: server`", "server.name"]),
        ("flavor.vcpus < 8", "can-be-undone", ["resize is not judged", "server.flavor.vcpus"]),
        (
            {"operations": ["flavor-create"], "require": "flavor.local_disks"},
            "can-be-undone",
            ["flavor-update"],
        ),
        ("request.body.server.flavorRef != '7'", "raw-body", ["flavor.id"]),
        ("get(request.body.server, 'max_count', 1) < 9", "raw-body", ["boot.count"]),
        (
            {"operations": ["flavor-create"], "require": "request.body.flavor.ram < 9"},
            "raw-body",
            ["flavor.ram_mb"],
        ),
    ],
)
def test_a_note_fails_nothing(found, rule, code, words):
    checked = found(rule, "--strict")
    ((told, text),) = said(checked, "note")
    assert (checked["exit"], told, [word for word in words if word not in text]) == (0, code, [])


@pytest.mark.parametrize(
    "rule",
    [
        {"operations": ["boot", "resize"], "require": "flavor.vcpus < 8"},
        {"resource": "server", "require": "server.name != 'x'"},
        "boot.count < 9",
        "has(request.body.server.key_name)",
    ],
)
def test_no_note(found, rule):
    assert found(rule)["diagnostics"] == []


@pytest.mark.parametrize(
    ("project", "count"), [("demo", 1), ("d3e0a1c25b7f4e089c6d2f41a8b7c950", 0), ("x", 0)]
)
def test_an_exception_that_names_a_project_by_its_name(found, project, count):
    exception = HEAD | {"kind": "Exception", "rules": ["p"], "reason": "r", "expires": "2999-01-01"}
    checked = found("boot.count < 9", more=[exception | {"projects": [project]}])
    assert ["d3e0a1c2" in text for _, text in said(checked, "warning")] == [True] * count


def test_an_unknown_operation_suggests_each_that_has_the_word(found):
    ((_, text),) = said(found({"operations": ["delete"], "require": "true"}), "error")
    assert "server-delete or flavor-delete" in text


@pytest.mark.parametrize(("test", "notes"), [("boot.name.startsWith(p)", 1), ("boot.name == p", 0)])
def test_a_rule_that_scans_a_long_param_is_noted(found, test, notes):
    params = {"many": [str(n) for n in range(2000)]}
    checked = found(f"params.many.filter(p, {test}) == []", params=params)
    costly = [text for code, text in said(checked, "note") if code == "costly-rule"]
    assert ["2,020 macro steps" in text for text in costly] == [True] * notes
