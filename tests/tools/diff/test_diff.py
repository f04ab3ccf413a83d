import json
import os
import time

import pytest
import z3

from tests.calls.examples import CLOUD, EXAMPLES
from tests.tools.diff.edits import NOW
from webhook.calls import EVERYTHING, gather, read
from webhook.calls.catalog import BY_NAME, CATALOG, variables_of
from webhook.cel import open_engine
from webhook.policy import load_texts
from webhook.policy.compiled_expression import CompiledExpression
from webhook.tools.diff import dead_rules, variables
from webhook.tools.diff.diff import compare
from webhook.tools.diff.examples.calls import build, can_build

HEAD = {"apiVersion": "nova-admission/v2", "kind": "Policy", "name": "p"}


def text(*rules, more=()):
    """Each rule is its keys, or what it requires of a boot."""
    rules = [{"require": rule} if isinstance(rule, str) else rule for rule in rules]
    usual = [
        {"id": f"r{n}"} | ({} if "resource" in r else {"operations": ["boot"]})
        for n, r in enumerate(rules)
    ]
    policy = HEAD | {"rules": [a | b for a, b in zip(usual, rules, strict=True)]}
    return "\n---\n".join(map(json.dumps, [policy, *more]))


def difference(old, new, seconds=60):
    return compare(*(load_texts({"p.yaml": each}) for each in (old, new)), NOW, seconds)


def always(require, **more):
    return {"resource": "server", "require": require, **more}


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        ("flavor.vcpus <= 8", "flavor.vcpus < 9", "same"),
        ("flavor.vcpus <= 8", "flavor.vcpus <= 4", "tighter"),
        ("flavor.vcpus in [1, 2]", "flavor.vcpus in [2, 4]", "both"),
        ("flavor.ram_mb / 1024 <= 4", "flavor.ram_mb < 5120", "same"),
        ("flavor.ram_mb > 0", "true", "same"),
        ("boot.name.startsWith('web')", "boot.name.matches('^web-[0-9]+$')", "tighter"),
        ("boot.name.lowerAscii() == boot.name", "true", "looser"),
        # A list may have any length.
        ("size(new_server.tags) <= 20", "size(new_server.tags) <= 21", "looser"),
        ("boot.disks.all(d, d.size_gb <= 50)", "!boot.disks.exists(d, d.size_gb > 50)", "same"),
        ("boot.disks.all(d, d.size_gb <= 50)", "boot.disks.all(d, d.size_gb <= 40)", "tighter"),
        # An error denies.
        ("boot.metadata.tier != 'x'", "get(boot.metadata, 'tier', '') != 'x'", "looser"),
        ("boot.metadata.?a.orValue('') == 'x'", "get(boot.metadata, 'a', '') == 'x'", "same"),
        ("now.getHours() < 18", "now.getHours() < 12", "tighter"),
        ("true", "!has(request.body.server.user_data)", "tighter"),
        ("user_data.size_bytes <= 99", "user_data.size_bytes <= 50", "tighter"),
        ("user_data.format != 'script'", "user_data.format != 'multipart'", "both"),
        ("true", "!('same_host' in boot.scheduler_hints)", "tighter"),
        ("!('lab' in project.ancestors)", "true", "looser"),
        ("flavor.vcpus <= 8", {"require": "flavor.vcpus <= 8", "mode": "warn"}, "looser"),
        ("true", {"schema": {"properties": {"server": {"required": ["key_name"]}}}}, "tighter"),
        ("flavor.vcpus <= 8", always("server.flavor.vcpus <= 8"), "tighter"),
        ("true", always("server.metadata.?owner.hasValue()"), "tighter"),
        (always("usage.user.servers <= 5"), always("usage.user.servers <= 4"), "tighter"),
        ("usage.user.servers <= 5", "usage.servers <= 5", "tighter"),
        (
            "new_server.server_groups.all(g, g.size <= 3)",
            "new_server.server_groups.all(g, g.size <= 4)",
            "looser",
        ),
        # What has no formula is the same on both sides only if it is written the same.
        ("size(boot.name.split('-')) < 3", "size(boot.name.split('-')) <= 2", "same"),
        ("size(boot.name.split('-')) < 3", "size(boot.name.split('.')) < 3", "unknown"),
    ],
)
def test_an_edit_of_one_rule(old, new, result):
    assert difference(text(old), text(new), 3 if result == "unknown" else 60).result == result


