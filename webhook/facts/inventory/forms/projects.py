"""The printed forms of projects."""

from webhook.facts.inventory.forms.form import (
    Converted,
    Form,
    Sources,
    rows_of,
    same_keys,
)
from webhook.model import Json

_SOURCES: Sources = same_keys("name", "domain_id", "tags", "properties")
_SDK_ATTRIBUTES = frozenset({"is_enabled", "parents_as_ids", "subtree_as_ids"})


def _project(item: Json) -> Converted:
    data = {key: value for key, value in item.items() if key not in _SDK_ATTRIBUTES}
    # The SDK adds where it found the project. An extra key of this name would be text.
    if isinstance(data.get("location"), dict):
        del data["location"]
    return data, ()


PROJECT = Form(_project, rows_of(_SOURCES, {"Domain ID": "domain_id"}))
