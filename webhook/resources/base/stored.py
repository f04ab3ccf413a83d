"""How an inventory holds a kind of resource, and answers a kind of lookup."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from webhook.bodies.redaction import Redaction
from webhook.model import Caller, Fact, Gap, Json
from webhook.model.resources import FactT, Kind, Lookup, ResourceT
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry, Grouping
from webhook.resources.base.fields import InvalidResource
from webhook.resources.base.forms import Converted, as_it_is
from webhook.resources.base.index import Index, no_list

_Details = TypeVar("_Details")
_Value = TypeVar("_Value")

_OWNER_KEYS = (
    "os-vol-tenant-attr:tenant_id",
    "os-extended-snapshot-attributes:project_id",
    "tenant_id",
    "project_id",
)


class Stored(NamedTuple):
    kind: Kind
    answer: Callable[[Index, str, Caller], Fact | Gap | None]  # None if there is no such thing


def stored(
    kind: Lookup[FactT],
) -> Callable[[Callable[[Index, str, Caller], FactT | Gap | None]], Stored]:
    """Declare the function that answers a lookup from an inventory, given its key and caller."""
    return lambda answer: Stored(kind, answer)


class Loading:
    """What the reader of an entry has at hand while one file loads."""

    def __init__(self, redaction: Redaction, sides: dict[str, dict[str, Any]]) -> None:
        self.redaction = redaction
        self.sides = sides  # the file's sections that are not tables
        self.shared: dict[str, Any] = {}  # parts that many entries have in common
        # Of the present entry:
        self.item: Json = None  # as it was written
        self.unreadable: list[InvalidResource] = []  # fields that are left out, with a warning
        self.mistakes: list[tuple[str, str, str]] = []  # errors: a key, a message and a hint

    def note_unreadable(self, data: Json, fact: Fact, table: fields.FieldTable) -> None:
        if any(key in data and field not in fact for field, (key, _) in table.items()):
            self.unreadable += fields.unreadable(data, table)


@dataclass(frozen=True, kw_only=True)
class Section:
    """A key of an inventory file, and how to recognise what belongs under it."""

    key: str
    order: int = 100  # its place where a message lists the keys
    other_names: tuple[str, ...] = ()  # what the API or Ansible calls the list
    wrapper: str = ""  # the key around the object in the API's answer about one thing
    id_keys: tuple[str, ...] = ()  # a document with one of these is one object, not an inventory
    # An object that a file puts under no key belongs here if it has all the keys of one of the
    # `signatures`. Commas separate those keys. If several sections fit, the highest `precedence`
    # wins. If none does, `resembles` is asked.
    signatures: tuple[str, ...] = ()
    precedence: int = 0
    resembles: Callable[[Json], bool] = lambda _: False
    is_counted: bool = False  # in the summary of the `inventory` command


def is_owner(index: Index, entry: Entry[Any, Any], caller: Caller) -> bool:
    return entry.owner in ("", caller.project_id)


@dataclass(frozen=True, kw_only=True)
class Table(Section, Generic[ResourceT, _Details]):
    """A list of things that have ids. It answers `kind` by id, unless a `stored` function does."""

    kind: Lookup[ResourceT]
    # These two give the API's form of an object (from the API, the SDK, `show`, or written by
    # hand) and of a row of `openstack ... list`. `entry` reads that form, and is told which fields
    # are unknown. Each may raise InvalidResource.
    from_object: Callable[[Json], Converted] = as_it_is
    from_row: Callable[[Json], Converted]
    entry: Callable[[Json, Collection[str], Loading], Entry[ResourceT, _Details]]
    full_form: str = ""  # the outputs that give every field, for the hint of a warning
    given_by: Mapping[str, str] = field(default_factory=dict)  # fields that another list can give
    # Whether a caller who is no admin sees an entry.
    lets_see: Callable[[Index, Entry[ResourceT, _Details], Caller], bool] = is_owner
    # An entry's fact, with what other entries add to it.
    complete: Callable[[Index, Entry[ResourceT, _Details]], ResourceT] | None = None
    is_optional: bool = False  # without the list, it is unknown whether such things exist
    # A list that grows with the cloud's servers names all that it is searched by, to be packed.
    searched_by: tuple[Grouping, ...] = ()
    # Set on a second table with the same key, which takes the items that are in its own form.
    claims: Callable[[Json], bool] | None = None
    id_keys: tuple[str, ...] = ("id", "ID")
    is_counted: bool = True

    def to_api(self, item: Json) -> Converted:
        return self.from_row(item) if "ID" in item and "id" not in item else self.from_object(item)

    def is_visible(self, index: Index, entry: Entry[ResourceT, _Details], caller: Caller) -> bool:
        """What the inventory does not restrict is visible. Nova applies its own rules later."""
        return "admin" in caller.roles or self.lets_see(index, entry, caller)

    def find(self, index: Index, key: str, caller: Caller) -> Entry[ResourceT, _Details] | None:
        entry = index.find(self.kind, key)
        return entry if entry and self.is_visible(index, entry, caller) else None

    def fact(self, index: Index, entry: Entry[ResourceT, _Details]) -> ResourceT:
        return self.complete(index, entry) if self.complete else entry.fact

    def look(self, index: Index, key: str, caller: Caller) -> ResourceT | Gap | None:
        if entry := self.find(index, key, caller):
            return self.fact(index, entry)
        return no_list(self.kind) if self.is_optional and not index.has_list(self.kind) else None

    def look_in_any_project(self, index: Index, key: str, _: Caller) -> ResourceT | Gap | None:
        """For a lookup that a cloud is asked with the service account's token."""
        return self.look(index, key, _SERVICE_ACCOUNT)


_SERVICE_ACCOUNT = Caller(roles=("admin",))


@dataclass(frozen=True, kw_only=True)
class SideList(Section, Generic[_Value]):
    """A list whose rows have no id that a request could name. Together they make one map."""

    add_row: Callable[[dict[str, _Value], Json], None]  # raises InvalidResource

    def of(self, index: Index) -> Mapping[str, _Value] | None:
        """None unless a file gives the list."""
        return index.sides.get(self.key)


@dataclass(frozen=True, kw_only=True)
class Grants(Section):
    """For the id of each thing, the projects that may use it: a map, or the API's rows."""

    resource_keys: tuple[str, ...]  # of a row, as the API and the client name them
    project_keys: tuple[str, ...]

    def of(self, index: Index, key: str) -> frozenset[str] | None:
        return index.sides.get(self.key, {}).get(key)


@dataclass(frozen=True, kw_only=True)
class Setting(Section):
    """A key whose value is one name or id."""

    meaning: str

    def of(self, index: Index) -> str | None:
        return index.sides.get(self.key, {}).get("")


def has_columns(*rows: str) -> Callable[[Json], bool]:
    """A `resembles` for listings with no column of their own, so that all columns must match."""
    return lambda item: any(item.keys() == set(row.split(",")) for row in rows)


def links_to(path: str, item: Json) -> bool:
    """Whether an item of a brief listing has a link to itself under this path."""
    match item.get("links"):
        case [{"href": str(url)}, *_]:
            return re.search(rf"/{path}/[^/]+$", url) is not None
    return False


def owner_of(data: Json) -> str:
    return next((str(data[key]) for key in _OWNER_KEYS if data.get(key)), "")
