"""Each diagnostic is reported once, in these words, at the character that ‸ marks."""

import pytest

from tests.support.policies import document, policy
from webhook.model import LoadError
from webhook.policy import load_texts

PARAMS = "params: {most: 8, names: [a]}"
GOOD = policy("require: flavor.vcpus <= params.most", head=PARAMS)


def rule(text, head=PARAMS):
    return policy(text, head=head)


def config(text):
    return GOOD + document("Config", text)


def exception(*changes):
    lines = {"name": "e", "rules": "[team]", "users": "[u]", "reason": "r", "expires": "2031-01-01"}
    lines |= dict(change.split(": ", 1) for change in changes)
    return GOOD + document("Exception", "\n".join(f"{k}: {v}" for k, v in lines.items() if v))


ERRORS = [
    # Shape
    ("‸- 7", "there is no policy in this document", "apiVersion"),
    ("‸# nothing\n", "there is no policy in this file", "remove the file"),
    (GOOD.replace("Policy", "‸Polcy"), "unknown kind 'Polcy'", "Did you mean Policy?"),
    (GOOD.replace("nova-admission/v2", "‸nova-admission/v3"), "unknown apiVersion", "/v2"),
    (rule("‸requir: 'true'"), 'unknown key "requir" in rules[0]', "Did you mean require?"),
    (GOOD.replace("rules:", "‸rule:"), 'unknown key "rule"', "Did you mean rules?"),
    (rule("operations: [‸bot]\nrequire: true"), "no operation", "Did you mean boot?"),
    (rule("operations: ‸boot\nrequire: true"), "must be a list", "[boot]"),
    (rule("require: true\nstatus: ‸500"), "must be at most 499", "4xx"),
    (rule("message: m").replace("id:", "‸id:"), "exactly one of require and schema", ""),
    (GOOD + GOOD.replace("team", "‸team"), "duplicate policy name 'team'", "p.yaml:4"),
    (policy("require: true", "require: true").replace("r2", "‸r1"), "duplicate rule id", ":6"),
    (rule("require: true\n‸require: false"), "duplicate key 'require'", "line 9"),
    (rule("‸require:"), "rules[0].require is empty", ""),
    (rule("each: {r: ‸[a]}\nrequire: r == 'a'"), "must be a CEL expression, not a list", "quotes"),
    (rule("require: variables.v == []", "variables: {v: ‸[]}"), "must be a CEL expression", ""),
    (rule("schema: {$ref: ‸'#/required', required: [a]}"), "is not a subschema", "$defs"),
    # YAML within {...}, and on the line after its key
    (
        rule("each: {d: ‸boot.disks.filter(x, x.size_gb > 1)}\nrequire: d.size_gb < 9"),
        "YAML ends a value at a comma",
        'each: {d: "boot.disks.filter(x, x.size_gb > 1)"}',
    ),
    (
        rule("each: {k: ‸boot.metadata['a'].split(',')}\nrequire: k != ''"),
        "YAML ends a value at a comma or a bracket",
        """{k: "boot.metadata['a'].split(',')"}""",
    ),
    (rule("require: true", "variables: {a: true, b: ‸!false}"), "as a tag", 'b: "!false"}'),
    (rule("require:\n  ‸'a' in caller.roles"), "closing quote", "\"'a' in caller.roles\""),
    (rule("require: true\nmessage: ‸*Never* do it"), "start with this", '"*Never* do it"'),
    # Params that could never work
    (
        rule("require: boot.name.matches(params.p)", "params: {p: a}").replace("id:", "‸id:")
        + document("Config", "policy: team\nparams: {p: (a}"),
        "bad regular expression: missing )",
        "Config",
    ),
    (
        rule(
            "require: params.p.exists(x, boot.name.matches(x))", "params: {p: [a, '*.b']}"
        ).replace("id:", "‸id:"),
        "bad regular expression",
        "param",
    ),
    (
        rule("require: now < timestamp(params.t)", "params: {t: 2031-01-01}").replace(
            "id:", "‸id:"
        ),
        "'2031-01-01' is not a timestamp",
        "T18:00:00Z",
    ),
    # CEL
    (rule("require: flavor.is_public ‸true"), "CEL syntax error at 'true'", ""),
    (rule("require: flavor.name ‸== true || false"), "(string) with true (bool)", ""),
    (rule("require: get(boot.metadata, 'days', 0) ‸<= 14"), "cannot compare a value of", "int()"),
    (rule("require: get(flavor.extra_specs, 'a', false) ‸!= true"), "cannot compare a value", ""),
    (rule("require: flavor.extra_specs.hw‸:x == 'a'"), "CEL syntax error at ':'", "map['a:b']"),
    (rule("require: 1 <‸"), "the expression ends too early", ""),
    (rule("require: flavor.vcpus ‸= 2"), "CEL syntax error at '='", "Compare with ==."),
    (rule("require: true ‸and false"), "CEL syntax error at 'and'", "&&"),
    (rule("require: flavor.‸vcpu < 2"), "flavor has no field vcpu", "Did you mean vcpus?"),
    (rule("require: >-\n  true &&\n  flavor.‸vcpu < 2"), "has no field vcpu", ""),
    (rule("require: '''é'' != flavor.‸nam'"), "has no field nam", "Did you mean name?"),
    (rule("require: ‸flavour.vcpus < 2"), "unknown variable flavour", "Did you mean flavor?"),
    (rule("require: params.‸mots > 1"), "params.mots is not declared", "Did you mean most?"),
    (
        rule('require: flavor.vcpus ‸== "2"'),
        'compare flavor.vcpus (int) with "2" (string)',
        "int()",
    ),
    (rule("require: flavor.vcpus ‸in params.names"), "cannot look for", ""),
    (rule("require: ‸flavor.vcpus"), "require must be true or false, but this is of type int", ""),
    (rule("when: ‸flavor.name\nrequire: true"), "when must be true or false", ""),
    (rule("require: true && ‸flavor.name"), "flavor.name (string) is not true or false", ""),
    (rule("require: boot.name.‸startswith('a')"), "unknown function startswith", "startsWith"),
    (rule("require: boot.name.‸startsWith(1)"), "does not take (string, int)", "(string, string)"),
    (rule("require: caller.roles.‸contains('a')"), "contains does not take", "item in list"),
    (rule("require: boot.disks.all(d, d.‸size > 1)"), "d has no field size", "size_gb"),
    (rule("require: boot.name.matches(‸'(')"), "bad regular expression: missing )", "RE2"),
    (rule(r"require: boot.name.matches('‸\d')"), r"\d is not a valid escape", "r'...'"),
    (rule("require: operation == ‸'bot'"), "operation is never 'bot'", "Did you mean boot?"),
    (rule("require: (‸'Admin' in caller.roles)"), "in lower case", "'admin'"),
    (rule("require: now < timestamp(‸'2031-01-01')"), "is not a timestamp", "T18:00:00Z"),
    (rule("require: true && ‸server.id != ''"), "server does not apply to boot", "operation =="),
    (rule("require: false\nhint: ${‸server.id}"), "server does not apply to boot", ""),
    (rule("require: ‸flavor.id_taken"), "flavor.id_taken does not apply to boot", "flavor-create"),
    (
        rule("require: ‸variables.s", "variables: {s: server.volume_backed}"),
        "server does not apply to boot",
        "",
    ),
    (rule("require: variables.a", "variables: {a: variables.‸a}"), "a -> a", ""),
    (rule("require: variables.‸n.x", "variables: {m: 1}"), "variables.n is not declared", "m"),
    (rule("require: variables.n ‸== 'a'", "variables: {n: 1}"), "cannot compare", ""),
    (rule("each: {d: ‸flavor.name}\nrequire: true"), "each needs a list or a map", ""),
    (rule("each: {‸flavor: boot.disks}\nrequire: true"), "already the name of a variable", ""),
    (rule("require: ‸" + "1+" * 40 + "boot.count > 0"), "nested more than 26 deep", ""),
    # Messages
    (rule("require: true\nmessage: Has ${flavor.‸vcpu} CPUs"), "has no field vcpu", "vcpus"),
    (rule("require: true\nmessage: Has ‸${flavor.vcpus CPUs"), "never closed", "$${"),
    (rule("require: true\nmessage: Has ${‸} CPUs"), "the expression is empty", ""),
    (rule("require: true\nhint: See ticket‸ #12."), "start of a comment", '"See ticket #12."'),
    # Schemas
    (rule("schema: {type: ‸strng}"), "invalid JSON Schema", "Did you mean string?"),
    (rule("schema: {required: ‸name}"), "required must be a list", ""),
    (rule("schema: {‸requierd: [a]}"), "unknown keyword 'requierd'", "Did you mean required?"),
    (rule("schema: {items: {pattern: ‸'(?=a)'}}"), "bad regular expression", "RE2"),
    (rule("schema: {$ref: ‸'http://127.0.0.1/s'}"), "is not within this schema", "fetched"),
    (rule("schema: ‸gone.schema.json"), "gone.schema.json did not load", "relative"),
    # Configs
    (config("policy: ‸local-disk"), "there is no policy local-disk", "Did you mean local-disks?"),
    (config("policy: team\nparams: {‸mots: 1}"), "team has no param mots", "Did you mean most?"),
    (config("policy: team\nparams: {most: ‸'9'}"), 'most must be a whole number, not "9"', ""),
    (config("policy: team\nparams: {names: [‸1]}"), 'must be the string "1"', "quotes"),
    (config("policy: team\nrules: {‸r: {mode: off}}"), "team has no rule r", "Did you mean r1?"),
    (
        config("policy: team\nmode: off") + document("Config", "policy: team\nmode: ‸warn"),
        "two Configs set mode of team",
        "keep one",
    ),
    # Exceptions
    (exception("rules: [‸r1]"), "there is no rule r1", "Did you mean team/r1?"),
    (exception("expires: ‸soon"), "'soon' is not a time", ""),
    (exception("users: ‸[]"), "users must not be empty", ""),
    (exception("when: ‸server.id == 'x'"), "server does not apply to boot", ""),
]


