"""A seeded mix of calls: 70% boots, 15% resizes and 15% flavor writes."""

import random
import uuid
from collections.abc import Callable
from importlib import resources

import orjson

from webhook.calls.envelope import from_envelope
from webhook.judge import Judge
from webhook.model import Json, Source

SAMPLE: Json = orjson.loads(resources.files("webhook.facts").joinpath("sample.json").read_bytes())
IMAGES = [image["id"] for image in SAMPLE["images"][:4]]
_SERVERS = [server["id"] for server in SAMPLE["servers"][:4]]
_ORDINARY, _DISKLESS = ["2", "3", "4", "5", "6"], ["101", "101", "102", "102", "102", "103"]
# How often `large_inventory` copies each thing, so that 100,000 calls can all differ.
_FLAVOR_COPIES, _COPIES = 50, 100
_MAX_DRAWS = 1000  # in search of one call that is unlike the earlier ones


class Chance(random.Random):
    """Seeded choices. With `copies`, an id of the sample stands for any one of its copies."""

    def __init__(self, *, copies: bool) -> None:
        super().__init__(1)
        self._copies = copies

    def flavor(self, ids: list[str]) -> str:
        return self._any(ids, _FLAVOR_COPIES)

    def one_of(self, ids: list[str]) -> str:
        return self._any(ids, _COPIES)

    def _any(self, ids: list[str], count: int) -> str:
        chosen = self.choice(ids)
        return _copy_of(chosen, self.randrange(count)) if self._copies else chosen


Maker = Callable[[Chance], Json]


def envelopes(count: int = 1000) -> list[Json]:
    """The mix, on the sample inventory."""
    rng = Chance(copies=False)
    return [make(rng) for make in mix(count)]


def mix(count: int) -> list[Maker]:
    return random.Random(1).choices([_boot, _resize, _flavor_write], [70, 15, 15], k=count)


def lean_mix(count: int) -> list[Maker]:
    """The four kinds of boot that lean-twin.rego can judge, in turn. The last is denied."""

    def boot(flavor: str, **fields: Json) -> Json:
        server = {"name": "vm", "flavorRef": flavor, **fields}
        return envelope("POST", "servers", {"server": server})

    def on_volume(rng: Chance, root: Json) -> Json:
        data = mapping("blank", "volume", -1, volume_size=rng.randrange(1, 1000))
        return boot(rng.flavor(["101", "102"]), block_device_mapping_v2=[root, data])

    makers: list[Maker] = [
        lambda rng: boot(rng.flavor(_ORDINARY), imageRef=rng.one_of(IMAGES)),
        lambda rng: on_volume(rng, mapping("volume", "volume", 0, uuid=SAMPLE["volumes"][0]["id"])),
        lambda rng: on_volume(
            rng, mapping("image", "volume", 0, uuid=rng.one_of(IMAGES), volume_size=100)
        ),
        lambda rng: boot(rng.flavor(["101", "102"]), imageRef=rng.one_of(IMAGES)),
    ]
    return [makers[number % len(makers)] for number in range(count)]


def distinct_envelopes(makers: list[Maker], judge: Judge, inventory: Source) -> list[Json]:
    """A call from each maker, on `large_inventory`, of which no two look alike to the rules.

    Calls that differ only in a name or id that no rule reads would reward a server for remembering
    its answers. So a call is drawn again if the judge's variables for it have been seen before.
    """
    rng, seen = Chance(copies=True), set[int]()

    def distinct(make: Maker) -> Json:
        for _ in range(_MAX_DRAWS):
            call = make(rng)
            if (reading := hash(_as_rules_see(call, judge, inventory))) not in seen:
                seen.add(reading)
                return call
        raise ValueError(f"The inventory is too small for {len(makers):,} calls that all differ.")

    return [distinct(make) for make in makers]


def _as_rules_see(call: Json, judge: Judge, inventory: Source) -> bytes:
    """The call's variables, but for the raw request, of which a rule reads only a little."""
    facts = judge.judge(from_envelope(call), inventory).facts
    values = {name: value for name, value in facts.values.items() if name != "request"}
    return orjson.dumps([values, *(subject.after.values for subject in facts.subjects)])


def large_inventory() -> Json:
    """The sample, with many copies of the flavors, images, servers and tokens that calls name."""

    def copies(kind: str, ids: list[str], count: int) -> list[Json]:
        return [
            item | {"id": _copy_of(item["id"], n), "name": _copy_of(item["name"], n)}
            for item in SAMPLE[kind]
            if item.get("id") in ids
            for n in range(count)
        ]

    servers = copies("servers", _SERVERS, _COPIES)
    for number, server in enumerate(servers):
        name = _copy_of(server["flavor"]["original_name"], number % _COPIES)
        server["flavor"] = server["flavor"] | {"original_name": name}
    tokens = {
        _copy_of(token, n): caller | {"roles": [*caller["roles"], f"team-{n}"]}
        for token, caller in SAMPLE["tokens"].items()
        for n in range(_COPIES)
    }
    return SAMPLE | {
        "flavors": SAMPLE["flavors"] + copies("flavors", _ORDINARY + _DISKLESS, _FLAVOR_COPIES),
        "images": SAMPLE["images"] + copies("images", IMAGES, _COPIES),
        "servers": SAMPLE["servers"] + servers,
        "tokens": SAMPLE["tokens"] | tokens,
    }


def _copy_of(name: str, number: int) -> str:
    """The id or name of a copy. That of a UUID is a UUID too."""
    if "-0000-" in name:
        return name.replace("-0000-", f"-{number + 1:04x}-", 1)
    return f"{name}.{number}"


def envelope(method: str, path: str, body: Json, token: str = "demo-member") -> Json:
    headers = {
        "Content-Type": "application/json",
        "OpenStack-API-Version": "compute 2.90",
        "X-Auth-Token": token,
    }
    return {"method": method, "path": f"/v2.1/{path}", "headers": headers, "body": body}


def mapping(source: str, destination: str, index: int, **more: Json) -> Json:
    return {"source_type": source, "destination_type": destination, "boot_index": index, **more}


def opa_data(inventory: Json) -> Json:
    """The same inventory, indexed as a Rego author would index it."""
    data = {
        kind: {item["id"]: item for item in inventory[kind] if "id" in item}
        for kind in ("flavors", "images", "volumes", "servers")
    }
    names = {flavor["name"]: True for flavor in data["flavors"].values()}
    return {**data, "flavor_names": names, "tokens": inventory["tokens"]}


def _boot(rng: Chance) -> Json:
    diskless, image = rng.random() < 0.5, rng.one_of(IMAGES)
    server: Json = {
        "name": f"vm-{rng.randrange(10**6)}",
        "flavorRef": rng.flavor(_DISKLESS if diskless else _ORDINARY),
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


def _resize(rng: Chance) -> Json:
    body = {"resize": {"flavorRef": rng.flavor([*_ORDINARY, "101", "102"])}}
    return envelope("POST", f"servers/{rng.one_of(_SERVERS)}/action", body)


def _flavor_write(rng: Chance) -> Json:
    token = rng.one_of(["demo-admin"] * 4 + ["demo-member"])
    if rng.random() < 0.2:
        return envelope("DELETE", f"flavors/{rng.flavor(_ORDINARY)}", None, token)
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
