"""CEL text to a syntax tree."""

import math
import re
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from webhook.cel.syntax import MACROS, PAIR_MACROS, ExpressionError, Node
from webhook.cel.types import type_of
from webhook.model.limits import MAX_EXPRESSION_DEPTH

_WORDS = {"true": True, "false": False, "null": None}
_ESCAPE = re.compile(
    r"\\(?:([0-3][0-7]{2})|[xX]([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.?))", re.S
)
_ESCAPED = dict(zip("abfnrtv\\'\"`?", "\a\b\f\n\r\t\v\\'\"`?", strict=True))
_HINTS = (
    (r"=(?!=)", "Compare with ==."),
    (r"(?i)and\b|&", "Write && for and."),
    (r"(?i)or\b|\|", "Write || for or."),
    (r"not\b", "Write !(x in y) or !x."),
    (r"if\b", "Write condition ? a : b."),
    (r"\?|\.\w", "Write map.?key.orValue(default) for a key that may be absent."),
    (r"['\"]", "Check the quotes. In unquoted YAML, ' #' starts a comment."),
    (r"[\u2018\u2019\u201c\u201d]", "Use straight quotes."),
    (r":|`", "Write map['a:b'] for a key that is not a plain name."),
    (r"\$", "${...} is for messages; write the expression alone."),
)


@cache
def _grammar() -> Lark:
    options = {"parser": "lalr", "start": "expr", "propagate_positions": True}
    return Lark.open("grammar.lark", rel_to=__file__, **options)


@lru_cache(maxsize=4096)  # most expressions are unchanged at a reload
def parse(text: str) -> Node:
    """Raises ExpressionError."""
    if not text.strip():
        raise ExpressionError(0, "the expression is empty")
    try:
        return _node(_grammar().parse(text), 0)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            hint = "Look for a missing operand or closing bracket."
            raise ExpressionError(len(text), "the expression ends too early", hint) from None
        offset = error.pos_in_stream or 0
        before, rest = text[:offset].rstrip(), text[offset:]
        found = re.match(r"\w+|\S?", rest)[0]  # type: ignore[index]
        rest = "not" if before.endswith("not") else rest
        hint = next((hint for start, hint in _HINTS if re.match(start, rest)), "")
        raise ExpressionError(offset, f"CEL syntax error at {found!r}", hint) from None


def _node(tree: Any, depth: int) -> Node:
    while tree.data == "group":
        (tree,) = tree.children
    start, end = tree.meta.start_pos, tree.meta.end_pos
    if depth > 2 * MAX_EXPRESSION_DEPTH:
        raise ExpressionError(start, "the expression is nested too deeply")
    trees = [part for part in tree.children if isinstance(part, Tree)]
    token: Any = next((part for part in tree.children if isinstance(part, Token)), None)
    word, at = (token.strip("`"), token.start_pos) if token else ("", start)
    args = tuple(_node(each, depth + 1) for each in trees)

    def make(kind: Any, name: str, at: int = at) -> Node:
        return Node(kind, name, args, start=start, end=end, at=at)

    match tree.data:
        case "literal":
            return _literal(token)
        case "name" if word in _WORDS:
            return _value(_WORDS[word], start, end)
        case "conditional" | "either" | "both":
            return make("operator", {"conditional": "?:", "either": "||", "both": "&&"}[tree.data])
        case "binary" | "prefix":
            return make("operator", word)
        case "index" | "optional_index":
            return make("operator", "[]" if tree.data == "index" else "[?]", args[1].start)
        case "optional_item":
            return make("operator", "?")
        case "method" if word in MACROS or word in PAIR_MACROS:
            return _macro(make("macro", word))
        case "method" if (args[0].kind, args[0].name, word) == ("name", "cel", "bind"):
            return _bind(make("bind", word))
        case "call" if word == "has":
            return _has(make("has", word))
        case "name" | "select" | "optional_select" | "method" | "call" | "list" | "map":
            return make(tree.data, word)
    raise ExpressionError(start, "rules cannot build messages", "Write a map: {'key': value}.")


