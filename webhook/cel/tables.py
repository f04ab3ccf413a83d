"""Tables that hold large constants in Python. An engine would convert them for each request.

An expression names a table by its number, and calls the functions here.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any
from weakref import WeakValueDictionary

from webhook.model import Json

_TABLES: WeakValueDictionary[int, "ConstantTable"] = WeakValueDictionary()


class ConstantTable:
    """An index from keys to items, in which a key may repeat.

    Tables are registered only weakly, so whoever uses a table's number must keep a reference to the
    table.
    """

    def __init__(self, keys: Iterable[Json], items: Json) -> None:
        """`items` is a list with one item for each of `keys`, or a map with those keys.

        Keys that are not strings are left out.
        """
        self.items = items
        found = defaultdict(list)
        for position, key in enumerate(keys):
            if isinstance(key, str):
                found[key].append(position)
        self.positions = {key: tuple(positions) for key, positions in found.items()}
        self.number = id(self)
        _TABLES[self.number] = self


def _matching(number: int, keys: list[Any]) -> list[Json]:
    """The items that have one of the keys, in the table's order."""
    table = _TABLES[number]
    found = {at for key in keys if type(key) is str for at in table.positions.get(key, ())}
    return [table.items[at] for at in sorted(found)]


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "table_has": lambda number, key: key in _TABLES[number].positions,
    "table_get": lambda number, key: _TABLES[number].items[key],
    "table_matching": _matching,
}
