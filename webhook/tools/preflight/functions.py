"""HOT's functions that need nothing but their arguments.

Each takes resolved arguments, and raises ValueError or TypeError if they have the wrong shape.
"""

import hashlib
import itertools
import json
import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from webhook.model import Json
from webhook.tools.preflight.values import MAX_VALUE_SIZE, Unknown, first_unknown, replaced, size

T = TypeVar("T")


def _typed(value: Json, kind: type[T]) -> T:
    """Check an argument's type. Heat reads null as the empty value of that type."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise TypeError
    return value


def _text(value: Json) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, sort_keys=True)
    return "" if value is None else str(value)


def _join(separator: str, parts: list[str]) -> str:
    if len(separator) * (len(parts) - 1) + sum(map(len, parts)) > MAX_VALUE_SIZE:
        raise OverflowError
    return separator.join(parts)


def _str_replace(arguments: Json) -> str:
    params = _typed(arguments["params"], dict)
    # Longer names go first, and what has been put in is not searched again.
    pieces = [(_typed(arguments["template"], str), False)]
    for name in sorted(params, key=lambda name: (-len(name), name)):
        value, before, pieces = _text(params[name]), pieces, []
        for piece, done in before:
            first, *rest = [piece] if done else piece.split(name)
            pieces.append((first, done))
            for part in rest:
                pieces += [(value, True), (part, False)]
    return _join("", [piece for piece, _ in pieces])


def _list_join(arguments: Json) -> str:
    separator, first, *more = _typed(arguments, list)
    return _join(_typed(separator, str), [_text(item) for item in _list_concat([first, *more])])


def _str_split(arguments: Json) -> Json:
    separator, text, *index = _typed(arguments, list)
    if text is None:
        return None
    parts = _typed(text, str).split(separator)
    return parts[int(index[0])] if index else parts


def _list_concat(arguments: Json) -> list[Json]:
    return [item for items in _typed(arguments, list) for item in _typed(items or None, list)]


def _list_concat_unique(arguments: Json) -> list[Json]:
    return list({json.dumps(i, sort_keys=True): i for i in _list_concat(arguments)}.values())


def _map_merge(arguments: Json) -> Json:
    return {k: v for item in _typed(arguments, list) for k, v in _typed(item, dict).items()}


def _map_replace(arguments: Json) -> Json:
    original, changes = (_typed(item, dict) for item in _typed(arguments, list))
    keys, values = (_typed(changes.get(part), dict) for part in ("keys", "values"))
    return {
        _text(keys.get(key, key)): values.get(str(value), value) for key, value in original.items()
    }


def _repeat(arguments: Json) -> list[Json]:
    loops = _typed(arguments["for_each"], dict)
    lists = [list(v) if isinstance(v, dict) else _typed(v, list) for v in loops.values()]
    nested = arguments.get("permutations", True)
    if nested and math.prod(map(len, lists)) > MAX_VALUE_SIZE:
        raise OverflowError
    results, total = [], 0
    for row in itertools.product(*lists) if nested else zip(*lists, strict=True):
        result = arguments["template"]
        for name, item in zip(loops, row, strict=True):
            result = replaced(result, name, item, keys=True)
        if (total := total + size(result)) > MAX_VALUE_SIZE:
            raise OverflowError
        results.append(result)
    return results


def _filter(arguments: Json) -> list[Json]:
    unwanted, items = (_typed(item or None, list) for item in _typed(arguments, list))
    return [item for item in items if item not in unwanted]


def _contains(arguments: Json) -> bool:
    item, items = _typed(arguments, list)
    return item in items


def _equals(arguments: Json) -> bool:
    left, right = _typed(arguments, list)
    return bool(left == right)


def _digest(arguments: Json) -> str:
    algorithm, text = (_typed(item, str) for item in _typed(arguments, list))
    return hashlib.new(algorithm, text.encode("latin-1")).hexdigest()


def _unknown_operand(arguments: Json) -> Unknown | None:
    """The first operand that is itself Unknown.

    An Unknown inside a list or a map does not stop the function, which just copies it to its
    result.
    """
    operands = arguments if isinstance(arguments, list) else [arguments]
    return next((item for item in operands if isinstance(item, Unknown)), None)


def _unknown_loop(arguments: Json) -> Unknown | None:
    return first_unknown(arguments["for_each"] if isinstance(arguments, dict) else arguments)


class Function(NamedTuple):
    since: str  # the first template version that has it; in older ones its name is an ordinary key
    run: Callable[[Json], Json]
    usage: str
    blocker: Callable[[Json], Unknown | None] = first_unknown


_REPLACE = "{template: TEXT, params: MAP}"
FUNCTIONS = {
    "str_replace": Function("2013-05-23", _str_replace, _REPLACE),
    "list_join": Function("2013-05-23", _list_join, "[SEPARATOR, LIST, ...]"),
    "Fn::Join": Function("2013-05-23", _list_join, "[SEPARATOR, LIST]"),
    "digest": Function("2015-04-30", _digest, "[ALGORITHM, TEXT]"),
    "repeat": Function(
        "2015-04-30", _repeat, "{for_each: {NAME: LIST OF TEXT}, template: VALUE}", _unknown_loop
    ),
    "str_split": Function("2015-10-15", _str_split, "[SEPARATOR, TEXT] and an index that exists"),
    "map_merge": Function("2016-04-08", _map_merge, "a list of maps", _unknown_operand),
    "map_replace": Function("2016-10-14", _map_replace, "[MAP, {keys: MAP, values: MAP}]"),
    "filter": Function("2017-02-24", _filter, "[LIST, LIST]"),
    "str_replace_strict": Function("2017-02-24", _str_replace, _REPLACE),
    "str_replace_vstrict": Function("2017-09-01", _str_replace, _REPLACE),
    "list_concat": Function("2017-09-01", _list_concat, "a list of lists", _unknown_operand),
    "list_concat_unique": Function("2017-09-01", _list_concat_unique, "a list of lists"),
    "contains": Function("2017-09-01", _contains, "[VALUE, LIST]"),
}
EQUALS = Function("2016-10-14", _equals, "[VALUE, VALUE]")  # only in conditions
