"""Check an expression's types against the declared variables.

The engines' own checkers are not used, so that both engines report the same errors in the same
words, and so that lowering knows a map from a list.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from webhook.cel import list_types, signatures
from webhook.cel.literals import check_literals
from webhook.cel.syntax import MACROS, PAIR_MACROS, TYPE_NAMES, ExpressionError, Node
from webhook.cel.types import (
    NUMBERS,
    CelType,
    OptionalOf,
    comparable,
    item_type,
    join,
    list_of,
    map_of,
    type_name,
)
from webhook.model.diagnostics import did_you_mean, meant_name
from webhook.model.variables import Field, ListOf, MapOf, Struct

_CONVERT = "Convert one side with int(), double() or string(), or change its quotes."
_UNWRAP = "Take an optional's value with orValue(default), or test it with hasValue()."
# Functions whose result depends on their arguments in ways that `signatures` cannot say.
_GENERIC_FUNCTIONS = (
    "optional.of", "optional.ofNonZeroValue", "optional.none", "math.least", "math.greatest",
)  # fmt: skip
_OPTIONAL_METHODS = {
    "hasValue": 1,
    "value": 1,
    "orValue": 2,
    "or": 2,
}  # with the number of arguments of each, counting the optional itself
_FUNCTIONS = (*signatures.FUNCTIONS, *_GENERIC_FUNCTIONS)
_METHODS = (*signatures.METHODS, *list_types.TAKES, *MACROS, *PAIR_MACROS, *_OPTIONAL_METHODS)
_NAMESPACES = {name.partition(".")[0] for name in _FUNCTIONS if "." in name}
_INSTEAD = {
    "len": "Write size(x).",
    "length": "Write size(x).",
    "lower": "Did you mean lowerAscii?",
    "upper": "Did you mean upperAscii?",
    "any": "Did you mean exists?",
    "keys": "Write sorted(map).",
    "str": "Did you mean string?",
    "min": "Write list.min(), or math.least(a, b).",
    "max": "Write list.max(), or math.greatest(a, b).",
    "unique": "Did you mean distinct?",
    "True": "Did you mean true?",
    "False": "Did you mean false?",
}


def check(
    node: Node, text: str, names: Mapping[str, Field], local: Mapping[str, CelType]
) -> tuple[Node, list[ExpressionError]]:
    """The tree with its types filled in, and every error. `local` holds an `each` variable."""
    checker = _Checker(text, names)
    return checker.typed(node, local), checker.errors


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
        if node.kind in ("macro", "pair_macro"):
            return self.macro(node, local)
        if node.kind == "bind":
            value = self.typed(node.args[0], local)
            body = self.typed(node.args[1], {**local, node.value: value.type})
            return replace(node, args=(value, body), type=body.type)
        if node.kind == "method" and (owner := node.args[0]).kind == "name":
            name = f"{owner.name}.{node.name}"
            if owner.name in _NAMESPACES and (owner.name not in local or name == "strings.quote"):
                node = replace(node, kind="call", name=name, args=node.args[1:])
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
        elif not meant_name(node.name, known):
            hint = f"If it is text, write '{node.name}'. {hint}"
        self.report(node.at, f"unknown variable {node.name}", _INSTEAD.get(node.name, hint))
        return node

    def macro(self, node: Node, local: Mapping[str, CelType]) -> Node:
        over = self.typed(node.args[0], local)
        if node.name in ("optMap", "optFlatMap"):
            item = self.held(over, node.name, node.at)
        else:
            item = item_type(over.type) or self.report(
                node.at, f"{node.name} needs a list or a map, not {self.described(over)}"
            )
        if node.kind == "macro":
            inner = {node.value: item}
        elif isinstance(over.type, ListOf):
            inner = dict(zip(node.value, ("int", item), strict=True))
        else:
            value = over.type.value if isinstance(over.type, MapOf) else "dyn"
            inner = dict(zip(node.value, (item, value), strict=True))
        body = [self.typed(arg, {**local, **inner}) for arg in node.args[1:]]
        gives_value = node.name in ("map", "sortBy") or node.name.startswith(("transform", "opt"))
        self.conditions(body[:-1] if gives_value else body)
        return replace(node, args=(over, *body), type=self.of_macro(node, over, item, body[-1]))

    def of_macro(self, node: Node, over: Node, item: CelType, last: Node) -> CelType:
        match node.name:
            case "filter":
                return list_of(item)
            case "sortBy" if isinstance(over.type, MapOf):
                message = f"sortBy needs a list, not {self.described(over)}"
                return self.report(node.at, message, "Write sorted(map) for a list of its keys.")
            case "sortBy" if last.type not in list_types.ORDERED:
                hint = _hint(last) or "Sort by a number, a string, a boolean or a time."
                return self.report(last.start, f"cannot sort by {self.described(last)}", hint)
            case "sortBy":
                return list_of(item)
            case "map" | "transformList":
                return list_of(last.type)
            case "transformMap":
                return map_of(last.type) if isinstance(over.type, MapOf) else "dyn"
            case "transformMapEntry" if isinstance(last.type, MapOf) or last.type == "dyn":
                return last.type
            case "transformMapEntry":
                return self.report(last.start, f"{self.described(last)} is not a map")
            case "optMap":
                return OptionalOf(last.type)
            case "optFlatMap":
                return OptionalOf(self.held(last, node.name, last.start))
        return "bool"

    def held(self, node: Node, user: str, at: int) -> CelType:
        """The type of an optional's value."""
        if isinstance(node.type, OptionalOf):
            return node.type.item
        if self.errors and node.type == "dyn":
            return "dyn"
        hint = "Write map.?key or map[?key] to get one."
        return self.report(at, f"{user} needs an optional, not {self.described(node)}", hint)

    def conditions(self, nodes: list[Node]) -> None:
        for node in nodes:
            if node.type not in ("bool", "dyn"):
                self.report(node.start, f"{self.described(node)} is not true or false", _hint(node))

    def result(self, node: Node) -> CelType:
        kinds = [arg.type for arg in node.args]
        match node.kind:
            case "select" | "optional_select":
                return self.through_optional(node, self.field)
            case "has":
                self.through_optional(node, self.field)
                return "bool"
            case "list":
                return list_of(join(self.item(arg, arg) for arg in node.args))
            case "map":
                keys = [key.args[0] if key.is_optional_item else key for key in node.args[::2]]
                values = list(map(self.item, node.args[::2], node.args[1::2]))
                text_keys = all(key.type == "string" for key in keys)
                return map_of(join(values)) if text_keys else "dyn"
            case "operator":
                return self.operator(node, kinds)
        return self.call(node, kinds)

    def item(self, marker: Node, value: Node) -> CelType:
        """The type of a list's item or a map's value. For `?x`, it is the type that `x` holds."""
        if not marker.is_optional_item:
            return value.type
        return self.held(value.args[0] if value is marker else value, "?", marker.at)

    def through_optional(self, node: Node, look_up: Callable[[Node], CelType]) -> CelType:
        """The type of a selection or an index. Once a chain is optional, it stays so."""
        target, *key = node.args
        if isinstance(target.type, OptionalOf):
            inner = replace(node, args=(replace(target, type=target.type.item), *key))
            return OptionalOf(look_up(inner))
        is_optional = node.kind == "optional_select" or node.name == "[?]"
        return OptionalOf(look_up(node)) if is_optional else look_up(node)

    def field(self, node: Node) -> CelType:
        (target,) = node.args
        if isinstance(target.type, Struct):
            if node.name in target.type.fields:
                return target.type.fields[node.name].type
            hint = did_you_mean(node.name, target.type.fields)
            if target.kind == "name" and target.name in ("params", "variables", "shared"):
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
        convert = _hint(*node.args) or _CONVERT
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
                    self.report(last.start, f"the two results differ in type: {sides}", convert)
                return join(kinds[1:])
            case "==" | "!=":
                if not comparable(*kinds):
                    hint = "Declared fields are never null." if "null" in kinds else convert
                    sides = f"{self.described(first)} with {self.described(last)}"
                    self.report(node.at, f"cannot compare {sides}", hint)
                return "bool"
            case "in":
                item = "dyn" if last.kind == "map" and not last.args else item_type(last.type)
                if item is None or not comparable(first.type, item):
                    hint = "Write text.contains(part)." if last.type == "string" else convert
                    sides = f"{self.described(first)} in {self.described(last)}"
                    self.report(node.at, f"cannot look for {sides}", hint)
                return "bool"
            case "[]" | "[?]":
                return self.through_optional(node, self.index)
            case "?":
                return first.type
            case "+" if all(isinstance(kind, ListOf) for kind in kinds):
                return join(kinds)
        sides = " and ".join(map(self.described, node.args))
        return signatures.result_type(signatures.OPERATORS[node.name], kinds) or self.report(
            node.at,
            f"{node.name} does not apply to {sides}",
            convert if kinds[1:] else _hint(first),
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
        if is_method and node.name in _OPTIONAL_METHODS:
            return self.optional_method(node)
        if not is_method and node.name in _GENERIC_FUNCTIONS:
            return self.generic(node, kinds)
        if is_method and node.name in list_types.TAKES and (kind := self.list_method(node, kinds)):
            return kind
        if node.name not in table:
            hint = _INSTEAD.get(node.name) or _function_hint(node.name, is_method=is_method)
            return self.report(node.at, f"unknown function {node.name}", hint)
        result = signatures.result_type(table[node.name], kinds)
        if result is None:
            given = ", ".join(map(type_name, kinds))
            forms = (", ".join(map(type_name, wanted)) for wanted, _ in table[node.name])
            hint = f"It takes ({') or ('.join(forms)})."
            if node.name == "contains" and item_type(kinds[0]):
                hint = "Write item in list."
            elif node.name.startswith("math.") and kinds == ["int"]:
                hint += " Convert an int with double(), and do so before you divide."
            return self.report(
                node.at, f"{node.name} does not take ({given})", _hint(*node.args) or hint
            )
        if node.name == "get" and isinstance(kinds[0], MapOf):
            return join([kinds[0].value, kinds[2]])
        return result

    def list_method(self, node: Node, kinds: list[CelType]) -> CelType | None:
        """None if it may be the string method of the same name, and cannot be the list's."""
        result = list_types.result_type(node.name, kinds)
        if node.name in signatures.METHODS and not isinstance(kinds[0], ListOf):
            return "dyn" if isinstance(result, ListOf) else result
        if result is None:
            given = ", ".join(map(type_name, kinds))
            hint = _hint(*node.args) or f"It takes {list_types.TAKES[node.name]}."
            return self.report(node.at, f"{node.name} does not take ({given})", hint)
        return result

    def optional_method(self, node: Node) -> CelType:
        name, (target, *rest) = node.name, node.args
        held = self.held(target, name, node.at)
        if len(node.args) != _OPTIONAL_METHODS[name]:
            return self.report(node.at, f"{name} takes {'no' if rest else 'one'} argument")
        if not rest:
            return "bool" if name == "hasValue" else held
        other = self.held(rest[0], name, rest[0].start) if name == "or" else rest[0].type
        if not comparable(held, other) and other != "null":
            sides = f"{self.described(target)} and {self.described(rest[0])}"
            self.report(rest[0].start, f"the two results differ in type: {sides}", _CONVERT)
        # An empty list or map, as a default, says nothing of the type of what it might hold.
        is_empty = rest[0].kind in ("list", "map") and not rest[0].args and held != "dyn"
        kind = held if is_empty else join([held, other])
        return OptionalOf(kind) if name == "or" else kind

    def generic(self, node: Node, kinds: list[CelType]) -> CelType:
        if node.name.startswith("optional."):
            if len(kinds) == (node.name != "optional.none"):
                return OptionalOf(join(kinds))
        else:
            numbers = [kinds[0].item] if len(kinds) == 1 and isinstance(kinds[0], ListOf) else kinds
            if numbers and all(kind in (*NUMBERS, "dyn") for kind in numbers):
                return join(numbers)
        given = ", ".join(map(type_name, kinds))
        return self.report(node.at, f"{node.name} does not take ({given})", _hint(*node.args))


def _function_hint(name: str, *, is_method: bool) -> str:
    if name in (_FUNCTIONS if is_method else _METHODS):
        return f"Write {name}(x, ...)." if is_method else f"Write x.{name}(...)."
    if qualified := [each for each in _FUNCTIONS if each.partition(".")[2] == name]:
        return f"Write {qualified[0]}(x, ...)."
    namespace, dot, bare = name.rpartition(".")
    if dot:  # a namespace in common does not make two names alike
        members = [
            each.partition(".")[2] for each in _FUNCTIONS if each.startswith(namespace + dot)
        ]
        return did_you_mean(bare, members).replace("Did you mean ", f"Did you mean {namespace}.")
    return did_you_mean(name, _METHODS if is_method else ("has", *_FUNCTIONS))


def _hint(*nodes: Node) -> str:
    return _UNWRAP if any(isinstance(node.type, OptionalOf) for node in nodes) else ""
