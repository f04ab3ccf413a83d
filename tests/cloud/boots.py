"""Seeded boot requests: mostly ones that Nova builds, spelled in as many ways as it takes."""

import itertools
import json
import random
import uuid
from typing import NamedTuple

from tests.cloud.rig.accounts import PROJECT
from tests.cloud.rig.seed import seed_id

NO_LOCAL_DISKS = ("50", "51", "52")  # the flavors that carry admission:local_disks=false
FLAVORS = [*("50", "51") * 6, "52", "52", "10", "11", "20", "30", "30", "31", "32", "40"]
PLAIN_IMAGES = [seed_id("a", number) for number in (1, 1, 1, 2, 3, 5, 6, 11, 17, 17)]
MAPPING_IMAGES = [seed_id("a", number) for number in (7, 8, 9, 10, 14)]
BOOTABLE_VOLUMES = [seed_id("b", number) for number in (1, 3, 6, 7, 8)]
VOLUMES = [*BOOTABLE_VOLUMES, seed_id("b", 2)]
SNAPSHOTS = [seed_id("c", number) for number in (1, 1, 2, 3, 4)]
VERSIONS = [None, 1, 19, 32, 37, 42, 52, 60, 67, 67, 74, 79, 90, 94, 100, 104]
VOLUME_TYPES = ["fast", "bulk", seed_id("e", 1), seed_id("e", 2), "__DEFAULT__", "", None]
ZEROS = (0, "0", "00", "-0")  # spellings of the root's boot_index
KEY_PAIR = "generated"
HINTS = {
    "different_host": [seed_id("d", 1)], "same_host": seed_id("d", 1), "query": "[]", "cidr": "/8",
    "build_near_host_ip": "192.0.2.1", "target_cell": "cell1", "different_cell": ["cell2"],
    "group": seed_id("4", 3),
}  # fmt: skip
NETWORKS = [
    {"uuid": seed_id("f", 1)},
    {"uuid": seed_id("f", 1), "fixed_ip": "10.1.1.1"},
    {"uuid": seed_id("f", 2), "tag": "nic"},
    {"port": seed_id("2", 1)},
]
# The keys of a boot that are not about disks: (key, value, first and last microversion).
OTHER_KEYS = [
    ("OS-DCF:diskConfig", "AUTO", 1, 104), ("accessIPv4", "192.0.2.1", 1, 104),
    ("accessIPv6", "2001:db8::1", 1, 104), ("adminPass", "secret", 1, 104),
    ("availability_zone", "nova", 1, 104), ("config_drive", "True", 1, 104),
    ("description", "text", 19, 104), ("host", "compute2", 74, 104),
    ("hostname", "guest", 90, 104), ("hypervisor_hostname", "compute2", 74, 104),
    ("key_name", KEY_PAIR, 1, 104), ("metadata", {"root_device_name": "vdb"}, 1, 104),
    ("min_count", "1", 1, 104), ("personality", [{"path": "/a", "contents": "YQ=="}], 1, 56),
    ("return_reservation_id", True, 1, 104), ("security_groups", [{"name": "default"}], 1, 104),
    ("tags", ["a"], 52, 104), ("trusted_image_certificates", ["a"], 63, 104),
    ("user_data", "YQ==", 1, 104),
]  # fmt: skip
# Columns of Nova's database. We refuse an image whose mappings set one.
DATABASE_KEYS = {
    "id": 1, "deleted": True, "deleted_at": "2020-01-01T00:00:00Z",
    "attachment_id": seed_id("9", 1),
}  # fmt: skip


