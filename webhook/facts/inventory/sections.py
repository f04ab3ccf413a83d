"""The keys of an inventory, and how to tell which an object belongs under."""

from typing import Any

from webhook.calls.declarations import declared
from webhook.model import Json
from webhook.resources.base.stored import Section, Table

_DECLARED = sorted(declared(Section), key=lambda section: (section.order, section.key))
_TABLES: list[Table[Any, Any]] = [each for each in _DECLARED if isinstance(each, Table)]
_CLAIMING = [table for table in _TABLES if table.claims]

SECTIONS = {each.key: each for each in _DECLARED if not (isinstance(each, Table) and each.claims)}
LISTS = {table.key: table for table in _TABLES if not table.claims}
TABLE_OF_KIND = {table.kind: table for table in (*_CLAIMING, *LISTS.values())}
OTHER_NAMES = {name: each.key for each in _DECLARED for name in each.other_names}
WRAPPERS = {each.wrapper: each.key for each in _DECLARED if each.wrapper}
ID_KEYS = frozenset(key for each in _DECLARED for key in each.id_keys)

_SIGNATURES = [
    (set(signature.split(",")), each.key)
    for each in sorted(_DECLARED, key=lambda section: -section.precedence)
    for signature in each.signatures
]


def table_for(name: str, item: Json) -> Table[Any, Any]:
    """The table that takes this item of a list."""
    for table in _CLAIMING:
        if table.key == name and table.claims and table.claims(item):
            return table
    return LISTS[name]


def list_for(item: Json) -> str | None:
    """The key of an inventory that this entry belongs under, if its own keys tell."""
    if not isinstance(item, dict):
        return None
    keys = item.keys()
    if len(keys) == 1:
        return WRAPPERS.get(next(iter(keys)))
    for signature, name in _SIGNATURES:
        if signature <= keys:
            return name
    return next((each.key for each in _DECLARED if each.resembles(item)), None)
