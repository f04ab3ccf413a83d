"""Both engines give the value that the CEL specification gives, or both fail."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from webhook.cel import Bindings, EvaluationError, check, lower, open_engine, parse
from webhook.cel.printer import input_name
from webhook.model.variables import Field

ERROR = object()
DATA = {
    "m": {"b": 1, "a": [2], "c": None},
    "l": list(range(200)),
    "s": "é😀a",
    "i": 1,
    "f": 1.0,
    "t": True,
    "n": None,
}


def evaluate(text, engine, *, folding=False):
    """Every variable is dyn, as a request's body is. With `folding` they are known at load."""
    node, errors = check(parse(text), text, dict.fromkeys([*DATA, "gone"], Field("dyn", "")), {})
    assert not errors
    engine = open_engine(engine)
    program = engine.compile(lower(node, Bindings(DATA if folding else {}, None, engine)))
    try:
        return program({input_name(name): value for name, value in DATA.items()})
    except EvaluationError as error:
        assert len(str(error)) <= 200
        return ERROR


CASES = {
    "i == f": True,
    "i != n": True,
    "i == t": False,
    "[i] == [f]": True,
    "m == {'a': [2], 'b': 1, 'c': null}": True,
    "i < 1.5 && 2u > i": True,
    "i < s": ERROR,
    "i + f": ERROR,
    "s * i": ERROR,
    "-7 / (i + 1)": -3,
    "-7 % (i + 1)": -1,
    "1 - (2 - i)": 0,
    "- -i": 1,
    "i / 0": ERROR,
    "f / 0.0 > 1e300": True,
    "9223372036854775807 + i": ERROR,
    "gone": ERROR,
    "gone || t": True,
    "gone && t": ERROR,
    "gone && !t": False,
    "t && i": ERROR,
    "true && i": ERROR,
    "!(!i)": ERROR,
    "i ? 1 : 2": ERROR,
    "(t ? false : true) ? gone : 2": 2,
    "[gone, 1]": ERROR,
    "{'a': gone}": ERROR,
    "has(m.a) && !has(m.z) && has(m.c)": True,
    "has(m.z.y)": ERROR,
    "has(gone.a)": ERROR,
    "has(s.a)": ERROR,
    "m.z": ERROR,
    "m.c": None,
    "l[-1]": ERROR,
    "l[f]": 1,
    "s[0]": ERROR,
    "'a' in s": ERROR,
    "i in m": False,
    "f in l": True,
    "s in [1, 'é😀a',]": True,
    "m.map(k, k)": ["a", "b", "c"],
    "{'z': 1, 'y': i, 'x': 3}.filter(k, k != 'y')": ["x", "z"],
    "l.map(x, x < 2, x + 1)": [1, 2],
    "l.exists_one(x, x == 3)": True,
    "[0, 1].exists(x, 1 / x == i)": True,
    "[0, 1].all(x, 1 / x == i)": ERROR,
    "l.filter(x, x)": ERROR,
    "s.all(x, true)": ERROR,
    "[1].all(m, m == 1) && [2].all(i, [3].all(i, i == 3) && i == 2)": True,
    "l.all(a, l.all(b, a + b >= 0))": ERROR,
    "get(m, 'b', 5) + get(m, 'z', 5)": 6,
    "get(gone, 'b', 5)": ERROR,
    "sum(l)": 19900,
    "sum([])": 0,
    "sum([f, 0.5])": 1.5,
    "sum([s])": ERROR,
    "sum([9223372036854775807, i])": ERROR,
    "sorted([3, i, 2])": [1, 2, 3],
    "sorted([s, i])": ERROR,
    "nearest('vpcu', ['VCPU', 'DISK_GB'])": "VCPU",
    "nearest(s, ['VCPU'])": "",
    "size(s) + s.size() + size(m)": 9,
    "size(n)": ERROR,
    "type(m) == map && type(t) == bool && type(n) == null_type && type(f) != int": True,
    "type(s + s) == string && type(l + l) == list && type(f * f) == double": True,
    "int(' +12')": 12,
    "int('soon')": ERROR,
    "int('0x10')": ERROR,
    "int('1_0')": ERROR,
    "int('1.0')": ERROR,
    "int('99999999999999999999')": ERROR,
    "int(-1.9)": -1,
    "int(t)": 1,
    "double('1.5') + double(i)": 2.5,
    "bool('True') && !bool('f')": True,
    "bool('yes')": ERROR,
    "string(f) + string(t) + string(0.1 + 0.2) + string(1e21)": "1true0.300000000000000041e+21",
    "[1e5, 1234567.5, 1e-4, 1e-5, 0.0].map(x, string(x * f))": (
        ["100000", "1.2345675e+06", "0.0001", "1e-05", "0"]
    ),
    "duration('-1.5s').getMilliseconds()": -500,
    "timestamp('2031-01-01T00:00:01.25Z' + ' ').getMilliseconds()": 250,
    "double('0x10')": 16.0,
    "uint(f - 1.5)": ERROR,
    "string(n)": ERROR,
    r"'a\n\x41\u00e9\\\'' + r'\d' + '''\"'''": "a\nAé\\'\\d\"",
    "'a\\n'.matches('^a$')": False,
    "s.matches('😀') && matches(s, '^...$')": True,
    "s.matches(s + '(')": ERROR,
    "s.contains('😀') && s.startsWith('é') && s.endsWith('a')": True,
    "l.contains(i)": ERROR,
    "s.indexOf('a') + 'abab'.lastIndexOf('ab', 1) + 'abab'.indexOf('a', 1)": 4,
    "s.charAt(1) + s.charAt(3) + s.substring(2) + s.substring(0, 1) + s.reverse()": "😀aéa😀é",
    "s.substring(2, 1)": ERROR,
    "'Éa'.upperAscii() + 'ÉA'.lowerAscii() + ' a\\u00a0'.trim()": "ÉAÉaa",
    "'a,b,c'.split(',', 2) + 'ab'.split('') + ''.split(',')": ["a", "b,c", "a", "b", ""],
    "['a', 'b'].join('-') + ['c'].join() + 'aaa'.replace('a', 'b', 2)": "a-bcbba",
    "l.join()": ERROR,
    "'%s %s %.2f %d%% %x'.format([m, f, f, i, 'hi'])": "{a: [2], b: 1, c: null} 1 1.00 1% 6869",
    "strings.quote('a\"\\n')": '"a\\"\\n"',
    "timestamp('2031-01-01T00:30:00+01:00')": datetime(2030, 12, 31, 23, 30, tzinfo=UTC),
    "timestamp(86400) - timestamp(0)": timedelta(days=1),
    "string(timestamp(0) + duration('1.5s')) + string(duration('90m'))": (
        "1970-01-01T00:00:01.500Z5400s"
    ),
    "timestamp(0).getHours('Europe/Paris') + timestamp(0).getDayOfWeek('-02:00')": 4,
    "timestamp(0).getMonth() + timestamp(0).getDate() + timestamp(0).getDayOfYear()": 1,
    "duration('1h30m').getMinutes() + int(timestamp(5))": 95,
    "timestamp(s)": ERROR,
    "duration(s)": ERROR,
    " && ".join(["t"] * 400): True,
    r"b'\X41\101' == b'AA' && size(b'\xff') == 1 && br'\n' == b'\\n'": True,
    "'%s %f %s'.format([f * 0.0 / 0.0, -f / 0.0, type(s)])": "NaN -Infinity string",
    "timestamp('9999-12-31T00:00:00Z') - timestamp(i)": ERROR,
    "string(timestamp('2031-01-01T00:00:00.000000001Z') + duration('1ns'))": (
        "2031-01-01T00:00:00.000000002Z"
    ),
    "9223372036854775807 < 9223372036854775808.0 * f": False,
    "sum([0.5].filter(x, x > f)) + 0.5": 0.5,
    "{'a-b': i, 'in': 2}.`a-b` + {'in': 2}.`in`": 3,
    # Optionals
    "m.?b.orValue(5) + m.?z.orValue(5) + m[?'b'].value()": 7,
    "m.?z.y[0].hasValue() || has(m.?z.y)": False,
    "m.?a[?0].orValue(0) + m.?a[1].orValue(9) + l[?-1].orValue(9)": 20,
    "m.?c.hasValue()": True,
    "m.?z.or(m.?b).optMap(x, x + 1).value()": 2,
    "m.?a.optFlatMap(x, x[?3]).hasValue()": False,
    "[?m.?z, ?m.?b, 3]": [1, 3],
    "{?'x': m.?z, ?'y': m.?b}": {"y": 1},
    "optional.ofNonZeroValue(i - 1) == optional.none() && optional.of(i) == m.?b": True,
    "m.?z.value()": ERROR,
    "s.?a.hasValue()": ERROR,
    # An optional never hides a value that is unavailable.
    "gone.?a.orValue(1)": ERROR,
    "gone.?a.?b.hasValue()": ERROR,
    "gone[?(0 - i)].hasValue()": ERROR,
    "m[?gone].hasValue()": ERROR,
    "optional.of(gone).hasValue()": ERROR,
    "(t ? optional.of(gone) : optional.none()).hasValue()": ERROR,
    "m.?b.optMap(x, gone).hasValue()": ERROR,
    # Bindings and macros with two variables
    "cel.bind(x, i + 1, cel.bind(x, x * 3, x + x))": 12,
    "[1].map(x, cel.bind(y, x, [5].map(x, x + y)))": [[6]],
    "cel.bind(x, gone, t)": True,
    "l.all(at, x, at == x) && m.exists(k, v, k == 'b' && v == 1)": True,
    "['a', 'b'].existsOne(at, x, at == 1 && x == 'b')": True,
    "l.filter(x, x > 9).all(at, x, x == at + 10)": True,
    "[5, 6].transformList(at, x, at > 0, x + at)": [7],
    "m.transformMap(k, v, v != null, k + k)": {"a": "aa", "b": "bb"},
    "{'a': 'x'}.transformMapEntry(k, v, {v: k})": {"x": "a"},
    "m.transformMapEntry(k, v, {'same': k})": ERROR,
    # Libraries
    "'a1b22'.find('[0-9]+') + s.find('x')": "1",
    "'a1b22c3'.findAll('[0-9]+', 2) + s.findAll('[^a]')": ["1", "22", "é", "😀"],
    "regex.extract('SCS-2V-4', '-([0-9]+)V').value() + regex.extract(s, 'x').orValue('-')": "2-",
    "regex.extractAll('a=1 b=2', '=(.)')": ["1", "2"],
    "regex.extract(s, '(.)(.)').hasValue()": ERROR,
    r"regex.replace('a=1 b=2', '(.)=(.)', r'\2:\1', 1)": "1:a b=2",
    r"regex.replace(s, 'a', r'\1')": ERROR,
    "['a'].exists(regex, regex.replace('a', 'b') == 'b')": True,
    "cidr('10.0.0.0/8').containsIP('10.1.2.3') && !cidr('10.0.0.0/8').containsIP('::1')": True,
    "cidr('10.1.0.1/16').masked() == cidr('10.1.0.0/16') && ip('::1').family() == 6": True,
    "cidr('10.0.0.0/8').containsCIDR('10.0.0.0/7') || isIP('010.0.0.1') || isCIDR('::1')": False,
    "string(ip('2001:DB8:0::1'))": "2001:db8::1",
    "ip(s).isLoopback()": ERROR,
    "sets.contains(l, [1, 2.0]) && sets.equivalent([1, 1], [i]) && !sets.intersects(l, [])": True,
    "sets.contains(gone, [1])": ERROR,
    "string(base64.decode('aGk')) + base64.encode(bytes(s))": "hiw6nwn5iAYQ==",
    "base64.decode(s)": ERROR,
    "math.least(3, i) + math.greatest(l) + math.greatest(1, 2) + math.least(i)": 203,
    "math.greatest(i, 1.5, 1u)": 1.5,
    "math.least(s, i)": ERROR,
    "[math.ceil(f / 4.0), math.floor(-f / 4.0), math.round(2.5 * f), math.trunc(-1.5 * f)]": (
        [1.0, -1.0, 3.0, -1.0]
    ),
    "math.round(0.49999999999999994 * f) + math.sqrt(i + 3) + math.sign(-f)": 1.0,
    "math.ceil(i)": ERROR,
    "math.abs(-9223372036854775807 - i)": ERROR,
    "math.isNaN(math.sqrt(-f)) && math.isInf(math.ceil(f / 0.0)) && math.isFinite(f)": True,
    "[math.bitShiftLeft(i, 63), math.bitShiftRight(-i, 63), math.bitNot(i)]": [-(2**63), 1, -2],
    "math.bitShiftLeft(i, 9223372036854775807) + math.bitXor(i, 3)": 2,
    "math.bitShiftRight(i, -1)": ERROR,
    "math.bitNot(uint(i)) == 18446744073709551614u": True,
    # Lists
    "[3, i, 2].sort() + l.reverse().slice(0, 2) + l.slice(200, 200)": [1, 2, 3, 199, 198],
    "['b', s, 'B'].sort()": ["B", "b", "é😀a"],
    "[t, false].sort()": [False, True],
    "[bytes(s), b'a'].sort().map(x, string(x))": ["a", "é😀a"],
    "[2u, uint(i)].sort()[0] + [uint(i)].sum() + [[1u]].flatten().max() == 3u": True,
    "[uint(i), 2u, 1u].reverse().slice(1, 3).lastIndexOf(1u) + [b'a'].indexOf(bytes(s))": 0,
    "[dyn(1u), [b'a']].flatten().map(x, type(x)) == [uint, bytes]": True,
    "[i, f].sort()": ERROR,
    "[i, s].sort()": ERROR,
    "[m].sort()": ERROR,
    "[f, 0.0 / 0.0].sort()": ERROR,
    "m.sort()": ERROR,
    "dyn({}).sortBy(k, k)": ERROR,
    "dyn('').slice(0, 0)": ERROR,
    "gone.sort()": ERROR,
    "['bb', 'c', 'aa', 'a'].sortBy(x, size(x) * i)": ["c", "a", "bb", "aa"],
    "[[2, 1], [0]].map(x, x.sortBy(x, -x)).sortBy(x, x.min())": [[0], [2, 1]],
    "cel.bind(x, i, [1, 2].sortBy(y, -y * x))": [2, 1],
    "[i, f, t, 'a', n, [1], [f], m, m, 'a', n].distinct()": [1, True, "a", None, [1], DATA["m"]],
    "[i, [2, [3]], [], s].flatten()": [1, 2, [3], "é😀a"],
    "[i, [2, [3, [4]]]].flatten(2) + [[i]].flatten(0) + [[[5]]].flatten(9)": [1, 2, 3, [4], [1], 5],
    "[[1]].flatten(-1)": ERROR,
    "l.slice(2, i)": ERROR,
    "l.slice(-1, i)": ERROR,
    "l.slice(0, 201)": ERROR,
    "[l.indexOf(f), [1, 2, 1].lastIndexOf(i), l.indexOf(s), l.lastIndexOf(n)]": [1, 2, -1, -1],
    "[m, [2]].indexOf(m.a) + [[1].indexOf(i)].indexOf([1].lastIndexOf(i))": 1,
    "l.sum() + l.max() + l.min() + [].sum()": 20099,
    "[0.5].filter(x, x > f).sum() + [i, 0.5].min()": 0.5,
    "[].min()": ERROR,
    "[s].max()": "é😀a",
    "string([duration('1ns'), duration('-2m'), duration(string(i) + 's')].sum())": (
        "-118.999999999s"
    ),
    "[duration('1s')].slice(i, i).sum()": timedelta(0),
    "[timestamp(i) + duration('1ns'), timestamp(i), timestamp(i)].distinct().sort().map(x, "
    "string(x))": ["1970-01-01T00:00:01Z", "1970-01-01T00:00:01.000000001Z"],
    "[10, 9, -20].sortBy(x, duration(string(x * i) + 's'))": [-20, 9, 10],
    "l.all(x, l.indexOf(x) >= 0)": ERROR,  # over the limit on steps
    "l.all(x, (l + [s, x]).max() > 0 || x >= 0)": ERROR,
    "l.all(x, (l + [x]).sum() > 0)": ERROR,
    "l.map(x, [x, x]).flatten().distinct().sortBy(x, -x).slice(0, 3).reverse().sum()": 594,
}


