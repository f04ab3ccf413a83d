import json

import pytest

from webhook.documents.schema import Schema
from webhook.policy import load_texts

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
BESIDE_A_REF = {
    "$schema": DRAFT_7,
    "definitions": {"a": {}},
    "$ref": "#/definitions/a",
    "maxLength": 1,
}
AS_WRITTEN = {"x-as-written": True}


@pytest.mark.parametrize(
    ("schema", "fitting", "other"),
    [
        ({"format": "date", "maxLength": 9}, "soon", "2031-01-31"),
        ({"format": "date"} | AS_WRITTEN, "2031-01-31", "2031-02-31"),
        ({"format": "date-time"} | AS_WRITTEN, "2031-01-31T10:00:00Z", "2031-01-31T10:00:00"),
        ({"format": "hostname"} | AS_WRITTEN, "web-1.example", "web_1"),
        (BESIDE_A_REF, "a", "ab"),
        (BESIDE_A_REF | AS_WRITTEN | {"definitions": {"a": {"type": "string"}}}, "ab", 1),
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
    policy = {"apiVersion": "nova-admission/v1", "kind": "Policy", "name": "p", "rules": [rule]}
    (loaded,) = load_texts({"p.json": json.dumps(policy)}).rules
    assert [bool(list(Schema(loaded.schema).problems(value))) for value in (fitting, other)] == [
        False,
        True,
    ]
