"""A call of any size, the cloud that it meets and the calls that are pending beside it.

All of it keeps the cookbook's rules once their quotas are raised, since only a call that is
allowed by itself goes on to be judged beside the pending ones.
"""

import base64
import gzip
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

import orjson

from benchmarks.workload import IMAGES, SAMPLE, mapping
from webhook.model import Call, Json, limits

PROJECT = SAMPLE["projects"][0]["id"]
MARK = "mark-0"  # in what a call names, so that a copy of its reservation can be made to differ
NOW = datetime.now(UTC).isoformat()


class Shape(NamedTuple):
    call: str = "boot"
    policies: str = "cookbook"
    facts: str = "live"
    max_count: int = 1
    disks: int = 1  # of a boot, and of the server that a call to Nova acts on
    networks: int = 1  # that a boot names
    ports: int = 0  # that a boot names, and that the server has beyond its first
    groups: int = 1  # on each port
    rules: int = 2  # in each group
    metadata: int = 0
    tags: int = 0
    hosts: int = 3
    bulk: int = 1  # things that one call to Neutron makes
    servers: int = 1  # of the project. All are on the first network and in every group
    user_data: str = "none"
    defaults: bool = False  # the boot's sender can patch it
    pending: int = 0
    pending_call: str = "boot"

    def __str__(self) -> str:
        usual = self._field_defaults
        sizes = (f"{k}={v}" for k, v in self._asdict().items() if v != usual[k] and k != "call")
        return " ".join((self.call, *sizes))


def _id(kind: str, number: int) -> str:
    return f"{kind * 8}-1111-4000-8000-{number:012x}"


def _ids(kind: str, count: int) -> list[str]:
    return [_id(kind, number) for number in range(count)]


SERVER, NETWORK, GROUP, PORT = (_id(kind, 0) for kind in "df32")


def cloud(shape: Shape) -> Json:
    """What to add to the sample inventory."""
    servers, volumes = _ids("d", shape.servers), _ids("b", shape.disks)
    devices = [*servers, *[SERVER] * shape.ports]
    ours = {"project_id": PROJECT, "port_security_enabled": True}
    port = ours | {"network_id": NETWORK, "security_groups": _ids("3", shape.groups)}
    port |= {"allowed_address_pairs": [], "binding:host_id": "", "device_owner": ""}
    bound = port | {"binding:host_id": "h0", "device_owner": "compute:nova"}
    server = SAMPLE["servers"][0] | {"metadata": _metadata(0), "OS-EXT-SRV-ATTR:host": "h0"}
    attached = [{"id": key, "delete_on_termination": False} for key in volumes]
    first: Json = {"metadata": _metadata(shape.metadata), "tags": _tags(shape.tags)}
    first["os-extended-volumes:volumes_attached"] = attached
    return {
        "images": [SAMPLE["images"][1] | {"created_at": NOW}],
        "hosts": [SAMPLE["hosts"][0] | {"host": f"h{n}"} for n in range(shape.hosts)],
        "volumes": [SAMPLE["volumes"][1] | {"id": key, "size": 1} for key in volumes],
        "servers": [
            server | {"id": key, "name": f"s{n}", "tags": _tags(0)} | ({} if n else first)
            for n, key in enumerate(servers)
        ],
        "networks": [
            ours | {"id": key, "name": f"n{n}", "router:external": False}
            for n, key in enumerate(_ids("f", shape.networks))
        ],
        "security_groups": [
            {"id": key, "name": f"g{n}", "project_id": PROJECT}
            | {"security_group_rules": [_stored_rule(n, k) for k in range(shape.rules)]}
            for n, key in enumerate(_ids("3", shape.groups))
        ],
        "ports": [
            *(bound | {"id": _id("2", n), "device_id": key} for n, key in enumerate(devices)),
            *(port | {"id": key, "device_id": ""} for key in _ids("a", shape.ports + 1)),
        ],
    }


def _metadata(count: int) -> dict[str, str]:
    return {"owner": "me", "cost-center": "1", **{f"k{n}": "v" * 50 for n in range(count)}}


def _tags(count: int) -> list[str]:
    return [*(f"t{n}" for n in range(count)), "pci", "env:prod"]


def _rule(number: int) -> Json:
    ports = dict.fromkeys(("port_range_min", "port_range_max"), 4000 + number)
    return {"direction": "ingress", "ethertype": "IPv4", "protocol": "tcp", **ports}


