"""Keystone's projects, and what a project's servers add up to."""

from collections import Counter
from collections.abc import Iterable

from webhook.compute.redaction import DEFAULT_REDACTION, Redaction
from webhook.compute.resources import fields
from webhook.compute.values import MAX_INT
from webhook.model import Json
from webhook.model.resources import Flavor, Project, Server, Usage

# Keystone shows these beside a project's extra keys.
_PROJECT_ATTRIBUTES = frozenset(
    {
        *("id", "name", "domain_id", "enabled", "is_domain", "parent_id", "tags", "options"),
        *("links", "parents", "subtree"),
    }
)


def project(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Project:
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


def usage(servers: Iterable[Server]) -> Usage:
    """The totals of these servers, by each one's own copy of its flavor."""
    unknown: Flavor = {"id": ""}
    flavors = [server.get("flavor", unknown) for server in servers]
    fact: Usage = {"servers": len(flavors)}
    if all("name" in flavor for flavor in flavors):
        fact["flavors"] = dict(sorted(Counter(flavor["name"] for flavor in flavors).items()))
    if all("resources" in flavor for flavor in flavors):
        totals: Counter[str] = Counter()
        for flavor in flavors:
            totals.update(flavor["resources"])
        fact["resources"] = {key: min(totals[key], MAX_INT) for key in sorted(totals)}
    return fact
