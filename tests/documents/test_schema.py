import pytest

from webhook.documents.schema import Schema


@pytest.mark.parametrize(
    ("schema", "value", "sentence"),
    [
        ({"type": "string"}, True, 'a must be the string "true", not true'),
        ({"type": "integer"}, "2", 'a must be a whole number, not "2"'),
        ({"required": ["b"]}, {}, "a.b is required"),
        ({"minLength": 1}, "", "a must not be empty"),
        ({"maxItems": 1}, [1, 2], "a must have at most 1 items, not 2"),
        ({"items": {"minimum": 1}}, [1, 0], "a[1] must be at least 1, not 0"),
        ({"enum": ["x", 1]}, "y", 'a must be one of x, 1, not "y"'),
        ({"pattern": "^x$"}, "x\n", 'a must match ^x$, and "x\\n" does not'),
        ({"propertyNames": {"maxLength": 1}}, {"bc": 1}, 'the key "bc" in a must have at most'),
        ({"additionalProperties": False}, {"b": 1}, 'unknown key "b" in a'),
        (
            {"patternProperties": {"^b$": {}}, "additionalProperties": False},
            {"b\n": 1},
            'unknown key "b\\n" in a',
        ),
        ({"anyOf": [{"type": "array"}, {"type": "object"}]}, 1, "a must be a list or a map, not 1"),
        ({"anyOf": [{"type": "array"}, {"required": ["b"]}]}, {}, "a.b is required"),
        ({"oneOf": [{"required": ["b"]}, {"required": ["c"]}]}, {}, "a has none of the allowed"),
        (False, 1, "a is not allowed"),
    ],
)
def test_a_diagnostic_reads_as_a_sentence(schema, value, sentence):
    (problem,) = Schema({"properties": {"a": schema}}).problems({"a": value})
    assert problem.message.startswith(sentence)


def test_patterns_do_not_backtrack_even_behind_a_ref():
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "pattern": "^(a+)+$",
        "items": {"$ref": "#"},
    }
    problems = Schema(schema).problems(["a\n", "a" * 100 + "!"])
    assert [problem.path for problem in problems] == [(0,), (1,)]