def _stored_rule(group: int, number: int) -> Json:
    return _rule(number) | {
        "id": _id("5", group * 10_000 + number),
        "remote_ip_prefix": "0.0.0.0/0",
    }


_MIME = "Content-Type: text/x-shellscript\nMIME-Version: 1.0\nContent-Transfer-Encoding: base64\n\n"
USER_DATA = {
    "none": b"",
    "script": b"#!/bin/sh\n" + b"password=x\n" * 4000,
    "gzip": gzip.compress(b"#cloud-config\n".ljust(limits.MAX_UNPACKED_BYTES, b"\n")),
    "gzip-mime": gzip.compress(_MIME.encode() + b"IyEv\n" * (limits.MAX_MIME_LINES - 10)),
}


def _given(shape: Shape) -> Json:
    """What both a boot and a rebuild take."""
    given = {"name": MARK, "key_name": "demo-key", "metadata": _metadata(shape.metadata)}
    packed = base64.b64encode(USER_DATA[shape.user_data]).decode()
    return given | ({"user_data": packed} if packed else {})


def _boot(shape: Shape) -> Call:
    root = mapping("image", "volume", 0, uuid=IMAGES[1], volume_size=20, volume_type="luks")
    data = mapping("blank", "volume", -1, volume_size=1, volume_type="luks")
    server = _given(shape) | {
        "flavorRef": "101",
        "min_count": 1,
        "max_count": shape.max_count,
        "tags": _tags(shape.tags),
        "block_device_mapping_v2": [root, *[data] * (shape.disks - 1)],
        "networks": [
            *({"uuid": key} for key in _ids("f", shape.networks)),
            *({"port": key} for key in _ids("a", shape.ports)),
        ],
        "security_groups": [{"name": key} for key in _ids("3", shape.groups)],
        **({} if shape.defaults else {"availability_zone": "az1"}),
    }
    return _nova("POST", "servers", {"server": server})._replace(can_patch=shape.defaults)


def _nova(method: str, path: str, body: Json) -> Call:
    headers = {"x-auth-token": "demo-member", "openstack-api-version": "compute 2.90"}
    return Call(method, f"/v2.1/{path}", headers, orjson.dumps(body))


def _action(name: str, body: Json) -> Call:
    return _nova("POST", f"servers/{SERVER}/action", {name: body})


def _neutron(method: str, path: str, body: Json) -> Call:
    headers = {"x-auth-token": "demo-member"}
    return Call(method, f"/v2.0/{path}", headers, orjson.dumps(body), service="neutron")


def _new_rules(shape: Shape) -> Call:
    groups = _ids("3", shape.groups)
    rules = [
        _rule(20_000 + n) | {"security_group_id": groups[n % len(groups)]}
        for n in range(shape.bulk)
    ]
    return _neutron("POST", "security-group-rules", {"security_group_rules": rules})


def _new_ports(shape: Shape) -> Call:
    ports = [
        {
            "network_id": NETWORK,
            "device_id": _id("d", n % shape.servers),
            "security_groups": [GROUP],
        }
        for n in range(shape.bulk)
    ]
    return _neutron("POST", "ports", {"ports": ports})


CALLS: dict[str, Callable[[Shape], Call]] = {
    "boot": _boot,
    "rebuild": lambda shape: _action("rebuild", _given(shape) | {"imageRef": IMAGES[1]}),
    "resize": lambda _: _action("resize", {"flavorRef": "3"}),
    "set-metadata": lambda shape: _nova(
        "POST", f"servers/{SERVER}/metadata", {"metadata": _metadata(shape.metadata) | {MARK: ""}}
    ),
    "set-tags": lambda shape: _nova(
        "PUT", f"servers/{SERVER}/tags", {"tags": [*_tags(shape.tags), MARK]}
    ),
    "attach-network": lambda _: _nova(
        "POST", f"servers/{SERVER}/os-interface", {"interfaceAttachment": {"net_id": NETWORK}}
    ),
    "new-rules": _new_rules,
    "new-ports": _new_ports,
    "rename-group": lambda _: _neutron(
        "PUT", f"security-groups/{GROUP}", {"security_group": {"name": MARK}}
    ),
    "change-network": lambda _: _neutron(
        "PUT", f"networks/{NETWORK}", {"network": {"name": MARK, "router:external": False}}
    ),
    "change-port": lambda _: _neutron(
        "PUT", f"ports/{PORT}", {"port": {"security_groups": [GROUP]}}
    ),
}
