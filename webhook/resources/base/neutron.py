"""What Neutron's kinds have in common."""

from typing import Any

from webhook.model import Json
from webhook.model.resources import Kind
from webhook.resources.base.cloud import Headers, NotInCatalogError
from webhook.resources.base.export import Export
from webhook.resources.base.live import ApiResource


async def export_neutron_list(export: Export, kind: Kind, resource: ApiResource[Any]) -> None:
    async def read(headers: Headers) -> list[Json]:
        url = (root / resource.path).with_query(fields=resource.kept)
        listed = await export.services.apis["network"].listing(url, headers, kind.collection)
        return [export.keep(kind, resource, item) for item in listed]

    try:
        root = await export.login.url("network")
    except NotInCatalogError as error:
        note = f"There are no networks, ports or security groups: {error}."
        export.notes += [note] * (note not in export.notes)
    else:
        await export.add_unless_refused(kind, read)
