"""Keystone's projects."""

from typing import Required, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.cloud import Headers
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.forms import Converted, Sources, rows_of, same_keys
from webhook.resources.base.live import ApiResource, in_any_project, live
from webhook.resources.base.stored import Table


class Project(TypedDict, total=False):
    id: Required[str]
    name: str
    domain_id: str
    tags: list[str]  # sorted
    properties: dict[str, str]  # Keystone's extra keys, and the description if there is one


PROJECT = Lookup[Project]("project", "project", "projects")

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


# In a live cloud

_API = ApiResource("identity", "projects", "project", read_project, ("name", "domain_id", "tags"))
_FETCH = live(PROJECT, _API)(in_any_project)


@exporter(order=60)
async def _export(export: Export) -> None:
    async def read(headers: Headers) -> list[Json]:
        url = await export.login.url("identity") / "projects"
        listed = await export.services.apis["identity"].listing(url, headers, "projects")
        return [export.keep(PROJECT, _API, project) for project in listed]

    await export.add_unless_refused(PROJECT, read)


# In an inventory

_SOURCES: Sources = same_keys("name", "domain_id", "tags", "properties")
_SDK_ATTRIBUTES = frozenset({"is_enabled", "parents_as_ids", "subtree_as_ids"})


def _object(item: Json) -> Converted:
    data = {key: value for key, value in item.items() if key not in _SDK_ATTRIBUTES}
    # The SDK adds where it found the project. An extra key of this name would be text.
    if isinstance(data.get("location"), dict):
        del data["location"]
    return data, ()


_PROJECTS = Table(
    key="projects",
    kind=PROJECT,
    order=8,
    wrapper="project",
    signatures=("is_domain,domain_id", "Domain ID,Enabled"),
    precedence=2,  # a project's extra keys may be those of any other kind
    from_object=_object,
    from_row=rows_of(_SOURCES, {"Domain ID": "domain_id"}),
    entry=lambda data, _, loading: Entry(read_project(data, loading.redaction), None),
    full_form="`openstack project show` or Keystone's GET /v3/projects",
    is_optional=True,
)
