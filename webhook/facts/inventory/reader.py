"""From the data of one inventory file to its contents, with every problem at its path."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from webhook.calls import Redaction
from webhook.calls.envelope import caller_from_json
from webhook.documents import DocumentPath
from webhook.facts.inventory.contents import Contents
from webhook.facts.inventory.misspellings import Misspellings
from webhook.facts.inventory.sections import (
    ID_KEYS,
    LISTS,
    OTHER_NAMES,
    SECTIONS,
    WRAPPERS,
    list_for,
    table_for,
)
from webhook.model import Json, UserError, did_you_mean, nearest
from webhook.model.resources import without
from webhook.model.text import path_text
from webhook.resources.base.fields import InvalidResource
from webhook.resources.base.stored import Grants, Loading, Setting, SideList, Table

API_VERSION = "nova-admission/v2"
_API_VERSIONS = (API_VERSION, "nova-admission/v1")  # an inventory is the same in both
INCOMPLETE = "incomplete"

_KEYS = (*SECTIONS, "tokens", "default_token", INCOMPLETE, "apiVersion")
# The APIs put these beside a list.
_PAGE_KEYS = frozenset(
    {
        *("next", "first", "schema", "count", "links", "truncated"),
        *(f"{key}_links" for key in (*SECTIONS, *WRAPPERS)),
    }
)
_ANSIBLE_KEYS = ("changed", "failed")  # beside the list in the result of a module


class InventoryProblem(NamedTuple):
    path: DocumentPath
    message: str
    hint: str = ""


class InventoryReader:
    """Fills `contents` while the iterator that `errors` returns is consumed."""

    def __init__(self, redaction: Redaction, *, is_strict: bool = False) -> None:
        self.contents = Contents()
        self._is_strict = is_strict  # any unknown key of the inventory is an error
        self._warnings: list[InventoryProblem] = []
        self._loading = Loading(redaction, self.contents.sides)
        self._misspellings = Misspellings(redaction)
        # By list and unknown fields: how many entries lack those fields, and the first of them.
        self._partial_counts: Counter[tuple[str, tuple[str, ...]]] = Counter()
        self._partial_paths: dict[tuple[str, tuple[str, ...]], DocumentPath] = {}

    def errors(self, data: Json) -> Iterator[InventoryProblem]:
        """Read an inventory, an API's answer, or a bare list or object that a client printed."""
        if isinstance(data, list):
            for index, item in enumerate(data):
                yield from self._object(list_for(item), item, (index,))
        elif not isinstance(data, dict):
            hint = f"Its keys are {', '.join(_KEYS)}. Give `openstack` the option -f json."
            yield InventoryProblem((), "an inventory must be a map or a list", hint)
        elif is_bare(data):
            yield from self._object(list_for(data), data, ())
        elif data.get("apiVersion", API_VERSION) not in _API_VERSIONS:
            message = f"this release reads only inventories of apiVersion {API_VERSION}"
            yield InventoryProblem(
                ("apiVersion",), message, "Upgrade nova-admission, or correct it."
            )
        else:
            yield from self._sections(data, ())

    def warnings(self, whole: Contents) -> list[InventoryProblem]:
        """What the file lacks or has in vain. `whole` is all of the inventory's files together."""
        return [*self._warnings, *self._partial_warnings(whole)]

    def _sections(self, data: Json, at: DocumentPath) -> Iterator[InventoryProblem]:
        for written, value in data.items():
            path = (*at, written)
            key = OTHER_NAMES.get(written, written)
            if not (isinstance(value, list) or isinstance(SECTIONS.get(key), Grants)):
                key = written
            if key in _PAGE_KEYS:
                if _has_next_page(key, value):
                    message = "this is one page of a longer list, and the rest is missing"
                    hint = "Give each further page too, or use `nova-admission inventory`."
                    self._warnings.append(InventoryProblem(path, message, hint))
            elif key in WRAPPERS and isinstance(value, dict):
                yield from self._object(WRAPPERS[key], value, path)
            elif key in _ANSIBLE_KEYS and value is False:
                continue
            elif key not in _KEYS:
                yield from self._unknown_key(str(key), path)
            elif value is not None:
                if key in LISTS and isinstance(value, list):
                    self.contents.lacks_last_page[key] = any(
                        _has_next_page(link, data.get(link))
                        for link in (f"{written}_links", "links", "next", "truncated")
                    )
                yield from self._section(key, value, path)

    def _section(self, key: str, value: Json, path: DocumentPath) -> Iterator[InventoryProblem]:
        match SECTIONS.get(key):
            case Table():
                yield from self._list(key, value, path)
            case SideList() as side_list:
                yield from self._side_list(side_list, value, path)
            case Grants() as grants:
                yield from self._grants(grants, value, path)
            case Setting(meaning=meaning) if not _is_id(value):
                yield InventoryProblem(path, f"{key} must be {meaning}")
            case Setting() if value != "":
                self.contents.sides[key] = {"": str(value)}
            case None if key == "tokens":
                yield from self._tokens(value, path)
            case None if key == "default_token":
                self.contents.default_token = str(value)
            case None if key == INCOMPLETE:
                yield from self._incomplete(value, path)

    def _incomplete(self, reasons: Json, path: DocumentPath) -> Iterator[InventoryProblem]:
        if not isinstance(reasons, dict):
            hint = "Write, for example, {servers: Only one project was listed.}"
            yield InventoryProblem(path, f"{INCOMPLETE} must map lists to reasons", hint)
            return
        for key, reason in reasons.items():
            if key not in SECTIONS:
                hint = did_you_mean(str(key), SECTIONS)
                yield InventoryProblem((*path, key), f"an inventory has no list {key!r}", hint)
            elif not (isinstance(reason, str) and reason.strip()):
                yield InventoryProblem((*path, key), f"the reason for {key} must be a sentence")
            else:
                self.contents.incomplete[key] = reason

    def _unknown_key(self, key: str, path: DocumentPath) -> Iterator[InventoryProblem]:
        """To ignore a misspelt key would change verdicts. Any other is probably a note."""
        problem = InventoryProblem(path, f"unknown key {key!r}", did_you_mean(key, _KEYS))
        if self._is_strict or nearest(key, _KEYS, cutoff=0.75):
            yield problem
        else:
            self._warnings.append(problem)

    def _list(self, name: str, items: Json, path: DocumentPath) -> Iterator[InventoryProblem]:
        self.contents.entries.setdefault(LISTS[name].kind, {})
        if isinstance(items, list):
            for index, item in enumerate(items):
                yield from self._item(name, item, (*path, index))
        elif isinstance(items, dict) and not ID_KEYS.isdisjoint(items):
            yield from self._item(name, items, path)
        elif _holds_list(items, name):
            yield from self._sections(items, path)
        else:
            yield InventoryProblem(path, f"{name} must be a list")

    def _object(
        self, name: str | None, item: Json, path: DocumentPath
    ) -> Iterable[InventoryProblem]:
        """One object that is not in a list, and belongs in the section of this name."""
        match SECTIONS.get(name or ""):
            case Table(key=key):
                return self._item(key, item, path)
            case SideList() as side_list:
                return self._side_row(side_list, item, path)
            case Grants() as grants:
                return self._grant_row(grants, item, path)
        lists = (key for key, each in SECTIONS.items() if isinstance(each, Table | SideList))
        hint = f"Put it under one of the keys {', '.join(lists)}."
        return [InventoryProblem(path, f"cannot tell what kind of thing {_label(path)} is", hint)]

    def _item(self, name: str, item: Json, path: DocumentPath) -> list[InventoryProblem]:
        if not isinstance(item, dict):
            return [InventoryProblem(path, f"{_label(path)} must be a map")]
        if "id" not in item:
            if len(item) == 1 and WRAPPERS.get(wrapper := next(iter(item))) == name:
                return self._item(name, item[wrapper], (*path, wrapper))
            if "ID" in item and (other := list_for(item)) in LISTS.keys() - {name}:
                message = f"{_label(path)} has the columns of a list of {other}"
                return [InventoryProblem(path, message, f"Put it under {other}.")]
        table, loading = table_for(name, item), self._loading
        loading.item, loading.unreadable, loading.mistakes = item, [], []
        try:
            data, unknown = table.to_api(item)
            entry = table.entry(data, unknown, loading)
        except InvalidResource as error:
            return [_invalid(error, path)]
        for fault in loading.unreadable:
            problem = _invalid(fault, path)
            self._warnings.append(problem._replace(message=f"{problem.message}, so it is not read"))
        problems = [InventoryProblem((*path, key), *words) for key, *words in loading.mistakes]
        for key, meant in () if problems else self._misspellings.of(table, item):
            message = f"{_label(path)} has the unknown key {key!r}, which is not read"
            self._warnings.append(InventoryProblem((*path, key), message, f"Did you mean {meant}?"))
        if unknown := unknown or entry.unknown:
            entry = entry._replace(fact=without(entry.fact, unknown), unknown=unknown)
            self._partial_counts[name, unknown] += 1
            self._partial_paths.setdefault((name, unknown), path)
        entries, entry_id = self.contents.entries.setdefault(table.kind, {}), entry.fact["id"]
        if entries.setdefault(entry_id, entry) is not entry:
            message = f"{_label(path)} repeats the id {entry_id!r}"
            problems.append(InventoryProblem(path, message, "Keep one of the two."))
        return problems

    def _side_list(
        self, section: SideList[Any], rows: Json, path: DocumentPath
    ) -> Iterator[InventoryProblem]:
        if _holds_list(rows, section.key):
            yield from self._sections(rows, path)
        elif not isinstance(rows, list):
            yield InventoryProblem(path, f"{section.key} must be a list")
        elif not rows:
            self.contents.sides.setdefault(section.key, {})
        else:
            for index, row in enumerate(rows):
                yield from self._side_row(section, row, (*path, index))

    def _side_row(
        self, section: SideList[Any], row: Json, path: DocumentPath
    ) -> list[InventoryProblem]:
        if not isinstance(row, dict):
            return [InventoryProblem(path, f"{_label(path)} must be a map")]
        if len(row) == 1 and section.wrapper in row:
            return self._side_row(section, row[section.wrapper], (*path, section.wrapper))
        values = self.contents.sides.get(section.key, {})
        try:
            section.add_row(values, row)
        except InvalidResource as error:
            return [_invalid(error, path)]
        if values:  # a row that the section skips does not give the list
            self.contents.sides[section.key] = values
        return []

    def _grants(
        self, section: Grants, grants: Json, path: DocumentPath
    ) -> Iterator[InventoryProblem]:
        """A map from a thing's id to projects, or the rows that its API lists."""
        name, project_keys = section.key, section.project_keys
        if isinstance(grants, list):
            for index, row in enumerate(grants):
                yield from self._grant_row(section, row, (*path, index))
            return
        if not isinstance(grants, dict):
            yield InventoryProblem(path, f"{name} must be a map or a list")
            return
        if not grants.keys().isdisjoint((name, *section.other_names)):  # an API's whole answer
            yield from self._sections(grants, path)
            return
        for number, (key, rows) in enumerate(grants.items(), 1):
            projects = [
                _first(row, project_keys) if isinstance(row, dict) else row
                for row in (rows if isinstance(rows, list) else [None])
            ]
            if not all(map(_is_id, projects)):
                hint = f"Give a list of project ids, or of maps with a {project_keys[0]}."
                yield InventoryProblem((*path, key), f"entry {number} of {name} is wrong", hint)
            else:
                self.contents.sides.setdefault(name, {})[str(key)] = frozenset(map(str, projects))

    def _grant_row(
        self, section: Grants, row: Json, path: DocumentPath
    ) -> Iterator[InventoryProblem]:
        keys = section.resource_keys, section.project_keys
        resource, project = (_first(row, each) if isinstance(row, dict) else None for each in keys)
        if _is_id(resource) and _is_id(project):
            granted = self.contents.sides.setdefault(section.key, {})
            granted[str(resource)] = granted.get(str(resource), frozenset()) | {str(project)}
        else:
            yield InventoryProblem(path, f"{_label(path)} needs {keys[0][0]} and {keys[1][0]}")

    def _tokens(self, tokens: Json, path: DocumentPath) -> Iterator[InventoryProblem]:
        if not isinstance(tokens, dict):
            yield InventoryProblem(path, "tokens must be a map")
            return
        for number, (token, caller) in enumerate(tokens.items(), 1):
            try:
                self.contents.tokens[str(token)] = caller_from_json(caller)
            except UserError as error:  # the message gives a number, to keep the token secret
                yield InventoryProblem(
                    (*path, token), f"entry {number} of tokens is wrong", str(error)
                )

    def _partial_warnings(self, whole: Contents) -> Iterator[InventoryProblem]:
        given = {kind.collection for kind in whole.entries}
        for (name, unknown), count in self._partial_counts.items():
            table = LISTS[name]
            if lacking := [each for each in unknown if table.given_by.get(each) not in given]:
                noun = table.kind.noun
                subject = f"1 {noun} lacks" if count == 1 else f"{count} {noun}s lack"
                message = f"{subject} {', '.join(lacking)}, so rules that read these answer 503"
                path = self._partial_paths[name, unknown]
                yield InventoryProblem(path, message, f"Use {table.full_form}.")


