"""A small cloud in plain Python: its state, how one is drawn at random, and its inventory."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

PROJECT = "d3e0a1c25b7f4e089c6d2f41a8b7c950"


class Flavor(NamedTuple):
    id: str
    vcpus: int
    ram_mb: int
    disk_gb: int


class Host(NamedTuple):
    name: str
    zone: str
    enabled: bool


class Disk(NamedTuple):
    id: str  # empty for a local disk
    role: str
    destination: str
    size_gb: int


class Caller(NamedTuple):
    user_id: str
    roles: tuple[str, ...]


# Memory and disk do not grow with the vCPUs, so a resize can help one check and harm another.
FLAVORS = (
    Flavor("f1", 1, 1024, 10),
    Flavor("f2", 2, 8192, 40),
    Flavor("f3", 4, 2048, 20),
    Flavor("f4", 4, 4096, 80),
    Flavor("f5", 8, 4096, 40),
)
IMAGES = {
    "debian": "aaaaaaaa-0000-4000-8000-000000000001",
    "ubuntu": "aaaaaaaa-0000-4000-8000-000000000002",
    "windows": "aaaaaaaa-0000-4000-8000-000000000003",
}
VOLUMES = tuple(
    Disk(f"bbbbbbbb-0000-4000-8000-{number:012d}", "data", "volume", size)
    for number, size in enumerate((10, 30, 30, 50, 100, 100, 200, 300) * 2)
)
CALLERS = (Caller("alice", ("member",)), Caller("root", ("admin", "member")))
NAMES = ("web", "web-1", "web-2", "db", "legacy-a", "legacy-db", "Web")
TAGS = ("prod", "PROD", "pröd", "prod ", "web", "Web", "big")
KEYS = ("owner", "OWNER", "owner ", "cc", "env", "énv")
VALUES = ("", "prod", "dev", "alice")
HOST_NAMES = ("e1", "e2", "w1", "w2", "n1")
ZONES = ("east", "west", "nova")


@dataclass(frozen=True)
class Server:
    id: str
    name: str
    flavor: Flavor
    image: str
    metadata: dict[str, str]
    tags: frozenset[str]
    volumes: tuple[Disk, ...] = ()
    status: str = "ACTIVE"
    locked: bool = False
    host: str = ""
    zone: str = ""
    pin: str | None = None
    origin: "Server | None" = None  # the server before a resize that is not yet confirmed
    last_run: "Server | None" = field(default=None, repr=False)  # before it was last shelved

    @property
    def disks(self):
        return (Disk("", "root", "local", self.flavor.disk_gb), *self.volumes)

    def on(self, host):
        return replace(self, host=host.name, zone=host.zone)

    def offloaded(self):
        return replace(
            self, status="SHELVED_OFFLOADED", host="", zone=self.pin or "", last_run=self
        )


@dataclass(frozen=True)
class Cloud:
    hosts: tuple[Host, ...]
    named_zones: tuple[str, ...]  # those that an aggregate names
    lists_aggregates: bool
    servers: tuple[Server, ...] = ()

    def open_hosts(self, zone):
        """Where the scheduler may put a server that asks for this zone, or for none."""
        is_bound = zone in self.named_zones
        return [host for host in self.hosts if host.enabled and (host.zone == zone or not is_bound)]

    def free_volumes(self):
        attached = {volume for server in self.servers for volume in server.volumes}
        return [volume for volume in VOLUMES if volume not in attached]

    def having(self, *servers):
        """The cloud with these servers, in place of any that have their ids."""
        by_id = {server.id: server for server in (*self.servers, *servers)}
        return replace(self, servers=tuple(by_id.values()))

    def without(self, server):
        return replace(self, servers=tuple(each for each in self.servers if each.id != server.id))


def some(rng, items, most):
    return rng.sample(items, rng.randint(0, min(most, len(items))))


def random_metadata(rng):
    return {key: rng.choice(VALUES) for key in some(rng, KEYS, 4)}


def random_id(rng):
    return f"dddddddd-0000-4000-8000-{rng.getrandbits(48):012x}"


def random_cloud(rng):
    zone_of = {zone[0]: zone for zone in ZONES}
    hosts = tuple(Host(name, zone_of[name[0]], rng.random() < 0.7) for name in HOST_NAMES)
    lists_aggregates = rng.random() < 0.5
    names_nova = lists_aggregates and rng.random() < 0.3
    cloud = Cloud(hosts, ZONES if names_nova else ("east", "west"), lists_aggregates)
    for _ in range(3):
        cloud = cloud.having(_random_server(rng, cloud))
    return cloud


def _random_server(rng, cloud):
    host = rng.choice(cloud.hosts)
    server = Server(
        id=random_id(rng),
        name=rng.choice(NAMES),
        flavor=rng.choice(FLAVORS),
        image=rng.choice(list(IMAGES)),
        metadata=random_metadata(rng),
        tags=frozenset(some(rng, TAGS, 4)),
        volumes=tuple(some(rng, cloud.free_volumes(), 3)),
        status=rng.choice(("ACTIVE", "ACTIVE", "ACTIVE", "SHUTOFF")),
        locked=rng.random() < 0.2,
        pin=rng.choice((host.zone, None)),
    ).on(host)
    return server.offloaded() if rng.random() < 0.2 else server