def _macro(call: Node) -> Node:
    over, *rest = call.args
    name, span = call.name, {"start": call.start, "end": call.end, "at": call.at}
    is_pair = len(rest) in PAIR_MACROS.get(name, ())
    names, body = rest[: 1 + is_pair], tuple(rest[1 + is_pair :])
    if not (is_pair or len(rest) in MACROS.get(name, ())) or any(n.kind != "name" for n in names):
        items = "item" if name in MACROS else "key, value"
        wanted = "a name" if name in MACROS else "two names"
        hint = f"Write list.{name}({items}, expression)."
        raise ExpressionError(call.at, f"{name} takes {wanted} and an expression", hint)
    if is_pair and names[0].name == names[1].name:
        raise ExpressionError(names[1].at, f"the two names of {name} must differ")
    name = "exists_one" if name == "existsOne" else name
    if is_pair:
        return Node(
            "pair_macro", name, (over, *body), (names[0].name, names[1].name), "dyn", **span
        )
    return Node("macro", name, (over, *body), names[0].name, "dyn", **span)


def _bind(call: Node) -> Node:
    if len(call.args) != 4 or call.args[1].kind != "name":
        hint = "Write cel.bind(name, value, expression)."
        raise ExpressionError(call.at, "cel.bind takes a name and two expressions", hint)
    return Node("bind", "", call.args[2:], call.args[1].name, "dyn", call.start, call.end, call.at)


def _has(call: Node) -> Node:
    if len(call.args) != 1 or call.args[0].kind not in ("select", "optional_select"):
        hint = "Write has(map.key), or 'key' in map."
        raise ExpressionError(call.start, "has takes one field selection", hint)
    (field,) = call.args
    return Node("has", field.name, field.args, start=call.start, end=call.end, at=field.at)


def _value(value: Any, start: int, end: int) -> Node:
    kind: Any = "null" if value is None else type_of(value)
    return Node("value", value=value, type=kind, start=start, end=end, at=start)


def _literal(token: Token) -> Node:
    text, start, end = str(token), token.start_pos or 0, token.end_pos or 0
    value = _number(text, start) if token.type == "NUMBER" else _text(text, start)
    if isinstance(value, bytes):  # respelt, since engines differ on the rarer escapes
        source = 'b"' + "".join(f"\\x{byte:02x}" for byte in value) + '"'
        return Node("verbatim", source, (), value, "bytes", start, end, start)
    if token.type == "NUMBER" and text[-1] in "uU":
        return Node("verbatim", f"{value}u", (), value, "uint", start, end, start)
    return _value(value, start, end)


def _number(text: str, start: int) -> int | float:
    is_hex, unsigned = "x" in text.lower(), text[-1] in "uU"
    number: int | float
    if is_hex or text.strip("-uU").isdigit():
        number = int(text[:100].rstrip("uU"), 16 if is_hex else 10)
        fits = 0 <= number < 2**64 if unsigned else -(2**63) <= number < 2**63
    else:
        fits = math.isfinite(number := float(text))
    if not fits:
        raise ExpressionError(start, "the number does not fit in 64 bits")
    return number


def _text(source: str, start: int) -> str | bytes:
    quoted = source.lstrip("bBrR")
    prefix = source[: -len(quoted)].lower()
    quotes = 3 if len(quoted) >= 6 and quoted[:3] in ('"""', "'''") else 1
    text, is_bytes = quoted[quotes:-quotes], "b" in prefix
    if "r" in prefix:
        return text.encode() if is_bytes else text

    def unescape(escape: re.Match[str]) -> str:
        if escape[5] in _ESCAPED:
            return _ESCAPED[escape[5]]
        if escape[5] is None:
            code = int(escape[1], 8) if escape[1] else int(escape[2] or escape[3] or escape[4], 16)
            if is_bytes and (escape[1] or escape[2]):  # one byte, where \u is a character
                return bytes([code]).decode(errors="surrogateescape")
            if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
                return chr(code)
        hint = "For a regular expression, write a raw string: r'...'."
        offset = start + len(prefix) + quotes + escape.start()
        raise ExpressionError(offset, f"{escape[0]} is not a valid escape in a string", hint)

    text = _ESCAPE.sub(unescape, text)
    return text.encode(errors="surrogateescape") if is_bytes else text
