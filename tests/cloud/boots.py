"""Seeded boot requests: mostly ones that Nova builds, spelled in as many ways as it takes."""

import json
import random
from typing import NamedTuple

from tests.cloud.rig.accounts import PROJECT
from tests.cloud.rig.seed import seed_id

NO_LOCAL_DISKS = ("50", "51")  # the flavors that carry admission:local_disks=false
FLAVORS = [*NO_LOCAL_DISKS * 6, "10", "11", "20", "30", "30", "31", "32", "40"]
PLAIN_IMAGES = [seed_id("a", number) for number in (1, 1, 1, 2, 3, 5, 6, 11)]
MAPPING_IMAGES = [seed_id("a", number) for number in (7, 8, 9, 10, 14)]
BOOTABLE_VOLUMES = [seed_id("b", number) for number in (1, 3, 6)]
DATA_VOLUME = seed_id("b", 2)
SNAPSHOTS = [seed_id("c", number) for number in (1, 1, 2, 3)]
VERSIONS = [None, 1, 19, 32, 37, 42, 52, 60, 67, 74, 90, 94, 100, 104]


class Boot(NamedTuple):
    who: str
    method: str
    target: str
    headers: dict[str, str]
    body: str
    flavor: str

    @property
    def volumes(self):
        """Those that it would attach. Another boot cannot have them at the same time."""
        return {id_ for id_ in (*BOOTABLE_VOLUMES, DATA_VOLUME) if id_ in self.body}


def generate(count, seed):
    return [_Dice(f"{seed}/{number}").boot(f"boot-{number}") for number in range(count)]


class _Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def one(self, *options):
        return self.choice(options)

    def boot(self, name):
        flavor = self.choice(FLAVORS)
        self.has_swap, self.has_ephemeral = flavor in ("30", "31"), flavor in ("30", "32")
        disks = self.choices([self.image_only, self.legacy, self.v2], [1, 3, 8])[0]()
        server = {"name": name, "flavorRef": self.flavor_ref(flavor), **disks}
        if self.chance(0.1):
            server["config_drive"] = self.one(True, "True")
        if self.chance(0.02):
            server["max_count"] = self.one(2, "2")

        method, target, headers = self.route()
        minor = self.choice(VERSIONS)
        if minor is not None:
            headers |= self.one(
                {"OpenStack-API-Version": f"compute 2.{minor}"},
                {"X-OpenStack-Nova-API-Version": f"2.{minor}"},
            )
        if target.startswith("/v2/"):  # it ignores microversions, and drops unknown keys
            server |= self.one({}, {"Block_Device_Mapping_V2": [self.volume_root()]})
        elif (minor or 0) >= 37:
            server["networks"] = "none"

        body = json.dumps({"server": server})
        if self.chance(0.05):  # of two equal keys, the last counts
            decoy = self.one("volume", "local")
            key = '"destination_type": '
            body = body.replace(key, f'{key}"{decoy}", {key}')
        # Only an admin may put a local root on a flavor whose disk is 0.
        return Boot(self.one("admin", "member"), method, target, headers, body, flavor)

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
        return self.choice(MAPPING_IMAGES if self.chance(0.3) else PLAIN_IMAGES)

    def number(self, value):
        return value if self.chance(0.6) else self.one(str(value), f"0{value}", f"{value}\n")

    def size(self):
        return self.number(self.one(5, 10, 20, 40, 40, 40, 50))

    def image_only(self):
        empty = self.one({}, {}, {"block_device_mapping": []}, {"block_device_mapping_v2": []})
        return {"imageRef": self.choice(MAPPING_IMAGES + PLAIN_IMAGES[:3]), **empty}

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
            {"source_type": "volume", "uuid": DATA_VOLUME, **to_volume},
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

    def bend(self, mapping):
        """Now and then, make a mapping mean something other than it seems to."""
        if self.chance(0.06):
            mapping.pop("destination_type", None)
        if self.chance(0.07):
            mapping["no_device"] = self.one(True, True, "false", 1, False, None, "")
        if self.chance(0.02):
            mapping["boot_index"] = self.one(None, -1, 1, "none")
        if self.chance(0.2):
            mapping["delete_on_termination"] = self.one(True, "False")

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
        volume = {"volume_id": self.choice(BOOTABLE_VOLUMES) if first else DATA_VOLUME}
        virtual = {"virtual_name": self.one("swap", "ephemeral0", "ephemeral1", "root")}
        odd = [virtual, virtual | snapshot, snapshot | {"no_device": True}, {"no_device": True}]
        plain = [snapshot, snapshot, volume] * (4 if first else 1)
        return {"device_name": name, **self.choice(plain + odd)}