def is_bare(data: Json) -> bool:
    """Whether a document is a list or one object, as a client prints it, with no keys around it."""
    return isinstance(data, list) or (isinstance(data, dict) and not ID_KEYS.isdisjoint(data))


def _holds_list(value: Json, name: str) -> bool:
    """Whether an API's whole answer was pasted in where its list belongs."""
    return isinstance(value, dict) and any(
        name in (key, WRAPPERS.get(key), OTHER_NAMES.get(key)) for key in value
    )


def _invalid(error: InvalidResource, at: DocumentPath) -> InventoryProblem:
    path = (*at, *error.path)
    return InventoryProblem(path, f"{_label(path)} {error.problem}")


def _label(path: DocumentPath) -> str:
    """A path as messages show it, such as `flavors[0].ram`."""
    text = path_text(path)
    return f"entry {text}" if text.startswith("[") else text or "this object"


def _first(row: Json, keys: Iterable[str]) -> Json:
    return next((row[key] for key in keys if key in row), None)


def _is_id(value: Json) -> bool:
    return type(value) in (str, int)


def _has_next_page(key: str, value: Json) -> bool:
    if isinstance(value, list):
        return any(isinstance(link, dict) and link.get("rel") == "next" for link in value)
    if isinstance(value, dict):  # Keystone's links
        return bool(value.get("next"))
    return key in ("next", "truncated") and bool(value)  # Glance's, and Keystone's with a limit
