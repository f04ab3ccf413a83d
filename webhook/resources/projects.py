"""Keystone's projects, and what a project's servers add up to."""

from collections import Counter
from collections.abc import Iterable

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.bodies.values import MAX_INT
from webhook.model import Json
from webhook.model.resources import Flavor, Project, Usage
from webhook.resources import fields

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


def usage(servers: Iterable[tuple[Flavor | None, int]]) -> Usage:
    """The totals of servers, given as each copy of a flavor with how many servers have it."""
    unknown: Flavor = {"id": ""}
    counts = [(flavor or unknown, count) for flavor, count in servers]
    fact: Usage = {"servers": sum(count for _, count in counts)}
    if all("name" in flavor for flavor, _ in counts):
        names: Counter[str] = Counter()
        for flavor, count in counts:
            names[flavor["name"]] += count
        fact["flavors"] = dict(sorted(names.items()))
    if all("resources" in flavor for flavor, _ in counts):
        totals: Counter[str] = Counter()
        for flavor, count in counts:
            totals.update({key: amount * count for key, amount in flavor["resources"].items()})
        fact["resources"] = {key: min(totals[key], MAX_INT) for key in sorted(totals)}
    return fact