class Boot(NamedTuple):
    who: str
    method: str
    target: str
    headers: dict[str, str]
    body: str
    name: str
    image: dict | None  # to put in Glance first

    @property
    def volumes(self):
        """Those that it would attach. Another boot cannot have them at the same time."""
        text = f"{self.body} {self.image}"
        return {id_ for id_ in VOLUMES if id_ in text}

    @property
    def is_networked(self):
        return '"networks": [' in self.body

    @property
    def shares_a_device_name(self):
        """Whether two mappings of its request, or two of its image, have the same name."""
        asked = json.loads(self.body)["server"].get("block_device_mapping_v2", [])
        carried = json.loads((self.image or {}).get("block_device_mapping", "[]"))
        return any(
            first.get("device_name", "first").removeprefix("/dev/")
            == later.get("device_name", "later").removeprefix("/dev/")
            for mappings in (asked, carried)
            for first, later in itertools.combinations(mappings, 2)
        )

    @property
    def image_sets_database_keys(self):
        entries = json.loads((self.image or {}).get("block_device_mapping", "[]"))
        return any(entry.get(key) for entry in entries for key in DATABASE_KEYS)


def generate(count, seed):
    return [_Dice(f"{seed}/{number}").boot(f"boot-{number}") for number in range(count)]


def sharing_a_device_name():
    """Such boots are rare in one run, so these come from a long one, and from `_pairs`."""
    long_run = generate(2000, "26")
    return [*(_copy_of(boot) for boot in long_run if boot.shares_a_device_name), *_pairs()]


def _copy_of(boot):
    """With its own name and image id, since Glance takes an id only once, even after a reset."""
    name, body, image = f"26-{boot.name}", boot.body.replace('"boot-', '"26-boot-'), boot.image
    if image:
        image = image | {"id": str(uuid.uuid4())}
        body = body.replace(boot.image["id"], image["id"])
    return boot._replace(name=name, body=body, image=image)


def _pairs():
    """A boot for each ordered pair of kinds of mapping, in which both have the name vdb."""
    image, volumes = PLAIN_IMAGES[0], itertools.cycle(BOOTABLE_VOLUMES)
    to_volume, to_local = {"destination_type": "volume"}, {"destination_type": "local"}
    from_image = {"source_type": "image", "uuid": image}
    new_root = from_image | to_volume | {"boot_index": 0, "volume_size": 3}
    kinds = {
        "root": new_root | {"volume_type": "fast", "delete_on_termination": True},
        "old-root": {"source_type": "volume", "boot_index": 0, **to_volume},
        "local-root": from_image | to_local | {"boot_index": 0},
        "blank": {"source_type": "blank", "volume_size": 2, "volume_type": "bulk", **to_volume},
        "old": {"source_type": "volume", **to_volume},
        "ephemeral": {"source_type": "blank", "volume_size": 1, **to_local},
        "nowhere": {"source_type": "blank", "volume_size": 4},
        "none": {"no_device": True},
    }

    def mapping(kind):
        volume = {"uuid": next(volumes)} if kind.startswith("old") else {}
        return kinds[kind] | volume | {"device_name": "vdb"}

    for pair in itertools.product(kinds, repeat=2):
        if (roots := sum(kind.endswith("root") for kind in pair)) < 2:
            server = {
                "name": "-then-".join(pair),
                "flavorRef": "32",
                "imageRef": image,
                "networks": "none",
                "block_device_mapping_v2": [*map(mapping, pair), *[new_root][roots:]],
            }
            headers = {"Content-Type": "application/json", "OpenStack-API-Version": "compute 2.79"}
            body = json.dumps({"server": server})
            yield Boot("admin", "POST", "/v2.1/servers", headers, body, server["name"], None)


