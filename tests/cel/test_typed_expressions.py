"""Random well-typed expressions have one value on both engines, folded at load or not."""

from random import Random

import pytest

from webhook.cel import Bindings, EvaluationError, check, lower, open_engine, parse
from webhook.cel.printer import input_name
from webhook.model.variables import Field, ListOf, MapOf

VARIABLES = {  # by name, the type and the value
    "i": ("int", 3),
    "big": ("int", 2**63 - 1),
    "f": ("double", 2.5),
    "s": ("string", "é a,B😀"),
    "t": ("bool", True),
    "ints": (ListOf("int"), [4, -1, 0]),
    "words": (ListOf("string"), ["b", "10.0.0.1", ""]),
    "m": (MapOf("string"), {"b": "1", "a": ""}),
}
NAMES = {name: Field(kind) for name, (kind, _) in VARIABLES.items()} | {"gone": Field("int")}
VALUES = {name: value for name, (_, value) in VARIABLES.items()}

# By type: its leaves, then its forms. A word in angle brackets is a part of that type.
LEAVES = {
    "int": ["i", "0", "1", "-7", "2", "big", "gone"],
    "double": ["f", "0.0", "-1.5", "1e300", "1e-7"],
    "str": ["s", "''", "'a'", "','", "'12'", "'10.0.0.1'"],
    "bool": ["t", "false"],
    "ints": ["ints", "[1, 1]"],
    "strs": ["words", "['a']"],
    "map": ["m", "{'a': 'x'}"],
    "time": ["timestamp(i)", "timestamp('2031-03-30T01:59:59.999999999+01:00')"],
    "span": ["duration('1.5h')", "duration('-1ns')", "duration('2500000h')"],
    "maybe": ["m.?a", "m.?z"],
}
FORMS = {
    "int": [
        *(f"(<int> {name} <int>)" for name in "+-*/%"),
        *("-(<int>)", "size(<str>)", "size(<strs>)", "int(<double>)", "int(<str>)", "sum(<ints>)"),
        *("<ints>[<int>]", "<ints>[?<int>].orValue(<int>)", "<str>.indexOf(<str>)"),
        *("<str>.lastIndexOf(<str>)", "math.least(<int>, <int>)", "math.greatest(<ints>)"),
        *("cel.bind(i, <int>, <int> + i)", "int(<time>)", "<time>.getHours('Europe/Oslo')"),
        *("<time>.getDayOfYear('-09:30')", "<span>.getMinutes()", "<span>.getMilliseconds()"),
        *("<ints>.max()", "<ints>.sum()", "<strs>.lastIndexOf(<str>)", "math.abs(<int>)"),
        *("math.bitShiftLeft(<int>, <int>)", "math.bitAnd(<int>, <int>)"),
    ],
    "double": [
        *(f"(<double> {name} <double>)" for name in "+-*/"),
        "double(<int>)",
        *("math.round(<double>)", "math.sqrt(<double>)", "math.sign(<double>)"),
    ],
    "str": [
        *("(<str> + <str>)", "string(<int>)", "string(<double>)", "string(<time>)"),
        *("string(<span>)", "<str>.upperAscii()", "<str>.trim()", "<str>.substring(<int>)"),
        *("<str>.charAt(<int>)", "<str>.replace(<str>, <str>)", "<strs>.join(<str>)"),
        *("<map>[<str>]", "get(<map>, <str>, <str>)", "<maybe>.orValue(<str>)", "<maybe>.value()"),
        *("<str>.find('[a-z]*')", "regex.replace(<str>, 'a*', '-')", "base64.encode(bytes(<str>))"),
        *("'%s %d %.1f'.format([<strs>, <int>, <double>])", "(<bool> ? <str> : <str>)"),
    ],
    "bool": [
        *(f"(<{kind}> {name} <{kind}>)" for kind in ("int", "str", "time") for name in ("<", "==")),
        *("(<bool> && <bool>)", "(<bool> || <bool>)", "!(<bool>)", "(<int> <= <double>)"),
        *("(<str> in <map>)", "(<int> in <ints>)", "(<map> == <map>)", "(<maybe> == <maybe>)"),
        *("<str>.startsWith(<str>)", "<str>.matches('^.?a')", "<maybe>.hasValue()", "isIP(<str>)"),
        *("<ints>.all(i, <bool> || i > <int>)", "<strs>.exists(i, s, s == <str> && i < <int>)"),
        *("<map>.existsOne(k, s, s < <str>)", "sets.intersects(<strs>, <strs>)"),
        *("cidr('10.0.0.0/8').containsIP(<str> + '')", "(<span> > <span>)"),
    ],
    "ints": [
        "[<int>, <int>]",
        "(<ints> + <ints>)",
        "<ints>.map(i, <int>)",
        "sorted(<ints>)",
        *("<ints>.sort()", "[<ints>, <ints>].flatten()", "<ints>.slice(<int>, <int>)"),
    ],
    "strs": [
        *("<str>.split(<str>)", "<strs>.filter(s, <bool>)", "<str>.findAll('[^,]*')"),
        *("<map>.transformList(k, s, k + <str>)", "[?<maybe>, <str>]", "sorted(<map>)"),
        *("<strs>.distinct()", "<strs>.reverse()", "<strs>.sortBy(s, <str>)"),
    ],
    "map": ["{<str>: <str>}", "<map>.transformMap(k, s, <bool>, <str>)", "{?'a': <maybe>}"],
    "time": [
        "(<time> + <span>)",
        "(<time> - <span>)",
        "timestamp(<int>)",
        "[<time>, <time>].min()",
    ],
    "span": [
        "(<time> - <time>)",
        "(<span> + <span>)",
        "(<span> - <span>)",
        "[<span>, <span>].sum()",
    ],
    "maybe": [
        *("<map>[?<str>]", "<strs>[?<int>]", "<maybe>.or(<maybe>)", "<maybe>.optMap(s, <str>)"),
        *("optional.ofNonZeroValue(<str>)", "regex.extract(<str>, '(a)?,')"),
    ],
}


def expression(random, kind, depth):
    if depth == 0 or random.random() < 0.15:
        return random.choice(LEAVES[kind])
    text = random.choice(FORMS[kind])
    while part := next((name for name in FORMS if f"<{name}>" in text), None):
        text = text.replace(f"<{part}>", expression(random, part, depth - 1), 1)
    return text


def value(node, engine_name, known):
    engine = open_engine(engine_name)
    try:
        program = engine.compile(lower(node, Bindings(known, None, engine)))
        return repr(_ordered(program({input_name(name): each for name, each in VALUES.items()})))
    except EvaluationError:
        return "an error"


def _ordered(result):
    return sorted(result.items()) if isinstance(result, dict) else result


@pytest.mark.parametrize("kind", ["bool", "int", "str", "strs", "map"])
def test_the_engines_agree(kind):
    random, results = Random(kind), []
    for _ in range(150):
        text = expression(random, kind, 3)
        node, errors = check(parse(text), text, NAMES, {})
        assert not errors, text
        results.append(value(node, "native", {}))
        assert value(node, "portable", {}) == value(node, "native", VALUES) == results[-1], text
    assert 0 < results.count("an error") < len(results) * 0.7
