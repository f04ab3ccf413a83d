"""Whether Neutron shows a thing to the caller. Searches see everything, so this limits them."""

from dataclasses import replace
from typing import Any

from webhook.model import Caller
from webhook.model.resources import Lookup, Resource
from webhook.resources.base.index import Index
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.base.stored import Table, stored
from webhook.resources.network import NETWORK_TABLE
from webhook.resources.port import PORT_TABLE
from webhook.resources.security_group import GROUP_TABLE

# By the thing's path in Neutron's API, such as `ports/ID`.
NEUTRON_ACCESS = Lookup[Resource]("neutron-access", "network resource", "networks")

_API = ApiResource[Resource]("network", "", "", lambda data, _: {"id": data["id"]}, ("id",))
# The kinds that an inventory can show to other projects than their owner.
_TABLES: dict[str, Table[Any, Any]] = {
    "networks": NETWORK_TABLE,
    "ports": PORT_TABLE,
    "security-groups": GROUP_TABLE,
}


@live(NEUTRON_ACCESS, _API)
async def _fetch(query: Query[Resource]) -> Resource | None:
    path, _, key = query.key.partition("/")
    wrapper = path.replace("-", "_").replace("policies", "policy").removesuffix("s")
    resource = replace(_API, path=path, wrapper=wrapper)
    shown = await replace(query, resource=resource, key=key).show_as_caller()
    return None if shown is None else query.read(shown)


@stored(NEUTRON_ACCESS)
def _stored(index: Index, path_and_id: str, caller: Caller) -> Resource | None:
    path, _, key = path_and_id.partition("/")
    return {"id": key} if path in _TABLES and _TABLES[path].find(index, key, caller) else None
