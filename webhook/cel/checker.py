"""Types an expression against declared variables.

The engines' own checkers are not used, so that both engines report the same errors in the same
words, and so that lowering knows a map from a list.
"""

from collections.abc import Mapping
from dataclasses import replace

from webhook.cel import signatures
from webhook.cel.literals import check_literals
from webhook.cel.syntax import MACROS, TYPE_NAMES, ExpressionError, Node
from webhook.cel.types import CelType, comparable, join, list_of, map_of, type_name
from webhook.model import did_you_mean, nearest
from webhook.model.variables import Field, ListOf, MapOf, Struct

_CONVERT = "Convert one side with int(), double() or string(), or change its quotes."
_INSTEAD = {
    "len": "Write size(x).",
    "length": "Write size(x).",
    "lower": "Did you mean lowerAscii?",
    "upper": "Did you mean upperAscii?",
    "any": "Did you mean exists?",
    "keys": "Write sorted(map).",
    "str": "Did you mean string?",
    "True": "Did you mean true?",
    "False": "Did you mean false?",
}


def check(
    node: Node, text: str, names: Mapping[str, Field], local: Mapping[str, CelType]
) -> tuple[Node, list[ExpressionError]]:
    """The tree with its types filled in, and every error. `local` holds an `each` variable."""
    checker = _Checker(text, names)
    return checker.typed(node, local), checker.errors


def item_type(kind: CelType) -> CelType | None:
    """What iterating gives: a list's items or a map's keys. None if it cannot be iterated."""
    if isinstance(kind, ListOf):
        return kind.item
    return "string" if isinstance(kind, MapOf) else "dyn" if kind == "dyn" else None


