"""A rule gives the result that the real value would, or refuses and says which value is masked."""

import json
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.policies import boot, document, judge, policy, sample
from webhook.calls import NO_REDACTION
from webhook.calls.envelope import from_document, from_envelope, to_envelope
from webhook.judge import Judge
from webhook.policy import load_texts

NO_EVIL = "boot.metadata.all(k, !boot.metadata[k].contains('evil'))"
MASKED = "masked"


@cache
def load(rule, engine=None, more=""):
    return load_texts({"team.yaml": policy(rule) + more}, engine=engine)


def require(expression):
    return f"require: {json.dumps(expression)}"


def result(verdict):
    if any("is masked as a secret" in each.message for each in verdict.violations):
        assert verdict.status == 400
        return MASKED
    return verdict.outcomes[0].result


def unmasked(policies, request):
    return Judge(policies, redaction=NO_REDACTION).judge(from_document(request), sample()).verdict


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({"tokenizer": "evil"}, "failed"),
        ({"tokenizer": "bert"}, "passed"),
        ({"token": "evil"}, MASKED),
        ({"db": "Server=x;Password=evil"}, MASKED),
        ({"token": "abcd", "note": "evil"}, "failed"),
        ({"origins": "*", "note": "****"}, "passed"),
    ],
)
def test_a_banned_word_cannot_hide_in_a_secret(engine, metadata, expected):
    verdict = judge(load(require(NO_EVIL), engine), boot(metadata=metadata)).verdict
    assert result(verdict) == expected


def test_the_refusal_names_the_rule_and_the_value_and_replays(engine):
    policies = load(require("boot.metadata.all(k, k == 'pw' || boot.metadata[k] < 'x')"), engine)
    decision = judge(policies, boot(metadata={"pw": "abc", "api_key": "hunter2"}))
    (violation,) = decision.verdict.violations
    assert (violation.rule, violation.message) == (
        "team/r1",
        "The rule team/r1 cannot check boot.metadata.api_key, because it is masked as a secret.",
    )
    logged = json.dumps(to_envelope(decision.request.call), sort_keys=True)
    assert "hunter2" not in logged
    again = Judge(policies, redaction=NO_REDACTION).judge(
        from_envelope(json.loads(logged)), sample()
    )
    assert again.verdict == decision.verdict


# M is the metadata, and B the body's server.
EXPRESSIONS = {
    "has(M.token) && 'token' in M && M.exists(k, k == 'token')": "passed",
    "M.token != '' && M.token.trim() != '' && size(M.token) == 4": "passed",
    "M.token.lowerAscii() == 'on'": "failed",
    "M.token + '!' != 'evil'": "passed",
    "type(B.adminPass) == string && B.adminPass != null && B.adminPass != 7": "passed",
    "B.metadata.all(k, size(B.metadata[k]) < 99)": "passed",
    "M.token.contains('x') || M.plain == 'text'": "passed",
    "M.token.contains('x') && M.plain == 'other'": "failed",
    "M != {} && B.metadata != {'token': 'evil'}": "passed",
    "'web' in new_server.tags && !('db' in B.tags)": "passed",
    "!('tag-two' in B.tags)": "passed",
    "!(M.token in ['', 'longer']) && !(B.adminPass in ['', false, [], {}, null])": "passed",
    "M.token == 'evil'": MASKED,
    "'pw=good' in B.tags": MASKED,
    "M.token == M.pw": MASKED,
    "M.token.upperAscii() != 'EVIL'": MASKED,
    "M.token in ['evil']": MASKED,
    "'evil' in M.map(k, M[k])": MASKED,
    "M.token in M": MASKED,
    "M.token in params.many": MASKED,
    "!params.many.exists(word, word == M.token)": MASKED,
    "{'evil': true}[M.token]": MASKED,
    "size({M.token: 1, M.pw: 2}) == 2": MASKED,
    "[M.token] != ['evil']": MASKED,
    "{'a': M.token} != {'a': 'evil'}": MASKED,
    "!M.token.matches('^e')": MASKED,
    "!M.token.startsWith('e')": MASKED,
    "!'an evil text'.contains(M.token)": MASKED,
    "![M.plain, M.token].join(' ').contains('evil')": MASKED,
    "size(M.token.split('v')) == 1": MASKED,
    "size(bytes(M.token)) == 4": MASKED,
    "sorted([M.token, 'a'])[0] == 'a'": MASKED,
    "!isIP(M.token)": MASKED,
    "int(M.token) > 0": MASKED,
    "!sets.intersects([M.token], ['evil'])": MASKED,
    "M.?token.orValue('').indexOf('v') < 0": MASKED,
    "cel.bind(v, get(M, 'token', ''), !v.endsWith('l'))": MASKED,
    "M.all(k, v, !v.contains('evil'))": MASKED,
    "!(boot.count > 0 ? M.token : '').contains('evil')": MASKED,
    "new_server.tags.all(tag, !tag.contains('evil'))": MASKED,
    "!B.adminPass.contains('evil')": MASKED,
    "B.pin_secret != 1234": MASKED,
    "type(B.pin_secret) == string": MASKED,
}


def spelt(expression):
    return expression.replace("B.", "request.body.server.").replace("M", "boot.metadata")


def with_params(expression, engine):
    head = f"params: {{many: {json.dumps(['evil', *map(str, range(99))])}}}"
    return load_texts({"t.yaml": policy(require(spelt(expression)), head=head)}, engine=engine)


def secretive(token, password):
    metadata = {"token": token, "pw": password, "plain": "text"}
    tags = ["web", f"pw={token}"]
    return boot(metadata=metadata, adminPass=password, tags=tags, pin_secret=1234)