def diagnostics_of(text, engine="native"):
    with pytest.raises(LoadError) as caught:
        load_texts({"p.yaml": text}, engine)
    return caught.value.diagnostics


@pytest.mark.parametrize(
    ("text", "message", "hint"), ERRORS, ids=[diagnostic[1] for diagnostic in ERRORS]
)
def test_diagnostic(engine, text, message, hint):
    (diagnostic,) = diagnostics_of(text.replace("‸", ""), engine)
    before = text[: text.index("‸")].split("\n")
    assert (diagnostic.file, diagnostic.line, diagnostic.column) == (
        "p.yaml",
        len(before),
        len(before[-1]) + 1,
    )
    assert message in diagnostic.message
    assert hint in diagnostic.hint
    assert diagnostic.code


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("reason: ", "reason is required"),
        ("expires: ", "expires is required"),
        ("users: ", "an Exception must say whom it exempts"),
    ],
)
def test_an_exception_must_be_whole(change, message):
    assert [diagnostic.message for diagnostic in diagnostics_of(exception(change))] == [message]


def test_every_diagnostic_is_reported_at_once_in_order():
    text = policy(
        "mode: block-it\nrequire: flavor.vcpu < 1 && params.x\nmesage: m",
        "require: !flavor.disabld\nmessage: No: ${1 +}",
    )
    places = [(diagnostic.line, diagnostic.column) for diagnostic in diagnostics_of(text)]
    assert places == [(8, 11), (9, 21), (9, 40), (10, 5), (13, 14), (13, 22), (14, 14), (14, 23)]


