"""CEL text to a syntax tree, by way of cel-python's grammar."""

import math
import re
from functools import cache, lru_cache
from typing import Any

from celpy.celparser import CELParser
from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from webhook.cel.syntax import MACROS, ExpressionError, Node
from webhook.cel.types import type_of
from webhook.model.limits import MAX_EXPRESSION_DEPTH

_OPERATORS = {
    "relation_lt": "<", "relation_le": "<=", "relation_gt": ">", "relation_ge": ">=",
    "relation_eq": "==", "relation_ne": "!=", "relation_in": "in",
    "addition_add": "+", "addition_sub": "-",
    "multiplication_mul": "*", "multiplication_div": "/", "multiplication_mod": "%",
}  # fmt: skip
_PASSING = {
    "expr", "conditionalor", "conditionaland", "relation", "addition", "multiplication",
    "unary", "member", "primary", "paren_expr",
}  # fmt: skip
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
    (r"\?", "Write get(map, key, default) for a key that may be absent."),
    (r"['\"]", "Check the quotes. In unquoted YAML, ' #' starts a comment."),
    (r"[\u2018\u2019\u201c\u201d]", "Use straight quotes."),
    (r":|`", "Write map['a:b'] for a key that is not a plain name."),
    (r"\$", "${...} is for messages; write the expression alone."),
)


class _PlacingParser(CELParser):
    @staticmethod
    def ambiguous_literals(t: Token) -> Token:
        """Replaces cel-python's version, which loses the position of `true` and `false`."""
        return t.update(type="BOOL_LIT") if t.value in ("true", "false") else t


@cache
def _grammar() -> Lark:
    grammar: Lark = _PlacingParser().CEL_PARSER  # type: ignore[assignment]
    return grammar


@lru_cache(maxsize=1024)
def grammar_tree(text: str) -> Any:
    """cel-python's tree, without the nodes that only pass a value on."""
    root: Any = Tree("root", [_grammar().parse(text)])
    stack: list[Any] = [root]
    while stack:
        children = stack.pop().children
        for index, child in enumerate(children):
            if isinstance(child, Tree):
                while child.data in _PASSING and len(child.children) == 1:
                    child = child.children[0]
                children[index] = child
                stack.append(child)
    return root.children[0]


@lru_cache(maxsize=4096)  # most expressions are unchanged at a reload
def parse(text: str) -> Node:
    """Raises ExpressionError."""
    if not text.strip():
        raise ExpressionError(0, "the expression is empty")
    while True:
        try:
            return _Converter(text).node(grammar_tree(text), 0)
        except UnexpectedInput as error:
            if isinstance(error, UnexpectedToken) and error.token.type == "$END":
                hint = "Look for a missing operand or closing bracket."
                raise ExpressionError(len(text), "the expression ends too early", hint) from None
            offset = error.pos_in_stream or 0
            before, rest = text[:offset].rstrip(), text[offset:]
            if before.endswith(",") and rest.startswith(("]", "}")):
                text = before[:-1].ljust(offset) + rest  # CEL allows it; this grammar does not
                continue
            found = re.match(r"\w+|\S?", rest)[0]  # type: ignore[index]
            rest = "not" if before.endswith("not") else rest
            hint = next((hint for start, hint in _HINTS if re.match(start, rest)), "")
            raise ExpressionError(offset, f"CEL syntax error at {found!r}", hint) from None