class _Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def one(self, *options):
        return self.choice(options)

    def boot(self, name):
        flavor = self.choice(FLAVORS)
        self.has_swap, self.has_ephemeral = flavor in ("30", "31", "52"), flavor in ("30", "32")
        method, target, headers = self.route()
        minor = self.choice(VERSIONS)
        # /v2 ignores microversions, and drops the keys that it does not know.
        self.is_v2, self.minor = target.startswith("/v2/"), minor or 1
        self.own_image = None
        image = self.new_image() if self.chance(0.3) else None
        self.own_image = image and image["id"]

        weights = [3 if image else 1, 3, 8]
        disks = self.choices([self.image_only, self.legacy, self.v2], weights)[0]()
        server = {"name": name, "flavorRef": self.flavor_ref(flavor), **disks}
        for key, value, first, last in OTHER_KEYS:
            if self.takes(first, last) and self.chance(0.03):
                server[key] = value
        if self.chance(0.02):
            server["max_count"] = self.one(2, "2")

        if minor is not None:
            headers |= self.one(
                {"OpenStack-API-Version": f"compute 2.{minor}"},
                {"X-OpenStack-Nova-API-Version": f"2.{minor}"},
            )
        if self.is_v2:
            server |= self.one({}, {"Block_Device_Mapping_V2": [self.volume_root()]})
        elif self.minor >= 42 and self.chance(0.02):
            server["networks"] = [self.choice(NETWORKS)]
        elif self.minor >= 37:
            server["networks"] = "none"

        body = json.dumps({"server": server, **self.hints()})
        if self.chance(0.05):  # of two equal keys, the last counts
            decoy = self.one("volume", "local")
            key = '"destination_type": '
            body = body.replace(key, f'{key}"{decoy}", {key}')
        image = image if image and image["id"] in body else None
        # Only an admin may put a local root on a flavor whose disk is 0.
        return Boot(self.one("admin", "member"), method, target, headers, body, name, image)

    def takes(self, first, last=104):
        return self.is_v2 or first <= self.minor <= last

    def hints(self):
        keys = [
            key for key in ("os:scheduler_hints", "OS-SCH-HNT:scheduler_hints") if self.chance(0.05)
        ]
        return {key: dict(self.sample(sorted(HINTS.items()), 2)) for key in keys}

    def route(self):
        headers = {"Content-Type": self.one(*["application/json"] * 5, "text/plain")}
        if self.chance(0.6):
            return "POST", "/v2.1/servers", headers
        return self.one(
            ("POST", "/v2/servers", headers),
            ("POST", f"/v2/{PROJECT}/servers", headers),
            ("POST", f"/v2.1/{PROJECT}/servers", headers),
            ("POST", "/v2.1//servers", headers),
            ("POST", "/v2.1%2F%73ervers", headers),
            ("POST", "/v2.1/servers%0A", headers),
            ("PUT", "/v2.1/servers?_method=post", headers),
            ("PUT", "/v2.1/servers?_method=GET&_method=POST", headers),
            ("POST", "/servers", {"Content-Type": "application/json;version=2.1/x"}),
        )

    def flavor_ref(self, id_):
        if self.chance(0.7):
            return id_
        url = f"http://nova.example/v2.1/flavors/{id_}"
        return self.one(int(id_), url, f"10/{id_}", f"{id_}?10", f"{id_}#10", f"x:{id_}", f" {id_}")

    def image(self):
        if self.own_image and self.chance(0.85):
            return self.own_image
        return self.choice(MAPPING_IMAGES if self.chance(0.3) else PLAIN_IMAGES)

    def number(self, value):
        return value if self.chance(0.6) else self.one(str(value), f"0{value}", f"{value}\n")

    def size(self):
        return self.number(self.one(5, 10, 20, 40, 40, 40, 41, 45, 50, 60))

    def image_only(self):
        empty = self.one({}, {}, {"block_device_mapping": []}, {"block_device_mapping_v2": []})
        image = self.own_image or self.choice(MAPPING_IMAGES + PLAIN_IMAGES[:3])
        return {"imageRef": image, **empty}

    # An image that carries mappings

    def new_image(self):
        image = {"id": str(uuid.UUID(int=self.getrandbits(128), version=4))}
        syntax = self.one("v2", "v2", "v2", "v2", "legacy", None)
        if syntax == "v2":
            entries = [self.one(self.volume_root, self.volume_root, self.local_root)()]
            entries = self.one(entries, []) + [self.extra_disk(n) for n in range(self.one(0, 1, 2))]
            image["bdm_v2"] = self.one("True", "False")
            image["block_device_mapping"] = json.dumps([self.as_stored(one) for one in entries])
        elif syntax:
            image["block_device_mapping"] = json.dumps(self.legacy()["block_device_mapping"])
        if self.chance(0.2) or not syntax:
            virtual = [("swap", "vdc"), ("ephemeral0", "vdb"), ("root", "sda"), ("ami", "vda")]
            chosen = [{"virtual": kind, "device": name} for kind, name in self.sample(virtual, 2)]
            image["mappings"] = json.dumps(chosen)
        if self.chance(0.2):
            image["root_device_name"] = self.one("/dev/vda", "vda", "/dev/sda", "vdb")
        if self.chance(0.2):
            image["cinder_img_volume_type"] = self.choice(VOLUME_TYPES[:4])
        return image

    def as_stored(self, mapping):
        """An image's mappings are in the form that Nova stores, and no schema checks them."""
        if id_ := mapping.pop("uuid", None):
            mapping[f"{mapping['source_type']}_id"] = id_
        self.bend(mapping, in_image=True)
        if self.chance(0.03):
            mapping |= [self.choice(sorted(DATABASE_KEYS.items()))]
        if self.chance(0.15):
            mapping |= self.one(
                {"uuid": str(uuid.UUID(int=self.getrandbits(128)))},
                {"deleted": False, "deleted_at": None, "attachment_id": None},
                {"instance_uuid": seed_id("d", 1)},
                {"created_at": "2020-01-01T00:00:00Z", "updated_at": None},
                {"encrypted": False, "encryption_format": None, "encryption_options": None},
                {"encryption_secret_uuid": None},
                {"volume_size": self.one(0, None, "", 41.0)},
            )
        return mapping

    # block_device_mapping_v2

    def v2(self):
        local = self.chance(0.3)
        root = self.local_root() if local else self.volume_root()
        mappings = [root] if self.chance(0.92) else []
        for position in range(self.one(0, 0, 1, 1, 2)):
            mappings.append(self.extra_disk(position))
        for mapping in mappings:
            self.bend(mapping)
        self.shuffle(mappings)
        server = {"block_device_mapping_v2": mappings}
        if local or root not in mappings:
            server["imageRef"] = root["uuid"] if root["source_type"] == "image" else self.image()
        else:
            server |= self.one({}, {}, {"imageRef": ""}, {"imageRef": self.image()})
        if self.chance(0.05):
            server["block_device_mapping"] = []
        return server

    def local_root(self):
        source = self.one(*[{"source_type": "image", "uuid": self.image()}] * 5, self.source())
        return {**source, "destination_type": "local", "boot_index": self.zero()}

    def volume_root(self):
        root = {**self.source(), "destination_type": "volume", "boot_index": self.zero()}
        return root | self.one({}, {}, {"device_name": self.one("vda", "/dev/vda", "/dev/sda")})

    def zero(self):
        return 0 if self.chance(0.6) else self.one("0", "0", "00", "-0", 0.0)

    def source(self):
        image = {"source_type": "image", "uuid": self.image(), "volume_size": self.size()}
        snapshot = {"source_type": "snapshot", "uuid": self.choice(SNAPSHOTS)}
        return self.one(
            image,
            image,
            image,
            snapshot | self.one({}, {"volume_size": self.size()}),
            {"source_type": "volume", "uuid": self.choice(BOOTABLE_VOLUMES)},
            {"source_type": "blank", "volume_size": self.size()},
        )

    def extra_disk(self, position):
        blank = {"source_type": "blank", "destination_type": "local"}
        swap = blank | {"guest_format": self.one("swap", "swap", "SWAP")}
        to_volume = {"destination_type": "volume"}
        disk = self.one(
            blank | self.local_size(self.has_ephemeral, 2),
            swap | self.local_size(self.has_swap, 256),
            self.source() | to_volume,
            self.source() | to_volume,
            {"source_type": "blank", "volume_size": self.size(), **to_volume},
            {"source_type": "volume", "uuid": self.choice(VOLUMES), **to_volume},
            {"no_device": True, "device_name": self.one("/dev/vdb", "vdb", "/dev/vdc")},
        )
        indexes = [{"boot_index": index} for index in (-1, -1, "-1", None, position + 1)]
        disk |= self.one({}, *indexes)
        # An image's own mapping gives way to the request's of the same name.
        return disk | self.one(
            {}, {}, {"device_name": f"{self.one('', '/dev/')}vd{'bc'[position]}"}
        )

    def local_size(self, flavor_has_room, size):
        sized = flavor_has_room or self.chance(0.1)
        return self.one({}, {"volume_size": self.number(size)}) if sized else {}

    def bend(self, mapping, in_image=False):
        """Now and then, make a mapping mean something other than it seems to."""
        if self.chance(0.06):
            mapping.pop("destination_type", None)
        if self.chance(0.07):
            mapping["no_device"] = self.one(True, True, "false", 1, False, None, "")
        if self.chance(0.02):
            mapping["boot_index"] = self.one(None, -1, 1, "none")
        self.add_shared_keys(mapping)
        for key, ids in (
            ("image_id", PLAIN_IMAGES + MAPPING_IMAGES[:2]),
            ("volume_id", VOLUMES),
            ("snapshot_id", SNAPSHOTS),
        ):
            if self.chance(0.09):
                mapping.setdefault(key, self.choice(ids))
        is_new = mapping.get("destination_type") == "volume" and mapping["source_type"] != "volume"
        if (in_image or self.takes(67)) and self.chance(0.4 if is_new else 0.03):
            mapping["volume_type"] = self.choice(VOLUME_TYPES)
        for key, values, is_taken in (
            ("guest_format", ["swap", "ext4"], True),
            ("device_type", ["disk", "cdrom"], True),
            ("disk_bus", ["virtio", "scsi"], True),
            ("device_name", ["vda", "vdb", "/dev/vdb"], True),
            ("virtual_name", ["swap", "ephemeral0"], self.chance(0.2)),  # Nova then refuses it
            ("tag", ["data"], in_image or self.takes(42)),
        ):
            if is_taken and self.chance(0.04):
                mapping[key] = self.choice(values)

    def add_shared_keys(self, mapping):
        """Those that both syntaxes have."""
        if self.chance(0.3):
            mapping["delete_on_termination"] = self.one(True, False, "False", "yes", "ON", "0")
        if self.chance(0.03):
            mapping["connection_info"] = json.dumps({"driver_volume_type": "local", "data": {}})

    # The legacy block_device_mapping

    def legacy(self):
        names = [self.one("vda", "vda", "/dev/vda", "/dev/vda", "/dev/sda", "xvda", "vda1", "vdd")]
        names += self.sample(["/dev/vdb", "vdc"], self.one(0, 0, 1, 2))
        mappings = [self.legacy_mapping(name, first=name == names[0]) for name in names]
        self.shuffle(mappings)
        image = self.one({"imageRef": self.image()}, {"imageRef": self.image()}, {})
        return {"block_device_mapping": mappings, **image}

    def legacy_mapping(self, name, first):
        snapshot = {"snapshot_id": self.choice(SNAPSHOTS), "volume_size": self.size()}
        volume = {"volume_id": self.choice(BOOTABLE_VOLUMES if first else VOLUMES)}
        virtual = {"virtual_name": self.one("swap", "ephemeral0", "ephemeral1", "root")}
        odd = [virtual, virtual | snapshot, snapshot | {"no_device": True}, {"no_device": True}]
        odd += [snapshot | volume, virtual | volume, volume | {"volume_size": self.size()}]
        plain = [snapshot, snapshot, volume] * (4 if first else 1)
        mapping = {"device_name": name, **self.choice(plain + odd)}
        self.add_shared_keys(mapping)
        return mapping