def test_a_rule_that_already_holds_changes_nothing():
    rules = ["flavor.vcpus <= 4", "boot.count <= 5"]
    assert (
        difference(text(*rules), text(*rules, "flavor.vcpus * boot.count <= 20")).result == "same"
    )
    assert (
        difference(text(*rules), text(*rules, "flavor.vcpus * boot.count < 20")).result == "tighter"
    )


def test_changes_are_told_by_operation():
    changes = difference(text("boot.name != 'bad'"), text(always("server.name != 'bad'"))).changes
    told = {(c.direction, name) for c in changes if c.example for name in c.operations}
    assert told == {("newly_denied", "rebuild"), ("newly_denied", "server-update")}


@pytest.mark.parametrize(("expires", "result"), [("2026-01-01", "same"), ("2028-01-01", "looser")])
def test_an_exception_counts_until_it_expires(expires, result):
    exception = {"apiVersion": HEAD["apiVersion"], "kind": "Exception", "name": "e", "reason": "r"}
    exception |= {"rules": ["p"], "projects": ["lab"], "expires": expires}
    rule = "flavor.vcpus <= 8"
    assert difference(text(rule), text(rule, more=[exception])).result == result


def test_a_time_out_is_no_proof():
    assert difference(text("flavor.vcpus <= 8"), text("flavor.vcpus < 9"), 0).result == "unknown"


@pytest.mark.parametrize(
    "operation",
    [each for each in CATALOG if can_build(each, None)],
    ids=lambda each: f"{each.service} {each.name}",
)
def test_each_operation_has_an_example_whose_facts_are_all_known(operation):
    call, world = build(operation, {})
    request = read(call)
    assert (request.operation, request.fault) == (operation.name, None)
    wanted = EVERYTHING - ({"new_server", "usage"} if operation.service == "mogan" else set())
    assert gather(request, call.caller, wanted, world).gaps == {}


def test_what_proofs_assume_is_true_of_real_calls():
    engine, tried = open_engine(), set()
    for call in EXAMPLES:
        request = read(call)
        operation = BY_NAME[request.service, request.operation]
        facts = gather(request, CLOUD.identify("demo-admin"), EVERYTHING, CLOUD)
        if facts.gaps:
            continue
        for texts in variables.relations(operation, engine, for_example=False).values():
            for each in texts:
                assert CompiledExpression(variables.lowered(each, operation, engine), engine)(
                    facts, NOW
                ), each
                tried.add(each)
        for path in variables_of(operation) - {"now"}:
            same = variables.canonical(path, operation, "call", for_example=False)
            assert _at(facts.values, path) == _at(facts.values, same), (call, path)
    assert tried >= {text for text in variables.FACTS if "old_flavor" not in text}


def _at(value, path):
    """The scalars at a path. Objects are left out, since their fields are tried one by one."""
    first, _, rest = path.partition(".")
    if isinstance(value, list):
        return [_at(item, path) for item in value]
    return (
        _at(value[first], rest)
        if rest
        else None
        if isinstance(value[first], dict | list)
        else value[first]
    )


@pytest.mark.parametrize("fault", [lambda *_: time.sleep(3600), lambda *_: os._exit(1)])
def test_a_solver_that_hangs_or_crashes_proves_nothing(monkeypatch, fault):
    monkeypatch.setattr(z3.Solver, "check", fault)
    found = difference(text("flavor.vcpus <= 8"), text("flavor.vcpus < 9"), seconds=0.2)
    assert found.result == "unknown"
    assert {change.direction for change in found.changes} == {"newly_allowed", "newly_denied"}


def test_check_goes_on_past_a_rule_on_which_the_solver_hangs(monkeypatch):
    answer = dead_rules._deadness
    monkeypatch.setattr(dead_rules, "_RULE_SECONDS", 2)
    monkeypatch.setattr(
        dead_rules,
        "_deadness",
        lambda rule, now: time.sleep(3600) if rule.name == "p/r0" else answer(rule, now),
    )
    rules = load_texts({"p.yaml": text("boot.count > 0", "boot.count > 0")}).rules
    assert dead_rules.dead_rules(rules, NOW) == {"p/r0": "", "p/r1": "never-fails"}


