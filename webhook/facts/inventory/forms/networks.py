"""The printed forms of networks, ports and security groups."""

from webhook.facts.inventory.forms.form import (
    Converted,
    Form,
    Sources,
    cells,
    listed,
    renamed,
    same_keys,
    split_list,
)
from webhook.model import Json
from webhook.resources import InvalidResource
from webhook.resources.networks import EXTERNAL

_FLAG_SOURCES: Sources = {
    "external": {EXTERNAL},
    **same_keys("port_security_enabled", "admin_state_up"),
}
_NETWORK_SOURCES: Sources = {**same_keys("name", "project_id", "shared"), **_FLAG_SOURCES}
_NETWORK_COLUMNS = {
    "Project": "project_id",
    "State": "admin_state_up",
    "Shared": "shared",
    "Router Type": EXTERNAL,
}
_SDK_NETWORK_KEYS = {
    "is_router_external": EXTERNAL,
    "is_shared": "shared",
    "is_port_security_enabled": "port_security_enabled",
    "is_admin_state_up": "admin_state_up",
}
_HANDWRITTEN_NETWORK = {EXTERNAL: False, "port_security_enabled": True, "admin_state_up": True}
# The client's words for true and false. Old releases print them even in JSON.
_WORDS = {"External": True, "Internal": False, "UP": True, "DOWN": False}

_PORT_SOURCES: Sources = {**same_keys("device_id", "security_groups"), "network": {"network_id"}}
_PORT_COLUMNS = {"Security Groups": "security_groups", "Device ID": "device_id"}
_GROUP_COLUMNS = {"Project": "project_id", "Shared": "shared"}


def _network(item: Json) -> Converted:
    data = _as_flags(renamed(item, _SDK_NETWORK_KEYS | {"external": EXTERNAL}))
    if {"subnets", "subnet_ids"}.isdisjoint(item):
        return _HANDWRITTEN_NETWORK | data, ()
    return listed(_FLAG_SOURCES, {key: value for key, value in data.items() if value is not None})


def _network_row(row: Json) -> Converted:
    return listed(_NETWORK_SOURCES, _as_flags(cells(row, _NETWORK_COLUMNS)))


def _as_flags(data: Json) -> Json:
    for key in (EXTERNAL, "admin_state_up"):
        if isinstance(word := data.get(key), str):
            data[key] = _WORDS.get(word, word)
    return data


def _port(item: Json) -> Converted:
    data = renamed(item, {"security_group_ids": "security_groups"})
    split_list(data, "security_groups")
    return data, ()


def _port_row(row: Json) -> Converted:
    return listed(_PORT_SOURCES, _port(cells(row, _PORT_COLUMNS))[0])


def _group(item: Json) -> Converted:
    return renamed(item, {"is_shared": "shared"}), ()


def _group_row(row: Json) -> Converted:
    if "Name" not in row:  # rules know a group by its name
        raise InvalidResource("needs the column Name")
    return cells(row, _GROUP_COLUMNS), ()


NETWORK = Form(_network, _network_row)
PORT = Form(_port, _port_row)
SECURITY_GROUP = Form(_group, _group_row)
