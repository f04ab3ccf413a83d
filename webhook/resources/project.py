"""Keystone's projects."""

from collections.abc import Collection
from typing import Required, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.cloud import Headers
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.forms import Converted, Sources, rows_of, same_keys
from webhook.resources.base.ids import is_addressable, item_url
from webhook.resources.base.index import Index, no_list, not_given
from webhook.resources.base.live import ApiResource, Query, in_any_project, live
from webhook.resources.base.stored import Loading, Table, stored


class Project(TypedDict, total=False):
    id: Required[str]
    name: str
    domain_id: str
    tags: list[str]  # sorted
    properties: dict[str, str]  # Keystone's extra keys, and the description if there is one


class Ancestors(TypedDict):
    ids: list[str]  # the parent first, and without the domain


PROJECT = Lookup[Project]("project", "project", "projects")
ANCESTORS = Lookup[Ancestors]("project-ancestors", "project", "projects")

# Keystone shows these beside a project's extra keys.
_PROJECT_ATTRIBUTES = frozenset(
    {
        *("id", "name", "domain_id", "enabled", "is_domain", "parent_id", "tags", "options"),
        *("links", "parents", "subtree"),
    }
)


def read_project(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Project:
    """A project as Keystone shows it. Extra keys may also be under `properties`."""
    project_id = fields.identifier(data)
    extra = {key: value for key, value in data.items() if key not in _PROJECT_ATTRIBUTES}
    if isinstance(extra.get("properties"), dict):
        extra |= extra.pop("properties")
    if not extra.get("description"):
        extra.pop("description", None)
    return {
        "id": project_id,
        "name": fields.name(data, redaction),
        "domain_id": fields.text(data, "domain_id"),
        "tags": fields.texts(data, "tags"),
        "properties": fields.strings(extra, redaction),
    }


def _read_ancestors(data: Json, _: Redaction) -> Ancestors:
    """Keystone nests them, as in `{parent: {grandparent: {domain: null}}}`."""
    ids, above = list[str](), data["parents"]
    while above is not None:
        if not (isinstance(above, dict) and len(above) == 1):
            raise fields.InvalidResource("must hold one id at each level", "parents")
        ids += above
        above = above[ids[-1]]
    return {"ids": [each for each in ids if each != data["domain_id"]]}


# In a live cloud

_API = ApiResource("identity", "projects", "project", read_project, ("name", "domain_id", "tags"))
_FETCH = live(PROJECT, _API)(in_any_project)
_TREE = ApiResource("identity", "projects", "project", _read_ancestors, ("parents", "domain_id"))


@live(ANCESTORS, _TREE, "The projects above {}")
async def _fetch_ancestors(query: Query[Ancestors]) -> Ancestors | None:
    """`parents_as_list` would leave out the projects on which the account has no role."""
    if not is_addressable(query.key):
        return None
    projects = await query.login.url("identity") / _TREE.path
    url = item_url(projects, query.key).with_query(parents_as_ids="true")
    data = await query.login.ask(lambda headers: query.api.get(url, headers, _TREE.wrapper))
    if data is None:
        return None
    query.api.require([data], _TREE.required)
    return query.read(data)


@exporter(order=60)
async def _export(export: Export) -> None:
    async def read(headers: Headers) -> list[Json]:
        url = await export.login.url("identity") / "projects"
        listed = await export.services.apis["identity"].listing(url, headers, "projects")
        return [export.keep(PROJECT, _API, project) for project in listed]

    await export.add_unless_refused(PROJECT, read)


# In an inventory

_SOURCES: Sources = same_keys("name", "domain_id", "tags", "properties", "parent_id")
_SDK_ATTRIBUTES = frozenset({"is_enabled", "parents_as_ids", "subtree_as_ids"})


def _object(item: Json) -> Converted:
    data = {key: value for key, value in item.items() if key not in _SDK_ATTRIBUTES}
    # The SDK adds where it found the project. An extra key of this name would be text.
    if isinstance(data.get("location"), dict):
        del data["location"]
    return data, ()


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[Project, str | None]:
    """Its details are its parent's id: "" at the top of a domain, and None if it is not known."""
    project, parent = read_project(data, loading.redaction), fields.text(data, "parent_id")
    if "parent_id" in unknown:
        return Entry(project, None)
    return Entry(project, "" if parent == project["domain_id"] else parent)


@stored(ANCESTORS)
def _ancestors(index: Index, key: str, _: Caller) -> Ancestors | Gap | None:
    if not (entry := index.find(PROJECT, key)):
        return None if index.has_list(PROJECT) else no_list(PROJECT)
    ids: list[str] = []
    while parent := entry.details:
        if not (entry := index.find(PROJECT, parent)):
            return not_given(f"the project {parent}, which is above {key}")
        if entry.fact["id"] in ids:
            return Gap("unavailable", 503, f"In the inventory, project {parent} is above itself.")
        ids.append(entry.fact["id"])
    if parent is None:
        return not_given(f"the parent_id of project {entry.fact['id']}")
    return {"ids": ids}


_PROJECTS = Table(
    key="projects",
    kind=PROJECT,
    order=8,
    wrapper="project",
    signatures=("is_domain,domain_id", "Domain ID,Enabled"),
    precedence=2,  # a project's extra keys may be those of any other kind
    from_object=_object,
    from_row=rows_of(_SOURCES, {"Domain ID": "domain_id"}),
    entry=_entry,
    full_form="`openstack project show` or Keystone's GET /v3/projects",
    is_optional=True,
)
