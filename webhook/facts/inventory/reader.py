"""From the data of one inventory file to its contents, with every problem at its path."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from webhook.calls import Redaction
from webhook.calls.envelope import caller_from_json
from webhook.documents import DocumentPath
from webhook.facts.inventory.entries import Contents, EntryBuilder
from webhook.facts.inventory.kinds import LISTS, OTHER_NAMES, WRAPPERS, list_for
from webhook.facts.inventory.side_lists import SIDE_LISTS
from webhook.model import Json, UserError, did_you_mean, nearest
from webhook.model.resources import Kind
from webhook.model.text import path_text
from webhook.resources import InvalidResource
from webhook.services.mogan.operations import is_mogan

API_VERSION = "nova-admission/v2"
_API_VERSIONS = (API_VERSION, "nova-admission/v1")  # an inventory is the same in both


class _GrantKeys(NamedTuple):
    """The keys of a row that gives a project access, as the API and the client name them."""

    resource: tuple[str, ...]
    project: tuple[str, ...]


_GRANTS = {
    "flavor_access": _GrantKeys(("flavor_id",), ("tenant_id",)),
    "image_members": _GrantKeys(("image_id", "Image ID"), ("member_id", "Member ID")),
}
_KEYS = (
    *LISTS,
    *SIDE_LISTS,
    *_GRANTS,
    "default_volume_type",
    "tokens",
    "default_token",
    "apiVersion",
)
# The APIs put these beside a list.
_PAGE_KEYS = frozenset(
    {
        *("next", "first", "schema", "count", "links", "truncated", "volume_type_links"),
        *(f"{key}_links" for key in (*LISTS, "rbac_policies")),
    }
)
_ANSIBLE_KEYS = ("changed", "failed")  # beside the list in the result of a module
_ID_KEYS = frozenset({"id", "ID", "uuid", "member_id"})
_FLAVOR_KEYS = (
    *("id", "name", "description", "vcpus", "ram", "disk", "swap", "ephemeral", "rxtx_factor"),
    *("is_public", "disabled", "extra_specs", "local_disks", "links"),
    *("OS-FLV-EXT-DATA:ephemeral", "os-flavor-access:is_public", "OS-FLV-DISABLED:disabled"),
)
_CLIENT_FLAVOR_KEYS = ("properties", "is_disabled", "original_name", "access_project_ids")
# What rules and Nova's database call a flavor's sizes.
_SIZE_SYNONYMS = {
    "ram_mb": "ram",
    "memory_mb": "ram",
    "disk_gb": "disk",
    "root_gb": "disk",
    "swap_mb": "swap",
}
# A server's fields that another list gives too.
_GIVEN_BY = {
    "server_group_ids": Kind.SERVER_GROUP,
    "networks": Kind.PORT,
    "security_groups": Kind.PORT,
}
# The outputs that give every field.
_FULL_FORMS = {
    "flavors": "`openstack flavor list --long` or GET /flavors/detail",
    "images": "`openstack image show` or Glance's GET /v2/images",
    "volumes": "`openstack volume show` or GET /volumes/detail",
    "snapshots": "`openstack volume snapshot list --long` or GET /snapshots/detail",
    "volume_types": "`openstack volume type list` or GET /types",
    "servers": "`openstack server show` or `nova-admission inventory` as admin, with all cells up",
    "server_groups": "`openstack server group list --long` or GET /os-server-groups",
    "projects": "`openstack project show` or Keystone's GET /v3/projects",
    "networks": "`openstack network show` or Neutron's GET /v2.0/networks",
    "ports": "`openstack port show` or Neutron's GET /v2.0/ports",
}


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
        self._builder = EntryBuilder(redaction)
        # By list and unknown fields: how many entries lack those fields, and the first of them.
        self._partial_counts: Counter[tuple[str, tuple[str, ...]]] = Counter()
        self._partial_paths: dict[tuple[str, tuple[str, ...]], DocumentPath] = {}

    def errors(self, data: Json) -> Iterator[InventoryProblem]:
        """Read an inventory, an API's answer, or a bare list or object that a client printed."""
        if isinstance(data, list):
            for index, item in enumerate(data):
                yield from self._bare_item(item, (index,))
        elif not isinstance(data, dict):
            hint = f"Its keys are {', '.join(_KEYS)}. Give `openstack` the option -f json."
            yield InventoryProblem((), "an inventory must be a map or a list", hint)
        elif is_bare(data):
            yield from self._bare_item(data, ())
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
            key = OTHER_NAMES.get(written, written) if isinstance(value, list) else written
            if key in _PAGE_KEYS:
                if _has_next_page(key, value):
                    message = "this is one page of a longer list, and the rest is missing"
                    hint = "Give each further page too, or use `nova-admission inventory`."
                    self._warnings.append(InventoryProblem(path, message, hint))
            elif key in WRAPPERS and isinstance(value, dict):
                yield from self._item(WRAPPERS[key], value, path)
            elif key == "members":  # Glance's answer
                yield from self._grants("image_members", value, path)
            elif key in _ANSIBLE_KEYS and value is False:
                continue
            elif key not in _KEYS:
                yield from self._unknown_key(str(key), path)
            elif value is not None:
                yield from self._section(key, value, path)

    def _section(self, key: str, value: Json, path: DocumentPath) -> Iterator[InventoryProblem]:
        if key in LISTS:
            yield from self._list(key, value, path)
        elif key in SIDE_LISTS:
            yield from self._side_list(key, value, path)
        elif key in _GRANTS:
            yield from self._grants(key, value, path)
        elif key == "default_volume_type":
            yield from self._default_volume_type(value, path)
        elif key == "tokens":
            yield from self._tokens(value, path)
        elif key == "default_token":
            self.contents.default_token = str(value)

    def _unknown_key(self, key: str, path: DocumentPath) -> Iterator[InventoryProblem]:
        """To ignore a misspelt key would change verdicts. Any other is probably a note."""
        problem = InventoryProblem(path, f"unknown key {key!r}", did_you_mean(key, _KEYS))
        if self._is_strict or nearest(key, _KEYS, cutoff=0.75):
            yield problem
        else:
            self._warnings.append(problem)

    def _list(self, name: str, items: Json, path: DocumentPath) -> Iterator[InventoryProblem]:
        self.contents.entries.setdefault(LISTS[name], {})
        if isinstance(items, list):
            for index, item in enumerate(items):
                yield from self._item(name, item, (*path, index))
        elif isinstance(items, dict) and not _ID_KEYS.isdisjoint(items):
            yield from self._item(name, items, path)
        elif _holds_list(items, name):
            yield from self._sections(items, path)
        else:
            yield InventoryProblem(path, f"{name} must be a list")

    def _bare_item(self, item: Json, path: DocumentPath) -> Iterable[InventoryProblem]:
        name = list_for(item)
        if name is None:
            hint = f"Put it under one of the keys {', '.join((*LISTS, *SIDE_LISTS))}."
            return [
                InventoryProblem(path, f"cannot tell what kind of thing {_label(path)} is", hint)
            ]
        if name in SIDE_LISTS:
            return self._side_row(name, item, path)
        return (
            self._grant_row(name, item, path) if name in _GRANTS else self._item(name, item, path)
        )

    def _item(self, name: str, item: Json, path: DocumentPath) -> list[InventoryProblem]:
        if not isinstance(item, dict):
            return [InventoryProblem(path, f"{_label(path)} must be a map")]
        if "id" not in item and "uuid" not in item:
            if len(item) == 1 and WRAPPERS.get(wrapper := next(iter(item))) == name:
                return self._item(name, item[wrapper], (*path, wrapper))
            if "ID" in item and (other := list_for(item)) in LISTS.keys() - {name}:
                message = f"{_label(path)} has the columns of a list of {other}"
                return [InventoryProblem(path, message, f"Put it under {other}.")]
        is_flavor = LISTS[name] is Kind.FLAVOR
        kind = Kind.MOGAN_FLAVOR if is_flavor and is_mogan(item) else LISTS[name]
        try:
            entry = self._builder.build(kind, item)
        except InvalidResource as error:
            path = (*path, *error.path)
            return [InventoryProblem(path, f"{_label(path)} {error.problem}")]
        problems: list[InventoryProblem] = []
        entry_id = entry.fact["id"]
        for fault in self._builder.unreadable:
            at = (*path, *fault.path)
            self._warnings.append(
                InventoryProblem(at, f"{_label(at)} {fault.problem}, so it is not read")
            )
        if is_flavor:
            problems += _misspelt_flavor_keys(item, path)
            self._inline_access(entry_id, item)
        if entry.unknown:
            self._partial_counts[name, entry.unknown] += 1
            self._partial_paths.setdefault((name, entry.unknown), path)
        if self.contents.entries[kind].setdefault(entry_id, entry) is not entry:
            message = f"{_label(path)} repeats the id {entry_id!r}"
            problems.append(InventoryProblem(path, message, "Keep one of the two."))
        return problems

    def _side_list(self, name: str, rows: Json, path: DocumentPath) -> Iterator[InventoryProblem]:
        if _holds_list(rows, name):
            yield from self._sections(rows, path)
        elif not isinstance(rows, list):
            yield InventoryProblem(path, f"{name} must be a list")
        elif not rows:
            SIDE_LISTS[name].note_empty(self.contents)
        else:
            for index, row in enumerate(rows):
                yield from self._side_row(name, row, (*path, index))

    def _side_row(self, name: str, row: Json, path: DocumentPath) -> list[InventoryProblem]:
        if not isinstance(row, dict):
            return [InventoryProblem(path, f"{_label(path)} must be a map")]
        try:
            SIDE_LISTS[name].add_row(self.contents, row)
        except InvalidResource as error:
            path = (*path, *error.path)
            return [InventoryProblem(path, f"{_label(path)} {error.problem}")]
        return []

    def _default_volume_type(self, value: Json, path: DocumentPath) -> Iterator[InventoryProblem]:
        if _is_id(value):
            self.contents.default_volume_type = str(value)
        else:
            yield InventoryProblem(path, "default_volume_type must be a volume type's name or id")

    def _inline_access(self, flavor_id: str, flavor: Json) -> None:
        """Mogan's flavors, and those of `openstack flavor show`, hold their own access list."""
        projects = flavor.get("access_project_ids")
        if isinstance(projects, str):  # from an old client
            projects = projects.replace(",", " ").split()
        if isinstance(projects := flavor.get("projects", projects), list):
            self.contents.flavor_access[flavor_id] = frozenset(map(str, projects))

    def _grants(self, name: str, grants: Json, path: DocumentPath) -> Iterator[InventoryProblem]:
        """A map from a flavor's or image's id to projects, or the rows that its API lists."""
        if isinstance(grants, list):
            for index, row in enumerate(grants):
                yield from self._grant_row(name, row, (*path, index))
            return
        if not isinstance(grants, dict):
            yield InventoryProblem(path, f"{name} must be a map or a list")
            return
        if not grants.keys().isdisjoint((name, "members")):  # an API's whole answer was pasted in
            yield from self._sections(grants, path)
            return
        project_keys = _GRANTS[name].project
        for number, (key, rows) in enumerate(grants.items(), 1):
            projects = [
                _first(row, project_keys) if isinstance(row, dict) else row
                for row in (rows if isinstance(rows, list) else [None])
            ]
            if not all(map(_is_id, projects)):
                hint = f"Give a list of project ids, or of maps with a {project_keys[0]}."
                yield InventoryProblem((*path, key), f"entry {number} of {name} is wrong", hint)
            else:
                self._granted(name)[str(key)] = frozenset(map(str, projects))

    def _grant_row(self, name: str, row: Json, path: DocumentPath) -> Iterator[InventoryProblem]:
        keys = _GRANTS[name]
        resource, project = (_first(row, each) if isinstance(row, dict) else None for each in keys)
        if _is_id(resource) and _is_id(project):
            granted = self._granted(name)
            granted[str(resource)] = granted.get(str(resource), frozenset()) | {str(project)}
        else:
            yield InventoryProblem(
                path, f"{_label(path)} needs {keys.resource[0]} and {keys.project[0]}"
            )

    def _granted(self, name: str) -> dict[str, frozenset[str]]:
        contents = self.contents
        return contents.flavor_access if name == "flavor_access" else contents.image_members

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
        given = {field for field, kind in _GIVEN_BY.items() if kind in whole.entries}
        for (name, unknown), count in self._partial_counts.items():
            if lacking := [each for each in unknown if name != "servers" or each not in given]:
                noun = LISTS[name].noun
                subject = f"1 {noun} lacks" if count == 1 else f"{count} {noun}s lack"
                message = f"{subject} {', '.join(lacking)}, so rules that read these answer 503"
                path = self._partial_paths[name, unknown]
                yield InventoryProblem(path, message, f"Use {_FULL_FORMS[name]}.")


def is_bare(data: Json) -> bool:
    """Whether a document is a list or one object, as a client prints it, with no keys around it."""
    return isinstance(data, list) or (isinstance(data, dict) and not _ID_KEYS.isdisjoint(data))


def _holds_list(value: Json, name: str) -> bool:
    """Whether an API's whole answer was pasted in where its list belongs."""
    return isinstance(value, dict) and any(
        name in (key, WRAPPERS.get(key), OTHER_NAMES.get(key)) for key in value
    )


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


def _misspelt_flavor_keys(item: Json, path: DocumentPath) -> Iterator[InventoryProblem]:
    """Unknown keys are normal in API output, but a misspelt one would silently change verdicts."""
    if "ID" in item:  # a client's row, whose columns are not the API's keys
        return
    for key in map(str, item):
        if key not in _FLAVOR_KEYS and key not in _CLIENT_FLAVOR_KEYS:
            meant = _SIZE_SYNONYMS.get(key) or nearest(key, _FLAVOR_KEYS, cutoff=0.8)
            if meant and meant not in item:
                yield InventoryProblem(
                    (*path, key), f"a flavor has no {key!r}", f"Did you mean {meant}?"
                )