def exception(when):
    about = {"kind": "Exception", "name": "e", "reason": "r", "expires": "2099-01-01"}
    return HEAD | about | {"rules": ["p"], "when": when}


SMALL = always("server.flavor.vcpus <= 8")
OWNED = "'owner' in server.metadata"


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        (SMALL, always("server.flavor.vcpus <= 4"), "tighter"),
        (SMALL, always("server.flavor.vcpus < 9"), "same"),
        (SMALL, SMALL | {"mode": "warn"}, "looser"),
        (SMALL, always(f"server.flavor.vcpus <= 8 && {OWNED}"), "tighter"),
        (
            always("x.size_gb <= 500", each={"x": "server.disks"}),
            always("x.size_gb <= 400", each={"x": "server.disks"}),
            "tighter",
        ),
        (
            always("['a'].all(k, k in server.metadata)"),
            always("['a', 'b'].all(k, k in server.metadata)"),
            "tighter",
        ),
        (
            always("server.availability_zone in ['a', 'b']"),
            always("server.availability_zone in ['a']"),
            "tighter",
        ),
        (
            always("!(x in ['a'])", each={"x": "server.security_groups"}),
            always("!(x in ['a', 'b'])", each={"x": "server.security_groups"}),
            "tighter",
        ),
        # A large server with an owner breaks the new rule already, so it may now lose its owner.
        (always(f"server.flavor.vcpus <= 8 || {OWNED}"), SMALL, "both"),
        # The same servers comply, but only one of the two lets 16 vCPUs become 12.
        (always("server.flavor.vcpus <= 2"), always("server.flavor.vcpus in [1, 2]"), "tighter"),
        # The root may be a volume that lacks the property, though its image has it.
        ("'os' in image.properties", always("'os' in server.image.properties"), "both"),
        # A mask is known not to be empty, but no rule can tell how it starts.
        ("size(boot.name) >= 0", "boot.name.startsWith('')", "tighter"),
    ],
)
def test_an_edit_under_the_laws(old, new, result):
    assert difference(text(old), text(new)).result == result


@pytest.mark.parametrize(
    ("when", "result"),
    [
        ("'admin' in caller.roles", "looser"),
        ("server.id == 's'", "looser"),
        # A large server can no longer be renamed from `big` to something else.
        ("server.name == 'big'", "both"),
    ],
)
def test_a_new_exception_to_a_rule_about_servers(when, result):
    assert difference(text(SMALL), text(SMALL, more=[exception(when)])).result == result


def test_an_exception_for_the_first_server_of_a_boot_does_not_cover_the_second():
    first = exception("new_server.name == boot.name + '-1'")
    rules = ({"when": "boot.count > 1", "require": "false"},)
    changes = difference(text("true"), text(*rules, more=[first])).changes
    assert [(each.direction, each.operations) for each in changes] == [("newly_denied", ["boot"])]


def test_a_computed_number_may_be_nan():
    number = "double(boot.metadata.ratio)"
    assert difference(text(f"{number} <= 5.0"), text(f"5.0 >= {number}")).result == "same"
    either = f"{number} < 5.0 || {number} > 5.0"
    assert difference(text(f"{number} != 5.0"), text(either), 3).result != "same"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("new_server.tags.sort()[0] == 'a'", "new_server.tags.reverse()[0] == 'a'"),
        ("boot.disks.map(d, d.size_gb).min() < 9", "boot.disks.map(d, d.size_gb).max() < 9"),
        ("boot.disks.sortBy(d, d.size_gb)[0].size_gb < 9", "boot.disks[0].size_gb < 9"),
        ("request.body.server.x.indexOf('a') < 0", "!request.body.server.x.contains('a')"),
        ("math.ceil(double(flavor.vcpus) / 2.0) < 3.0", "flavor.vcpus / 2 < 3"),
    ],
)
def test_a_function_that_is_not_encoded_proves_nothing(old, new):
    assert difference(text(old), text(new), seconds=2).result != "same"
