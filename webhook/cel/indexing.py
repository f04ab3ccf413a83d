"""Rewrite searches of large constants into lookups, just before an engine compiles them.

Other users of a lowered tree, such as `diff`, never see the result.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary, WeakValueDictionary

from webhook.cel.engine import Engine
from webhook.cel.folding import builds_list, folded, is_large, may_hold_uint
from webhook.cel.lowering import choose, in_order
from webhook.cel.standard import chunks
from webhook.cel.syntax import Node, all_of, call, constant, fingerprint, is_type, operator
from webhook.cel.tables import ConstantTable

# Expressions that use the same constant share its tables. `_KEPT` keeps a table alive for as long
# as some node that holds the constant is.
_SHARED: WeakValueDictionary[tuple[int, str], ConstantTable] = WeakValueDictionary()
_KEPT: WeakKeyDictionary[Node, set[ConstantTable]] = WeakKeyDictionary()
_ITSELF = ""


def indexed(node: Node, engine: Engine, *, narrow: bool = True) -> Node:
    """The expression, with each search of a large constant replaced by a table lookup.

    The caller must keep `node` for as long as it uses the result, since `node` keeps the tables
    alive.

    With `narrow`, a macro visits only the items that can match. The result then has the same value
    as `node`, except that it may rarely give an error which && or || would have ignored. After an
    error, evaluate the form without `narrow`.
    """
    if not node.args or not any(map(is_large, node.walk())):
        return node
    original, args = node, tuple(indexed(arg, engine, narrow=narrow) for arg in node.args)
    node = replace(node, args=args)
    match node.kind, node.name:
        case "operator", "in" if is_large(args[1]):
            return _if_string(args[0], call("table_has", _by_own_keys(args[1]), args[0]), node)
        case "operator", "[]" if is_large(args[0]) and isinstance(args[0].value, dict):
            return _if_string(args[1], call("table_get", _by_own_keys(args[0]), args[1]), node)
        case "macro", _ if is_large(args[0]):
            if narrow and (candidates := _candidates(original, engine)):
                return replace(node, args=(indexed(candidates, engine), *args[1:]))
            return _in_chunks(node)
    return node


def is_narrowed(node: Node) -> bool:
    return any(part.name == "table_matching" for part in node.walk())


def _if_string(key: Node, lookup: Node, search: Node) -> Node:
    """Use the table if the key is a string, and the original search if it is not."""
    is_sure = key.kind == "input" and key.type == "string"
    return lookup if is_sure else operator("?:", is_type(key, "string"), lookup, search)


def _table(source: Node, keyed_by: str, make: Callable[[], ConstantTable | None]) -> Node | None:
    key = id(source.value), keyed_by
    if not (table := _SHARED.get(key) or make()):
        return None
    _SHARED[key] = table
    _KEPT.setdefault(source, set()).add(table)
    return constant(table.number)


def _by_own_keys(source: Node) -> Node:
    def make() -> ConstantTable:
        return ConstantTable(source.value, source.value)

    number = _table(source, _ITSELF, make)
    assert number
    return number


def _candidates(macro: Node, engine: Engine) -> Node | None:
    """The only items that can bear on a macro's result, if its test compares a key of each.

    In `list.exists(x, x.id == wanted && more)`, those are the items whose id is `wanted`.
    """
    source, test = macro.args[:2]
    if macro.name == "map" and len(macro.args) == 2:
        return None  # it has no test
    terms = list(_terms(test, negated=macro.name == "all"))
    guard = all_of([term for term in terms if macro.value not in term.free_locals()])
    for term in terms:
        for key, wanted in _comparisons(term):
            is_of_item = key.free_locals() == {macro.value}
            if not is_of_item or macro.value in wanted.free_locals():
                continue

            def make(key: Node = key) -> ConstantTable | None:
                keys = folded(Node("macro", "map", (source, key), macro.value), engine).value
                are_strings = isinstance(keys, list) and all(type(each) is str for each in keys)
                return ConstantTable(keys, source.value) if are_strings else None

            if number := _table(source, fingerprint(key), make):
                return choose(guard, call("table_matching", number, wanted), constant([]))
    return None


def _terms(test: Node, *, negated: bool) -> Iterator[Node]:
    """The terms that must all hold for the test to be true or, if `negated`, to be false."""
    name = test.name if test.kind == "operator" else ""
    if name == "!":
        yield from _terms(test.args[0], negated=not negated)
    elif name == ("||" if negated else "&&"):
        for arg in test.args:
            yield from _terms(arg, negated=negated)
    elif not negated:
        yield test
    elif name == "!=":
        yield replace(test, name="==")
    else:
        yield operator("!", test)


def _comparisons(term: Node) -> Iterator[tuple[Node, Node]]:
    """Each side that could be the key, with the list of values that would match it."""
    if (term.kind, term.name) == ("operator", "=="):
        for key, other in (term.args, term.args[::-1]):
            yield key, Node("list", args=(other,))
    elif (term.kind, term.name) == ("operator", "in") and not is_large(term.args[1]):
        yield term.args[0], in_order(term.args[1])


def _in_chunks(macro: Node) -> Node:
    """Split a `map` or `filter` over a long constant into chunks, to keep its cost linear."""
    parts = chunks(macro.args[0].value)
    if not builds_list(macro) or len(parts) == 1 or may_hold_uint(macro):
        return macro
    of_chunk = replace(macro, args=(Node("local", "0"), *macro.args[1:]))
    return call("flattened", Node("macro", "map", (Node("value", value=parts), of_chunk), "0"))