class _Checker:
    def __init__(self, text: str, names: Mapping[str, Field]) -> None:
        self.text, self.names = text, names
        self.errors: list[ExpressionError] = []

    def report(self, offset: int, message: str, hint: str = "") -> CelType:
        """Record an error, and return `dyn` so that it causes no further errors."""
        self.errors.append(ExpressionError(offset, message, hint))
        return "dyn"

    def source(self, node: Node) -> str:
        text = " ".join(self.text[node.start : node.end].split())
        return text if len(text) <= 60 else text[:57] + "..."

    def described(self, node: Node) -> str:
        return f"{self.source(node)} ({type_name(node.type)})"

    def typed(self, node: Node, local: Mapping[str, CelType]) -> Node:
        if node.kind in ("value", "verbatim"):
            return node
        if node.kind == "name":
            return self.name(node, local)
        if node.kind == "macro":
            return self.macro(node, local)
        if node.kind == "method" and (node.args[0].name, node.name) == ("strings", "quote"):
            node = replace(node, kind="call", name="strings.quote", args=node.args[1:])
        node = replace(node, args=tuple(self.typed(arg, local) for arg in node.args))
        self.errors.extend(check_literals(node, self.names))
        return replace(node, type=self.result(node))

    def name(self, node: Node, local: Mapping[str, CelType]) -> Node:
        if node.name in local:
            return replace(node, kind="local", type=local[node.name])
        if node.name in self.names:
            return replace(node, type=self.names[node.name].type)
        if node.name in TYPE_NAMES:
            return replace(node, kind="verbatim", type="type")
        owners = [
            f"Did you mean {name}.{node.name}?"
            for name, field in self.names.items()
            if isinstance(field.type, Struct) and node.name in field.type.fields
        ]
        known = [*local, *self.names]
        hint = did_you_mean(node.name, known)
        if owners:
            hint = owners[-1]
        elif not nearest(node.name, known):
            hint = f"If it is text, write '{node.name}'. {hint}"
        self.report(node.at, f"unknown variable {node.name}", _INSTEAD.get(node.name, hint))
        return node

    def macro(self, node: Node, local: Mapping[str, CelType]) -> Node:
        over = self.typed(node.args[0], local)
        item = item_type(over.type) or self.report(
            node.at, f"{node.name} needs a list or a map, not {self.described(over)}"
        )
        body = [self.typed(arg, {**local, node.value: item}) for arg in node.args[1:]]
        self.conditions(body[:-1] if node.name == "map" else body)
        kind: CelType = "bool"
        if node.name in ("map", "filter"):
            kind = list_of(body[-1].type if node.name == "map" else item)
        return replace(node, args=(over, *body), type=kind)

    def conditions(self, nodes: list[Node]) -> None:
        for node in nodes:
            if node.type not in ("bool", "dyn"):
                self.report(node.start, f"{self.described(node)} is not true or false")

    def result(self, node: Node) -> CelType:
        kinds = [arg.type for arg in node.args]
        match node.kind:
            case "select":
                return self.field(node)
            case "has":
                self.field(node)
                return "bool"
            case "list":
                return list_of(join(kinds))
            case "map":
                text_keys = all(kind == "string" for kind in kinds[::2])
                return map_of(join(kinds[1::2])) if text_keys else "dyn"
            case "operator":
                return self.operator(node, kinds)
        return self.call(node, kinds)

    def field(self, node: Node) -> CelType:
        (target,) = node.args
        if isinstance(target.type, Struct):
            if node.name in target.type.fields:
                return target.type.fields[node.name].type
            hint = did_you_mean(node.name, target.type.fields)
            if target.kind == "name" and target.name in ("params", "variables"):
                message = f"{target.name}.{node.name} is not declared"
                return self.report(node.at, message, hint or f"Declare it under {target.name}.")
            return self.report(node.at, f"{self.source(target)} has no field {node.name}", hint)
        if isinstance(target.type, MapOf):
            return target.type.value
        if target.type == "dyn":
            return "dyn"
        hint = "Write size(x)." if node.name in ("size", "length") else ""
        return self.report(node.at, f"{self.described(target)} has no field {node.name}", hint)

    def operator(self, node: Node, kinds: list[CelType]) -> CelType:
        first, last = node.args[0], node.args[-1]
        if node.name in ("==", "!=", "<", "<=", ">", ">="):
            self.against_get(node, first, last)
            self.against_get(node, last, first)
        match node.name:
            case "&&" | "||":
                self.conditions(list(node.args))
                return "bool"
            case "?:":
                self.conditions([first])
                if not comparable(*kinds[1:]) and "null" not in kinds:
                    sides = " and ".join(map(self.described, node.args[1:]))
                    self.report(last.start, f"the two results differ in type: {sides}", _CONVERT)
                return join(kinds[1:])
            case "==" | "!=":
                if not comparable(*kinds):
                    hint = "Declared fields are never null." if "null" in kinds else _CONVERT
                    sides = f"{self.described(first)} with {self.described(last)}"
                    self.report(node.at, f"cannot compare {sides}", hint)
                return "bool"
            case "in":
                item = item_type(last.type)
                if item is None or not comparable(first.type, item):
                    hint = "Write text.contains(part)." if last.type == "string" else _CONVERT
                    sides = f"{self.described(first)} in {self.described(last)}"
                    self.report(node.at, f"cannot look for {sides}", hint)
                return "bool"
            case "[]":
                return self.index(node)
            case "+" if all(isinstance(kind, ListOf) for kind in kinds):
                return join(kinds)
        sides = " and ".join(map(self.described, node.args))
        return signatures.result_type(signatures.OPERATORS[node.name], kinds) or self.report(
            node.at, f"{node.name} does not apply to {sides}", _CONVERT if kinds[1:] else ""
        )

    def against_get(self, node: Node, found: Node, other: Node) -> None:
        """Check a comparison with `get(map, key, default)` against the type of the map's values."""
        if (found.kind, found.name, found.type, len(found.args)) != ("call", "get", "dyn", 3):
            return
        held, default = found.args[0].type, found.args[2]
        if not isinstance(held, MapOf) or comparable(held.value, other.type):
            return
        is_default = (
            default.kind != "value" or other.kind != "value" or default.value == other.value
        )
        # Comparing with the default itself is allowed: it tests whether the key is absent.
        if node.name not in ("==", "!=") or not is_default:
            values = f"a value of {self.described(found.args[0])}"
            self.report(node.at, f"cannot compare {values} with {self.described(other)}", _CONVERT)

    def index(self, node: Node) -> CelType:
        target, key = node.args
        if isinstance(target.type, ListOf) and key.type in ("int", "uint", "dyn"):
            return target.type.item
        if isinstance(target.type, MapOf) and key.type in ("string", "dyn"):
            return target.type.value
        if target.type == "dyn":
            return "dyn"
        hint = "Name the field after a dot." if isinstance(target.type, Struct) else ""
        message = f"cannot index {self.described(target)} by {self.described(key)}"
        return self.report(node.at, message, hint)

    def call(self, node: Node, kinds: list[CelType]) -> CelType:
        is_method = node.kind == "method"
        table = signatures.METHODS if is_method else signatures.FUNCTIONS
        if node.name not in table:
            if node.name in (signatures.FUNCTIONS if is_method else signatures.METHODS):
                hint = f"Write {node.name}(x, ...)." if is_method else f"Write x.{node.name}(...)."
            else:
                hint = did_you_mean(node.name, [*table, *(MACROS if is_method else ["has"])])
            return self.report(
                node.at, f"unknown function {node.name}", _INSTEAD.get(node.name, hint)
            )
        result = signatures.result_type(table[node.name], kinds)
        if result is None:
            given = ", ".join(map(type_name, kinds))
            forms = (", ".join(map(type_name, wanted)) for wanted, _ in table[node.name])
            hint = f"It takes ({') or ('.join(forms)})."
            if node.name == "contains" and item_type(kinds[0]):
                hint = "Write item in list."
            return self.report(node.at, f"{node.name} does not take ({given})", hint)
        if node.name == "get" and isinstance(kinds[0], MapOf):
            return join([kinds[0].value, kinds[2]])
        return result
