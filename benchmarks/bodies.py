"""Bodies that are costly to read or to refuse, each as large as the limits allow."""

import orjson

from benchmarks.workload import IMAGES, envelope, mapping
from webhook.calls.envelope import from_envelope
from webhook.model import Call, Json, limits


def as_sent(call: Json) -> Call:
    return from_envelope({**call, "body": orjson.dumps(call["body"]).decode()})


def boot(disks: int = 1, size: int = 50, **more: Json) -> Json:
    mappings = [
        mapping("image", "volume", index, uuid=IMAGES[1], volume_size=size)
        for index in range(disks)
    ]
    server = {"name": "vm", "flavorRef": "101", "block_device_mapping_v2": mappings, **more}
    return envelope("POST", "servers", {"server": server})


def keys(count: int, prefix: str = "key", length: int = 200) -> dict[str, str]:
    return {f"{prefix}{n}": "v" * length for n in range(count)}


def costly_bodies() -> dict[str, Json]:
    most, specs = limits.MAX_COLLECTION_ITEMS, limits.MAX_EXTRA_SPECS
    typos = {f"resources{n}:{'VCPUS_' * 160}": "x" for n in range(specs)}
    metal = {
        "name": "m",
        "description": "d",
        **dict.fromkeys(("resources", "resource_traits"), keys(specs, "?", 300)),
        "resource_aggregates": dict.fromkeys(keys(specs, "?"), 1),
        **keys(most - 5, length=1),
    }
    traits = {
        "name": "m",
        "description": "d",
        "resources": dict.fromkeys(keys(specs, "class-" * 40), 1),
        "resource_traits": keys(specs, "klass-" * 40, 1),
    }
    patch = [{"op": "add", "path": f"/x{n}", "value": 1} for n in range(most)]
    return {
        "the most disks, each too small": boot(limits.MAX_DISKS, size=1),
        "the most secret-looking metadata": boot(metadata=keys(most, "password")),
        "the most values": boot(1, 50, **{f"x{n}": keys(most - 10, f"{n}-", 30) for n in range(5)}),
        "the most misspelt resource classes": envelope(
            "POST", "flavors/2/os-extra_specs", {"extra_specs": typos}, "demo-admin"
        ),
        "the most schema faults": {
            **envelope("POST", "", metal, "demo-admin"),
            "path": "/v1/flavors",
        },
        "the most unmatched traits": {
            **envelope("POST", "", traits, "demo-admin"),
            "path": "/v1/flavors",
        },
        "the longest patch": {
            **envelope("PATCH", "", patch, "demo-admin"),
            "path": "/v1/flavors/eeeeeeee-0000-4000-8000-000000000002",
        },
    }