class _Converter:
    def __init__(self, text: str) -> None:
        self.text = text

    def node(self, tree: Any, depth: int) -> Node:
        start, end, parts = tree.meta.start_pos, tree.meta.end_pos, tree.children
        if depth > 2 * MAX_EXPRESSION_DEPTH:
            raise ExpressionError(start, "the expression is nested too deeply")

        def make(
            kind: Any, name: str, trees: list[Any], at: int = start, value: Any = None
        ) -> Node:
            args = tuple(self.node(child, depth + 1) for child in trees)
            return Node(kind, name, args, value, start=start, end=end, at=at)

        listed: list[Any] = getattr(parts[-1], "children", []) if parts else []
        match tree.data:
            case "literal":
                return _literal(parts[0])
            case "ident" | "dot_ident":
                return make("name", str(parts[0]), [])
            case "expr":
                return make("operator", "?:", parts)
            case "conditionalor" | "conditionaland":
                return make(
                    "operator", "||" if tree.data == "conditionalor" else "&&", _chain(tree)
                )
            case "relation" | "addition" | "multiplication":
                name = _OPERATORS[parts[0].data]
                at = parts[0].meta.end_pos - len(name)
                return make("operator", name, [parts[0].children[0], parts[1]], at)
            case "unary":
                return make("operator", "!" if parts[0].data == "unary_not" else "-", parts[1:])
            case "member_index":
                return make("operator", "[]", parts, parts[1].meta.start_pos)
            case "member_dot":
                return make("select", str(parts[1]), parts[:1], parts[1].start_pos)
            case "member_dot_arg" if parts[1] in MACROS:
                name, at = str(parts[1]), parts[1].start_pos
                if len(listed) not in MACROS[name] or listed[0].data != "ident":
                    hint = f"Write list.{name}(item, expression)."
                    raise ExpressionError(at, f"{name} takes a name and an expression", hint)
                return make("macro", name, [parts[0], *listed[1:]], at, str(listed[0].children[0]))
            case "member_dot_arg":
                return make("method", str(parts[1]), [parts[0], *listed], parts[1].start_pos)
            case "ident_arg" if parts[0] == "has":
                if len(listed) != 1 or listed[0].data != "member_dot":
                    hint = "Write has(map.key), or 'key' in map."
                    raise ExpressionError(start, "has takes one field selection", hint)
                target, key = listed[0].children
                return make("has", str(key), [target], key.start_pos)
            case "ident_arg" | "dot_ident_arg":
                return make("call", str(parts[0]), listed)
            case "list_lit" | "map_lit":
                return make(tree.data.removesuffix("_lit"), "", listed)
        raise ExpressionError(start, "rules cannot build messages", "Write a map: {'key': value}.")


def _chain(tree: Any) -> list[Any]:
    """The operands of a && b && c, so that a long chain is not a deep tree."""
    kind, operands = tree.data, []
    while tree.data == kind:
        tree, last = tree.children
        operands.append(last)
    return [tree, *reversed(operands)]


def _literal(token: Token) -> Node:
    text, start, end = str(token), token.start_pos or 0, token.end_pos or 0
    value: Any
    match token.type:
        case "BYTES_LIT":
            return Node("verbatim", text, type="bytes", start=start, end=end, at=start)
        case "UINT_LIT" | "INT_LIT":
            unsigned = token.type == "UINT_LIT"
            value = int(text[:100].rstrip("uU"), 16 if "x" in text else 10)
            if not (0 <= value < 2**64 if unsigned else -(2**63) <= value < 2**63):
                raise ExpressionError(start, "the number does not fit in 64 bits")
            if unsigned:
                return Node("verbatim", f"{value}u", type="uint", start=start, end=end, at=start)
        case "FLOAT_LIT":
            if not math.isfinite(value := float(text)):
                raise ExpressionError(start, "the number does not fit in 64 bits")
        case "STRING_LIT" | "MLSTRING_LIT":
            value = _string(text, start, 3 if token.type == "MLSTRING_LIT" else 1)
        case _:
            value = {"true": True, "false": False, "null": None}[text]
    kind: Any = "null" if value is None else type_of(value)
    return Node("value", value=value, type=kind, start=start, end=end, at=start)


def _string(text: str, start: int, quotes: int) -> str:
    if text[0] in "rR":
        return text[1 + quotes : -quotes]

    def unescape(escape: re.Match[str]) -> str:
        if escape[5] in _ESCAPED:
            return _ESCAPED[escape[5]]
        if escape[5] is None:
            code = int(escape[1], 8) if escape[1] else int(escape[2] or escape[3] or escape[4], 16)
            if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
                return chr(code)
        hint = "For a regular expression, write a raw string: r'...'."
        offset = start + quotes + escape.start()
        raise ExpressionError(offset, f"{escape[0]} is not a valid escape in a string", hint)

    return _ESCAPE.sub(unescape, text[quotes:-quotes])
