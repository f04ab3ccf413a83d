import json

import pytest

from tests.support.policies import document, policy
from webhook.cel import EvaluationError
from webhook.model import LoadError
from webhook.policy import load_texts
from webhook.policy.rule_schema import RuleSchema

DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
BESIDE_A_REF = {
    "$schema": DRAFT_7,
    "definitions": {"a": {}},
    "$ref": "#/definitions/a",
    "maxLength": 1,
}


@pytest.mark.parametrize(
    ("schema", "fitting", "other"),
    [
        ({"format": "ipv4"}, "10.0.0.1", "10.0.0.256"),
        ({"format": "ipv4", "x-as-written": True}, "10.0.0.1", "host"),
        ({"format": "ipv4", "x-as-written": False}, "10.0.0.1", "host"),
        ({"format": "email"}, "a.b@example.org", "a b@"),
        ({"format": "uri"}, "https://[::1]:80/a?b#c", "example.org/a"),
        ({"format": "iri-reference"}, "../é", "a b"),
        ({"format": "time"}, "00:59:60+01:00", "23:59:60+01:00"),
        ({"format": "duration"}, "P1DT2H", "P2H"),
        ({"format": "uuid"}, "AAAAAAAA-0000-4000-8000-000000000001", "a" * 32),
        ({"uniqueItems": True}, [{"a": 1}, {"a": True}], [{"a": 1}, {"a": 1.0}]),
        ({"format": "date"}, "2031-01-31", "2031-02-31"),
        ({"format": "date-time"}, "2031-01-31T10:00:00Z", "2031-01-31T10:00:00"),
        ({"format": "hostname"}, "web-1.example", "web_1"),
        ({"$schema": DRAFT_4, "maximum": 2, "exclusiveMaximum": True}, 1, 2),
        ({"$schema": DRAFT_4.replace("http", "https"), "type": "integer"}, 1, 1.0),
        # These name a draft that lacks their keywords, so they are read as 2020-12.
        ({"$schema": DRAFT_4, "const": "a"}, "a", "b"),
        ({"$schema": DRAFT_7, "contains": {}, "minContains": 2}, [1, 2], [1]),
        (BESIDE_A_REF | {"definitions": {"a": {"type": "string"}}}, "ab", 1),
        (
            {"$schema": DRAFT_7, "items": [{"type": "string"}], "additionalItems": False},
            ["a"],
            ["a", 1],
        ),
        (
            {"allOf": [{"patternProperties": {"^a$": {}}}], "unevaluatedProperties": False},
            {"a": 1},
            {"a\n": 1},
        ),
        ({"pattern": r"^\p{Letter}\u0021$"}, "é!", "1!"),
        (
            {
                "$id": "http://a/x/",
                "items": {"$id": "y/", "$ref": "z", "$defs": {"z": {"$id": "z", "type": "string"}}},
            },
            ["a"],
            [1],
        ),
    ],
)
def test_a_valid_schema_loads_and_is_read_rightly(schema, fitting, other):
    rule = {"id": "r", "operations": ["boot"], "schema": schema}
    policy = {"apiVersion": "nova-admission/v2", "kind": "Policy", "name": "p", "rules": [rule]}
    (loaded,) = load_texts({"p.json": json.dumps(policy)}).rules
    assert [
        bool(list(RuleSchema(loaded.schema).problems(value))) for value in (fitting, other)
    ] == [
        False,
        True,
    ]


def test_a_params_format_binds_a_config_but_not_the_default():
    head = "params: {gateway: ''}\nparam_schemas: {gateway: {format: ipv4}}"
    text = policy("require: boot.name != params.gateway", head=head)
    assert load_texts({"p.yaml": text}).policies[0].params == {"gateway": ""}
    config = document("Config", "policy: team\nparams: {gateway: router}")
    with pytest.raises(LoadError, match="must be in the format ipv4"):
        load_texts({"p.yaml": text + config})


def test_a_body_cannot_make_a_schema_work_without_bound():
    tree = {"allOf": [{"properties": {"a": {"$ref": "#"}}}], "unevaluatedProperties": False}
    shallow, deep = (json.loads('{"a":' * depth + "{}" + "}" * depth) for depth in (3, 30))
    assert list(RuleSchema(tree).problems_in_body(shallow)) == []
    with pytest.raises(EvaluationError, match="needs over 10000 steps"):
        RuleSchema(tree).problems_in_body(deep)


def test_the_largest_ordinary_boot_is_within_the_bound():
    text = {"type": ["string", "integer"], "minLength": 1, "maxLength": 255, "pattern": "^[a-z]"}
    entry = {"type": "object", "propertyNames": {"maxLength": 255}, "additionalProperties": text}
    body = {
        "disks": [dict.fromkeys("abcdefgh", "x")] * 128,
        "metadata": dict.fromkeys(map(str, range(128)), "x"),
    }
    schema = RuleSchema({"properties": {"disks": {"items": entry}, "metadata": entry}})
    assert list(schema.problems_in_body(body)) == []
