import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from webhook.documents import load, parse, parse_time

CLEAN = "a:\n  - é\n  - |\n    two\n    lines\nb: off\n"
DATA = {"a": ["é", "two\nlines\n"], "b": "off"}


@pytest.mark.parametrize(
    "raw",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        f"# note\n\n---\n---\n\t\n{CLEAN}...\n---\n# only a comment\n".encode(),
        json.dumps(DATA, indent="\t").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, raw):
    (tmp_path / "f.yaml").write_bytes(raw)
    found, diagnostics = load(tmp_path / "f.yaml")
    assert ([document.data for document in found], diagnostics) == ([DATA], [])


def test_other_encodings_are_named_at_their_byte(tmp_path):
    (tmp_path / "f.yaml").write_bytes("a: 1\nb: café\n".encode("cp1252"))
    (diagnostic,) = load(tmp_path / "f.yaml")[1]
    assert diagnostic[1:5] == (2, 7, "byte 0xe9 is not UTF-8 text", "Save the file as UTF-8.")


def test_a_file_over_the_limit_is_refused(tmp_path):
    (tmp_path / "f.yaml").write_text("a: 12345")
    assert load(tmp_path / "f.yaml", 7)[1][0].message == "the file is larger than 7 bytes"
    assert load(tmp_path / "f.yaml", 8)[1] == []


@pytest.mark.parametrize(
    ("value", "quoted"),
    [
        ("!flavor.disabled", '"!flavor.disabled"'),
        ("! flavor.disabled", '"! flavor.disabled"'),
        ("!!flavor.disabled", '"!!flavor.disabled"'),
        ("!has(a.b) && c  # why", '"!has(a.b) && c"'),
        ("!(a || b)", '"!(a || b)"'),
        ('!a["b"]', "'!a[\"b\"]'"),
        ("a ? b : c", '"a ? b : c"'),
        ("a ?\n    b : c", '"a ? b : c"'),
        ("'admin' in caller.roles", "\"'admin' in caller.roles\""),
        ("[1].all(x, x > 0)", '"[1].all(x, x > 0)"'),
        ("Too big: choose another", '"Too big: choose another"'),
        ("`openstack` says no", '"`openstack` says no"'),
    ],
)
def test_text_that_yaml_would_eat_is_shown_quoted(value, quoted):
    (document,), (diagnostic,) = parse(f"- id: x\n  require: {value}\n  after: 1\n", "f")
    assert (diagnostic.line, diagnostic.column, diagnostic.hint) == (
        2,
        12,
        f"Quote it: require: {quoted}",
    )
    assert document.data == parse(f"- id: x\n  require: {quoted}\n  after: 1", "f")[0][0].data


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ("a: 1\nb: 2\na: 3", 3, 1, "duplicate key 'a'"),
        ("a:\n\tb: 1", 2, 1, "spaces, not tabs"),
        ("- a: 1\n    b: 2", 2, 6, "indentation"),
        ('a: "open\nb: 1', 1, 4, "Close the quote"),
        ('a: "\\d"', 1, 6, "single quotes"),
        ("a: *b", 1, 4, "has no anchor"),
        ("a: &b [*b]", 1, 8, "has no anchor"),
        ("a: .nan", 1, 4, "put it in quotes"),
        ("a: 12345678901234567890123456789012", 1, 4, "put it in quotes"),
        ('a: "\\0"', 1, 4, "NUL"),
        ('a: "\\ud800"', 1, 4, "surrogate"),
        ("a: \x1a", 1, 4, "U+001A"),
        ("a: {{ b }}", 1, 5, "a key must be plain text"),
        ("[" * 5000, 1, 65, "nested more than 64"),
    ],
)
def test_a_diagnostic_is_at_its_place(text, line, column, words):
    (diagnostic,) = parse(text, "f")[1]
    assert (diagnostic.line, diagnostic.column) == (line, column)
    assert words in f"{diagnostic.message} {diagnostic.hint}"


def test_aliases_cannot_blow_up():
    text = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
    text += "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 10}]\n" for n in range(1, 12))
    assert "aliases expand to more than 100,000" in parse(text, "f")[1][0].message


def test_merges_keys_and_dates():
    (document,), _ = parse("a: &a {x: 1, y: 1}\nb: {y: 2, <<: *a}\n10: 2031-01-31", "f")
    assert document.data == {"a": {"x": 1, "y": 1}, "b": {"x": 1, "y": 2}, "10": "2031-01-31"}


def test_yaml_1_1_reads_as_heat_does():
    (document,), diagnostics = parse("a: 1\na: yes\non: n\nb: 010\nc: 1e3", "f", yaml_1_1=True)
    assert (document.data, diagnostics) == ({"a": True, "on": "n", "b": 8, "c": "1e3"}, [])


@pytest.mark.parametrize(
    "text",
    [
        "key: a + X",
        "key: a\n  + X",
        "key: >-  # note\n  a\n\n    + X\n",
        "key: |\n  a +\n  X\n",
        "key: '''a'' + X'",
        'key: "\\"a\\"\\n\\u00e9 + \\\n  X"',
        "{other: X1, key: '  a + X'}",
        "key: !a + X",
    ],
)
def test_a_character_of_a_value_is_found_in_the_file(text):
    (document,), _ = parse(text, "f")
    line, column = document.position(("key",), offset=document.data["key"].index("X"))
    before = text[: text.rindex("X")].split("\n")
    assert (line, column) == (len(before), len(before[-1]) + 1)


@given(st.lists(st.sampled_from([*"a1 :-\n'\"[]{},&*!#|>?%\\\t", "<<", "---", "!!", ": "])))
def test_any_text_gives_data_or_diagnostics(pieces):
    found, diagnostics = parse("".join(pieces), "f")
    for document in found:
        json.dumps(document.data, allow_nan=False)
    assert all(
        diagnostic.line >= 1 and diagnostic.column >= 1 and diagnostic.message
        for diagnostic in diagnostics
    )


def test_times():
    assert parse_time("2031-01-31") == parse_time("2031-01-31 01:00+01:00")
    assert parse_time("2031-01-31t18:00:00z").isoformat() == "2031-01-31T18:00:00+00:00"
    with pytest.raises(ValueError, match="'01/02/2031' is not a time"):
        parse_time("01/02/2031")