@pytest.mark.parametrize(("expression", "expected"), EXPRESSIONS.items())
def test_what_a_rule_can_learn_of_a_secret(engine, expression, expected):
    policies = with_params(expression, engine)
    assert result(judge(policies, secretive("evil", "good")).verdict) == expected


SECRETS = st.sampled_from(["", " ", "on", " evil", "evil", "EVIL", "good", "****", "é", "10.0.0.1"])
loaded = cache(with_params)


@settings(max_examples=300)
@given(st.sampled_from(list(EXPRESSIONS)), SECRETS, SECRETS)
def test_any_other_result_is_that_of_the_real_value(expression, token, password):
    policies, request = loaded(expression, None), secretive(token, password)
    real = result(unmasked(policies, request))
    assert result(judge(policies, request).verdict) in (real, MASKED)


def test_an_item_of_each_is_guarded(engine):
    rule = "each: {tag: new_server.tags}\nrequire: \"!tag.contains('evil')\""
    assert result(judge(load(rule, engine), boot(tags=["pw=evil"])).verdict) == MASKED


def test_a_message_shows_the_mask(engine):
    rule = "require: size(boot.metadata.pw) > 7\nmessage: ${boot.metadata.pw} is short."
    verdict = judge(load(rule, engine), boot(metadata={"pw": "abc"})).verdict
    assert verdict.violations[0].message == "✱** is short."


def test_a_secret_cannot_earn_an_exception(engine):
    exception = document(
        "Exception",
        """
        name: others
        rules: [team/r1]
        reason: Only production is limited.
        expires: 2999-01-01
        when: boot.metadata.token != 'prod'
        """,
    )
    policies = load("require: boot.count > 1", engine, exception)
    verdicts = [judge(policies, boot(metadata={"token": text})).verdict for text in ("prod", "qa")]
    assert [verdict.allowed for verdict in verdicts] == [False, True]


def test_a_looked_up_secret_is_guarded(engine):
    rule = "operations: [resize]\n" + require(NO_EVIL.replace("boot", "server"))
    source = sample().extended({"servers": [{"id": "s", "metadata": {"db": "Server=x;Pwd=evil"}}]})
    resize = {"resize": {"flavorRef": "2"}}
    verdict = judge(load(rule, engine), resize, source=source, server="s").verdict
    assert "cannot check server.metadata.db," in verdict.violations[0].message


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        ({"type": "string", "minLength": 4, "maxLength": 4}, "evil", "passed"),
        ({"maxLength": 3}, "evil", "failed"),
        ({"not": {"const": ""}}, "evil", "passed"),
        ({"enum": ["on", "off"]}, "evil", "failed"),
        (False, "evil", "failed"),
        ({"not": {"pattern": "evil"}}, "evil", MASKED),
        ({"if": {"const": "evil"}, "then": False}, "evil", MASKED),
        ({"not": {"enum": [["evil"]]}}, ["evil"], MASKED),
        ({"not": {"format": "ipv4"}}, "10.0.0.1", MASKED),
        ({"uniqueItems": True}, ["evil", "good"], MASKED),
        ({"uniqueItems": True}, ["a", "b"], MASKED),
        ({"uniqueItems": True}, ["evil", "no"], "passed"),
        ({"maximum": 99}, 1234, MASKED),
        ({"type": "string"}, 1234, MASKED),
    ],
)
def test_what_a_schema_can_learn_of_a_secret(schema, value, expected):
    whole = {"properties": {"server": {"properties": {"secret": schema}}}}
    verdict = judge(load(f"schema: {json.dumps(whole)}"), boot(secret=value)).verdict
    assert result(verdict) == expected
    assert expected != MASKED or "cannot check server.secret" in verdict.violations[0].message


def test_a_schemas_result_does_not_depend_on_the_order_of_keys():
    server = {"not": {"additionalProperties": {"pattern": "^e"}}}
    policies = load(
        f"schema: {json.dumps({'properties': {'server': {'properties': {'metadata': server}}}})}"
    )
    pairs = [("a", "text"), ("token", "evil")]
    verdicts = [judge(policies, boot(metadata=dict(each))).verdict for each in (pairs, pairs[::-1])]
    assert verdicts[0] == verdicts[1]


KEY = "AKIA" + "A" * 16


@pytest.mark.parametrize(
    ("expression", "fields"),
    [
        ("!new_server.name_taken", {"name": KEY}),
        ("!new_server.hostname.contains('evil')", {"name": "pw=evil"}),
        ("size(new_server.tags) < 2", {"tags": ["pw=a", "pw=b"]}),
        (
            "size(boot.disks) < 9",
            {"block_device_mapping": [{"device_name": KEY, "virtual_name": "swap"}]},
        ),
    ],
)
def test_no_variable_is_worked_out_from_a_mask(expression, fields):
    policies, request = load(require(expression)), boot(**fields)
    assert result(judge(policies, request).verdict) == MASKED
    assert result(unmasked(policies, request)) in ("passed", "failed")


@pytest.mark.parametrize(
    ("method", "path", "body", "expected"),
    [
        ("PUT", "tags", {"tags": ["pw=a", "pw=b"]}, MASKED),
        ("DELETE", "tags/pw=a", None, MASKED),
        ("PUT", "tags/web", None, "failed"),
        ("DELETE", "tags/web", None, "passed"),
    ],
)
def test_masked_tags_are_not_miscounted(method, path, body, expected):
    policies = load("operations: [server-tags]\nrequire: size(new_server.tags) == 2")
    source = sample().extended({"servers": [{"id": "s", "tags": ["pw=a", "pw=b"]}]})
    request = {"method": method, "path": f"/v2.1/servers/s/{path}", "body": body}
    assert result(judge(policies, request, source=source).verdict) == expected
