"""Helpers that convert what the `openstack` client and openstacksdk print to what the APIs show.

An entry written by hand may leave a field out to mean that it is empty. A listing leaves a field
out although the cloud has a value for it, so each conversion also names the fields of the fact
that are unknown.
"""

import re
from collections.abc import Callable, Mapping
from typing import TypeAlias

from webhook.model import Json

Converted: TypeAlias = tuple[Json, tuple[str, ...]]  # the API's form, and the unknown fields
Sources: TypeAlias = Mapping[str, set[str]]  # a fact's fields, and the API's keys that each needs
_COMMON_COLUMNS = {"ID": "id", "Name": "name", "Project ID": "project_id"}
# Old clients print a map as `a='1', b='2'`, even in JSON.
_PAIR = re.compile(r"(.+?)='(.*?)'(?:, (?=[^']+=')|\Z)", re.DOTALL)


def as_it_is(item: Json) -> Converted:
    return item, ()


def listed(sources: Sources, data: Json) -> Converted:
    """`data` is from a listing, so every field that it does not give is unknown."""
    return data, tuple(field for field, keys in sources.items() if not keys <= data.keys())


def cells(row: Json, columns: Mapping[str, str]) -> Json:
    """A row under the API's keys. `columns` gives the key of each column that is read."""
    return {key: row[name] for name, key in {**_COMMON_COLUMNS, **columns}.items() if name in row}


def rows_of(sources: Sources, columns: Mapping[str, str]) -> Callable[[Json], Converted]:
    """The conversion of rows whose cells need no change."""
    return lambda row: listed(sources, cells(row, columns))


def same_keys(*fields: str) -> dict[str, set[str]]:
    """The sources of fields that the API calls by the same name."""
    return {field: {field} for field in fields}


def split_list(data: Json, key: str) -> None:
    """Replace a list that an old client printed as `a, b`."""
    if isinstance(text := data.get(key), str):
        data[key] = [each.strip() for each in re.split(r"[,\n]", text) if each.strip()]


def is_brief(item: Json) -> bool:
    """Whether it is from a listing without /detail."""
    return "links" in item and item.keys() <= {"id", "name", "links"}


def picked(item: Json, *keys: str) -> Json:
    return {key: item[key] for key in keys if key in item}


def renamed(item: Json, names: Mapping[str, str]) -> Json:
    """A copy with these keys renamed. Where both names are there, the API's wins."""
    data = dict(item)
    for name, api_name in names.items():
        if name in data:
            data.setdefault(api_name, data.pop(name))
    return data


def parse_map(data: Json, key: str) -> None:
    """Replace a map that an old client printed as text. Other text stays as it is."""
    if isinstance(text := data.get(key), str):
        pairs = _PAIR.findall(text)
        if ", ".join(f"{name}='{value}'" for name, value in pairs) == text:
            data[key] = dict(pairs)
