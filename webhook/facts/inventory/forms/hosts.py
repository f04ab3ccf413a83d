"""The printed forms of compute services and host aggregates."""

from webhook.facts.inventory.forms.form import cells, renamed
from webhook.model import Json

_SERVICE_COLUMNS = {"Binary": "binary", "Host": "host", "Zone": "zone", "Status": "status"}
_AGGREGATE_COLUMNS = {"Availability Zone": "availability_zone"}


def service(item: Json) -> Json:
    """A compute service as GET /os-services shows it."""
    if "Host" in item:
        return cells(item, _SERVICE_COLUMNS)
    return renamed(item, {"availability_zone": "zone", "name": "host"})


def aggregate(item: Json) -> Json:
    """An aggregate as GET /os-aggregates shows it."""
    return cells(item, _AGGREGATE_COLUMNS) if "ID" in item or "Name" in item else item