@pytest.mark.parametrize(("text", "expected"), CASES.items(), ids=[text[:50] for text in CASES])
def test_value(engine, text, expected):
    for folding in (False, True):
        value = evaluate(text, engine, folding=folding)
        assert (value, type(value)) == (expected, type(expected))


def _compound(inner):
    forms = [
        *(
            f"({{}} {name} {{}})"
            for name in ("==", "!=", "<", "+", "-", "*", "/", "in", "&&", "||")
        ),
        *("({} ? {} : {})", "!({})", "size({})", "{}[{}]", "has(({}).a)", "[{}, {}]"),
        *("get({}, {}, {})", "({}).exists(x, x == {})", "({}).map(x, {})", "int({})"),
    ]
    return st.builds(
        lambda form, parts: f"dyn({form.format(*parts)})",
        st.sampled_from(forms),
        st.tuples(inner, inner, inner),
    )


LEAVES = ["m", "m.a", "s", "i", "f", "t", "n", "gone", "dyn('a')", "dyn(0)", "dyn(false)"]


@settings(max_examples=300)
@given(st.recursive(st.sampled_from(LEAVES), _compound, max_leaves=9))
def test_engines_and_folding_agree(text):
    expected = evaluate(text, "native")
    assert evaluate(text, "portable") == expected, text
    assert evaluate(text, "native", folding=True) == expected, text


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("m.?a == 'x'", "orValue"),
        ("size(m.?a) > 0", "orValue"),
        ("m.?a && t", "orValue"),
        ("m.a.orValue(1)", "needs an optional"),
        ("{'a': 1}.?a.orValue('x')", "differ in type"),
        ("s.find('(')", "bad regular expression"),
        ("regex.replace(s, '(', 'x')", "bad regular expression"),
        ("cidr('10.0.0.0').containsIP(s)", "not a CIDR range"),
        ("cidr('::/0').containsIP('10.0.0.256')", "not an IP address"),
        ("math.least('a', 1)", "does not take"),
        ("math.lest(1, 2)", "Did you mean math.least?"),
        ("math.pow(1, 2)", "Use one of: abs, bitAnd,"),
        ("ceil(f)", "Write math.ceil(x, ...)."),
        ("math.ceil(3 / 2)", "before you divide"),
        ("l.srot()", "Did you mean sort?"),
        ("sort(l)", "Write x.sort(...)."),
        ("l.word()", "Use one of: all, charAt,"),
        ("[[1]].sort()", "sortBy"),
        ("['a'].sum()", "sum does not take (list of string)"),
        ("['a'].indexOf(1)", "indexOf does not take"),
        ("[1].sortBy(x, [x])", "cannot sort by"),
        ("['a'].sort()[0] > 1", "does not apply"),
        ("[['a']].flatten().max() == 1", "cannot compare"),
    ],
)
def test_a_misuse_is_explained(text, said):
    (error,) = check(parse(text), text, dict.fromkeys(DATA, Field("dyn", "")), {})[1]
    assert said in f"{error.message} {error.hint}"
    assert len(names := error.hint.split(", ")) == len(set(names))
