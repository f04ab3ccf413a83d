"""Run google/cel-spec's conformance cases on both engines: python -m conformance.cel_spec CHECKOUT

It exits 1 if the engines differ, or if a case fails for a reason that docs/language.md omits.
"""

import ast
import math
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lark import Lark, Token

from webhook.cel import Bindings, EvaluationError, ExpressionError, check, lower, open_engine, parse
from webhook.cel.printer import input_name
from webhook.cel.syntax import Node, call
from webhook.model.variables import Field

FILES = (
    *("basic", "comparisons", "conversions", "fields", "fp_math", "integer_math", "lists"),
    *("logic", "macros", "parse", "plumbing", "string", "timestamps", "string_ext"),
    *("bindings_ext", "encoders_ext", "macros2", "math_ext", "network_ext", "optionals"),
)
PROTOBUF = r"TestAllTypes|google\.protobuf|cel\.expr\."
# By reason, a pattern for the expressions that are left out on purpose.
LEFT_OUT = {
    "names of types": r"optional_type|net\.(IP|CIDR)",
    "NUL in a string": r"\\000|\\[xX]00|\\u0000|\\U00000000",
    "a map whose keys mix int with uint or bool": r"\{0: 1, 0u|\{1: .*true:",
}
ERROR, REFUSED = "an error", "refused at load"

_TEXTPROTO = Lark(
    r"""
    start: field*
    field: NAME ":"? (STRING+ | WORD | "{" start "}" | "<" start ">") ","?
    NAME: /\w+|\[[^\]]+\]/
    WORD: /[-+\w.]+/
    STRING: /"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/
    %ignore /\s+|#.*/
    """,
    parser="lalr",
)
Message = dict[str, list[Any]]


def _message(tree: Any) -> Message:
    fields: Message = {}
    for name, *parts in (field.children for field in tree.children):
        if not isinstance(parts[0], Token):
            value: Any = _message(parts[0])
        else:
            value = str(parts[0]) if parts[0].type == "WORD" else b"".join(map(_bytes, parts))
        fields.setdefault(str(name), []).append(value)
    return fields


def _bytes(quoted: str) -> bytes:
    def as_bytes(found: re.Match[str]) -> str:
        text = found[0] if len(found[0]) == 1 else ast.literal_eval(f"'{found[0]}'")
        return "".join(f"\\x{byte:02x}" for byte in text.encode())

    escaped = re.sub(
        r"\\u\w{4}|\\U\w{8}|[^\0-\x7f]|(\\.)",
        lambda found: found[1].replace("\\?", "?") if found[1] else as_bytes(found),
        quoted,
    )
    return bytes(ast.literal_eval("b" + escaped))


def _value(message: Message) -> Any:
    """Raises KeyError for a value that no request or rule can hold."""
    ((kind, (value, *_)),) = message.items()
    readers: dict[str, Any] = {
        "int64_value": lambda text: int(text, 0),
        "uint64_value": lambda text: int(text, 0),
        "double_value": float,
        "bool_value": "true".__eq__,
        "null_value": lambda _: None,
        "string_value": bytes.decode,
        "bytes_value": bytes,
        "list_value": lambda inner: [_value(each) for each in inner.get("values", ())],
        "map_value": lambda inner: {
            _value(entry["key"][0]): _value(entry["value"][0]) for entry in inner.get("entries", ())
        },
    }
    return readers[kind](value)


def _result(text: str, inputs: dict[str, Any], engine_name: str, type_name: str) -> Any:
    engine, names = open_engine(engine_name), dict.fromkeys(inputs, Field("dyn"))
    try:
        node, errors = check(parse(text), text, names, {})
    except ExpressionError:
        return REFUSED
    if errors:
        return REFUSED
    node = lower(node, Bindings({}, parse, engine))
    if type_name:  # a type cannot leave an engine, so it is compared inside
        node = Node("operator", "==", (call("dyn", node), Node("verbatim", type_name)))
    try:
        return engine.compile(node)({input_name(name): value for name, value in inputs.items()})
    except EvaluationError:
        return ERROR


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, float) and isinstance(other, float) and math.isnan(one):
        return math.isnan(other)
    return bool(one == other and isinstance(one, bool) == isinstance(other, bool))


def _judge(case: Message) -> tuple[str, str]:
    """The case's category, and details if it needs a look."""
    text = case["expr"][0].decode()
    if re.search(PROTOBUF, text):
        return "left out: protocol buffers", ""
    stated = case.get("value", [{"bool_value": ["true"]}])[0]
    type_name = stated["type_value"][0].decode() if "type_value" in stated else ""
    try:
        expected = ERROR if "eval_error" in case else True if type_name else _value(stated)
        inputs = {
            each["key"][0].decode(): _value(each["value"][0]["value"][0])
            for each in case.get("bindings", ())
        }
    except KeyError:
        return "left out: protocol buffers", ""
    if "." in type_name or "container" in case or any("." in name for name in inputs):
        return "left out: names of types" if type_name else "left out: names with dots", ""
    native, portable = (_result(text, inputs, name, type_name) for name in ("native", "portable"))
    details = f"{text}\n    wanted {expected!r}, native {native!r}, portable {portable!r}"
    agree = _is_same(native, portable)
    if agree and (_is_same(native, expected) or (native, expected) == (REFUSED, ERROR)):
        return "passed", ""
    for reason, pattern in LEFT_OUT.items():
        if re.search(pattern, text):
            return f"left out: {reason}", ""
    if not agree:
        return "THE ENGINES DIFFER", details
    if native == REFUSED and "disable_check" in case:
        return "left out: not well typed", ""
    return "REFUSED" if native == REFUSED else "WRONG", details


def _cases(checkout: Path) -> Iterator[Message]:
    for name in FILES:
        text = (checkout / f"tests/simple/testdata/{name}.textproto").read_text()
        for section in _message(_TEXTPROTO.parse(text))["section"]:
            yield from section.get("test", ())


def main(checkout: Path) -> int:
    counts: Counter[str] = Counter()
    for case in _cases(checkout):
        category, details = _judge(case)
        counts[category] += 1
        if details:
            print(f"{category}: {details}")
    print(*(f"{count:6} {category}" for category, count in counts.most_common()), sep="\n")
    return int(any(category.isupper() for category in counts))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
