"""A seeded mix of calls on the sample inventory: 70% boots, 15% resizes, 15% flavor writes."""

import random
import uuid
from importlib import resources

import orjson

from webhook.model import Json

SAMPLE: Json = orjson.loads(resources.files("webhook.facts").joinpath("sample.json").read_bytes())
IMAGES = [image["id"] for image in SAMPLE["images"][:4]]
_SERVERS = [server["id"] for server in SAMPLE["servers"][:4]]
_ORDINARY, _DISKLESS = ["2", "3", "4", "5", "6"], ["101", "101", "102", "102", "102", "103"]


def envelopes(count: int = 1000) -> list[Json]:
    rng = random.Random(1)
    makers = rng.choices([_boot, _resize, _flavor_write], [70, 15, 15], k=count)
    return [make(rng) for make in makers]


def unalike_envelopes() -> list[Json]:
    """The same mix with a host name in each boot, and longer than any cache remembers."""
    calls = envelopes(25_000)
    for number, call in enumerate(calls):
        if call["path"].endswith("/servers"):
            call["body"]["server"]["hostname"] = f"host-{number}"
    return calls


def lean_envelopes() -> list[Json]:
    """The four boots that lean-twin.rego can judge. The last is denied."""
    written = mapping("image", "volume", 0, uuid=IMAGES[1], volume_size=20)
    root = mapping("volume", "volume", 0, uuid=SAMPLE["volumes"][0]["id"])
    servers: list[Json] = [
        {"flavorRef": "2", "imageRef": IMAGES[1]},
        {"flavorRef": "101", "block_device_mapping_v2": [root]},
        {
            "flavorRef": "101",
            "block_device_mapping_v2": [written, mapping("blank", "volume", -1, volume_size=10)],
        },
        {"flavorRef": "101", "imageRef": IMAGES[1]},
    ]
    return [
        envelope("POST", "servers", {"server": {"name": f"vm-{n}", **servers[n % 4]}})
        for n in range(200)
    ]


def envelope(method: str, path: str, body: Json, token: str = "demo-member") -> Json:
    headers = {
        "Content-Type": "application/json",
        "OpenStack-API-Version": "compute 2.90",
        "X-Auth-Token": token,
    }
    return {"method": method, "path": f"/v2.1/{path}", "headers": headers, "body": body}


def mapping(source: str, destination: str, index: int, **more: Json) -> Json:
    return {"source_type": source, "destination_type": destination, "boot_index": index, **more}


def opa_data() -> Json:
    """The same inventory, indexed as a Rego author would index it."""
    data = {
        kind: {item["id"]: item for item in SAMPLE[kind] if "id" in item}
        for kind in ("flavors", "images", "volumes", "servers")
    }
    names = {flavor["name"]: True for flavor in data["flavors"].values()}
    return {**data, "flavor_names": names, "tokens": SAMPLE["tokens"]}


def _boot(rng: random.Random) -> Json:
    diskless, image = rng.random() < 0.5, rng.choice(IMAGES)
    server: Json = {
        "name": f"vm-{rng.randrange(10**6)}",
        "flavorRef": rng.choice(_DISKLESS if diskless else _ORDINARY),
        "networks": [{"uuid": str(uuid.UUID(int=rng.getrandbits(128)))}],
        "metadata": {"owner": f"team-{rng.randrange(50)}"},
        "min_count": 1,
        "max_count": 1,
    }
    disks = []
    if rng.random() < (0.85 if diskless else 0.3):
        size = rng.choice([20, 50, 80, "100"])
        disks.append(mapping("image", "volume", 0, uuid=image, volume_size=size))
    else:
        server["imageRef"] = image
        if rng.random() < 0.5:  # as the openstack client sends it
            disks.append(mapping("image", "local", 0, uuid=image, delete_on_termination=True))
    if disks and rng.random() < 0.3:
        destination = rng.choice(["volume", "volume", "volume", "local"])
        disks.append(mapping("blank", destination, -1, volume_size=10))
    if disks:
        server["block_device_mapping_v2"] = disks
    return envelope("POST", "servers", {"server": server})


def _resize(rng: random.Random) -> Json:
    body = {"resize": {"flavorRef": rng.choice([*_ORDINARY, "101", "102"])}}
    return envelope("POST", f"servers/{rng.choice(_SERVERS)}/action", body)


def _flavor_write(rng: random.Random) -> Json:
    token = "demo-admin" if rng.random() < 0.8 else "demo-member"
    if rng.random() < 0.2:
        return envelope("DELETE", f"flavors/{rng.choice(_ORDINARY)}", None, token)
    flavor = {"name": f"f-{rng.randrange(10**6)}", "ram": 512 << rng.randrange(6), "vcpus": 2}
    shapes: list[Json] = [
        {"disk": 20, "swap": 512},
        {"local_disks": False},
        {"local_disks": False, "disk": 20},
        {"disk": 20, "name": "m1.small"},
        {},
    ]
    body = {"flavor": flavor | rng.choices(shapes, [10, 6, 1, 1, 1])[0]}
    return envelope("POST", "flavors", body, token)
