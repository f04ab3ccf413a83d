"""Rules that load, and cannot do what they say."""

import json
import re

import pytest

from tests.calls.support import SAMPLE, image
from tests.support.logs import report
from webhook.judge import Judge
from webhook.model import Call
from webhook.policy import load_texts

HEAD = {"apiVersion": "nova-admission/v2", "kind": "Policy", "name": "p"}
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


POLICY = "'hw:cpu_policy' in flavor.extra_specs"


@pytest.mark.parametrize(
    ("rule", "count"),
    [
        (POLICY, 1),
        ("flavor.extra_specs['hw:cpu_policy'] == 'dedicated'", 1),
        ("flavor.extra_specs.?tier.orValue('') != ''", 1),
        ("size(flavor.extra_specs) > 0", 1),
        ("flavor.extra_specs.exists(k, k.startsWith('quota:'))", 1),
        ("params.keys.all(k, k in flavor.extra_specs)", 1),
        ("params.keys.filter(k, !(k in flavor.extra_specs)) == []", 1),
        ({"each": {"k": "params.keys"}, "require": "k in flavor.extra_specs"}, 1),
        ("get(flavor.resources, 'VGPU', 0) > 0", 1),
        (f"flavor.vcpus < 64 && {POLICY}", 1),
        (f"flavor.vcpus < 64 || {POLICY}", 1),
        (f"flavor.is_public ? {POLICY} : true", 1),
        ({"when": "flavor.name.startsWith('gpu')", "require": POLICY}, 1),
        ({"when": f"!({POLICY})", "require": "false"}, 1),
        ({"when": "flavor.extra_specs.tier == 'gold'", "require": "flavor.vcpus > 1"}, 1),
        (f"!({POLICY})", 0),
        (f"size(flavor.extra_specs) == 0 || {POLICY}", 0),
        ({"when": "'hw:numa_nodes' in flavor.extra_specs", "require": POLICY}, 0),
        ("'a' in flavor.extra_specs ? flavor.extra_specs.a == 'b' : true", 0),
        ("get(flavor.extra_specs, 'tier', 'low') in ['low', 'high']", 0),
        ("flavor.extra_specs.all(k, k.startsWith('hw:'))", 0),
        ({"each": {"k": "flavor.extra_specs"}, "require": "k in params.keys"}, 0),
        ("flavor.resources.VCPU == 6", 0),
        ("get(flavor.resources, 'VGPU', 0) <= 1", 0),
        ("flavor.name.startsWith('m1.')", 0),
    ],
)
def test_a_rule_that_asks_a_new_flavor_for_an_extra_spec(found, monkeypatch, rule, count):
    monkeypatch.setattr("webhook.tools.check.has_solver", lambda: False)
    rule = {"resource": "flavor"} | ({"require": rule} if isinstance(rule, str) else rule)
    checked = found(rule, "--strict", params={"keys": ["a", "b"]})
    assert [code for code, _ in said(checked, "warning")] == ["needs-extra-spec"] * count
    assert checked["exit"] == count


def test_the_spelling_that_the_hint_gives_for_an_extra_spec_works(found):
    ((_, text),) = said(found({"operations": ["flavor-create"], "require": POLICY}), "warning")
    operations = re.search(r"`operations: \[(.*?)\]`", text)[1].split(", ")
    rule = {"id": "r", "operations": operations, "require": POLICY}
    assert found(rule)["diagnostics"] == []
    judge = Judge(load_texts({"p.yaml": json.dumps(HEAD | {"rules": [rule]})}))
    sizes = {"vcpus": 1, "ram": 512, "disk": 1}
    specs = {"hw:cpu_policy": "shared"}
    cloud = SAMPLE.extended(
        {
            "flavors": [
                {"id": "bare", "name": "bare", "extra_specs": {}, **sizes},
                {"id": "done", "name": "done", "extra_specs": specs, **sizes},
            ]
        }
    )

    def allows(path, body):
        call = Call("POST", f"/v2.1/{path}", {}, body, SAMPLE.identify("demo-admin"))
        return judge.judge(call, cloud).verdict.allowed

    assert allows("flavors", {"flavor": {"name": "new", **sizes}})
    assert allows("flavors/bare/os-extra_specs", {"extra_specs": specs})
    for name in ("bare", "done"):
        server = {"name": "vm", "flavorRef": name, "imageRef": image(2)}
        assert allows("servers", {"server": server}) is (name == "done")
        resize = "servers/dddddddd-0000-4000-8000-000000000001/action"
        assert allows(resize, {"resize": {"flavorRef": name}}) is (name == "done")


def test_a_boot_s_image_is_not_taken_for_the_server_s(found):
    """A root volume has only its own copy of the properties, and the server has Glance's too."""
    rule = "('os' in image.properties) == ('os' in new_server.image.properties)"
    assert said(found(rule), "warning") == []