def test_a_broken_document_hides_no_other_diagnostic_and_causes_none():
    broken = document("Policy", "name: lost\nrules: [")
    text = broken + exception("rules: [lost/r1]", "expires: soon").replace("vcpus", "vcpu")
    found = [diagnostic.message[:19] for diagnostic in diagnostics_of(text)]
    assert found == ["not valid YAML: exp", "flavor has no field", "'soon' is not a tim"]


@pytest.mark.parametrize(
    "text",
    [
        rule("require: true", 'variables: {a: !true, b: 1 in [1, 2], c: "flavor.vcpu"}'),
        '{"apiVersion": "nova-admission/v2", "kind": "Policy", "name": "a", "rules": [],\n'
        '\t"variables": {"a": "\'\\ud83d\\ude00\' + flavor.vcpu"}}',
    ],
)
def test_columns_are_those_of_the_file_on_a_line_that_was_mended(text):
    diagnostic = diagnostics_of(text)[-1]
    assert diagnostic.excerpt[diagnostic.column - 1 :].startswith('vcpu"')


def test_a_schema_file_must_hold_a_schema():
    with pytest.raises(LoadError, match=r"s\.schema\.json:1:1: invalid JSON Schema"):
        load_texts({"p.yaml": rule("schema: s.schema.json"), "s.schema.json": "[]"})


@pytest.mark.parametrize(
    "expression",
    [
        "params.t == '' || now < timestamp(params.t)",
        "params.p.exists(x, x == '*' || boot.name.matches(x))",
        "get(boot.metadata, 'a', null) != null && int(get(boot.metadata, 'a', 0)) < 3",
    ],
)
def test_a_guarded_value_is_no_diagnostic(expression):
    loaded = load_texts({"p.yaml": rule(f"require: {expression}", "params: {t: '', p: ['*']}")})
    assert [each.name for each in loaded.rules] == ["team/r1"]


def test_variables_cannot_blow_up():
    doubling = "".join(f"  v{n}: variables.v{n - 1} + variables.v{n - 1}\n" for n in range(1, 20))
    diagnostics = diagnostics_of(
        rule("require: variables.v19 > 0", f"variables:\n  v0: boot.count\n{doubling}")
    )
    assert "has more than 5,000 parts" in diagnostics[0].message


@pytest.mark.parametrize(
    "text",
    [
        "require: operation != 'resize' || server.id != ''",
        "require: \"operation == 'boot' ? boot.count < 3 : server.id != ''\"",
        "when: operation in ['resize']\nrequire: server.id == ''\nmessage: ${server.name}",
        "when: operation.startsWith('b')\neach: {d: boot.disks}\nrequire: d.size_gb > 0",
    ],
)
def test_a_rule_may_test_the_operation_first(engine, text):
    loaded = load_texts({"p.yaml": policy(f"operations: [boot, resize]\n{text}")}, engine)
    assert not any(path.startswith("server") for path in loaded.needs("nova", "boot") or ())
    assert not any(path.startswith("boot") for path in loaded.needs("nova", "resize") or ())
