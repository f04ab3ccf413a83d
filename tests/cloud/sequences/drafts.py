"""Random calls of each kind. Nova accepts most of them, and a good share break a rule."""

from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote

from tests.cloud.rig.seed import seed_id
from tests.cloud.sequences.steps import V2, Step, spelt

# Those on either side of a change in what Nova reads.
VERSIONS = (V2, 1, 13, 24, 25, 26, 28, 29, 30, 37, 52, 54, 55, 56, 67, 68, 74, 77, 79, 85, 90, 91)
VERSIONS += (92, 93, 94, 95, 96, 104)
NAMES = (
    "app",
    "app-2",
    "  Web_é.1 ",
    "cache",
    "stopped",
    "db",
    "bad",
    "My Bad",
    "雲",
    "a+(b",
    "lab",
)
TAGS = ("backup", "by-member", "always-on", "pet", "scratch", "sandbox", "a b", "雲")
MARKS = ("gold", "classic", "no-west", "stateful", "web", "spread", "sealed")
ACCENTED = str.maketrans("aeo", "áéö")
FLAVORS = ("10", "10", "11", "12", "20", "21", "30", "50", "50", "51", "52")
IMAGES = tuple(seed_id("a", number) for number in (1, 1, 2, 15, 17, 19, 20))
NETWORKS = tuple(seed_id("f", number) for number in (1, 2, 3))
SECURITY_GROUPS = ("web", "web", "default", "wide-open", seed_id("3", 1), seed_id("3", 2))

RUNNING = ("ACTIVE",)
AT_REST = ("ACTIVE", "SHUTOFF")
ANY = (*AT_REST, "VERIFY_RESIZE", "RESCUE", "SHELVED", "SHELVED_OFFLOADED")


class Draft:
    """What a kind's function draws on. It returns the method, the path and the body."""

    def __init__(self, random, world, server, who, version):
        self.random, self.world, self.server = random, world, server
        self.who, self.version = who, version
        self.path = f"/servers/{server['id']}" if server else "/servers"

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def maybe(self, share, since=1, **keys):
        """These keys, sometimes, if the microversion takes them. /v2 gets them all the same."""
        return keys if (self.version >= since or self.version == V2) and self.chance(share) else {}

    def action(self, key, arguments=None):
        return "POST", f"{self.path}/action", {key: arguments}

    def twin(self, text, share=0.3, *, accents=True, spaces=True):
        """Sometimes another spelling, which MariaDB takes for the same text."""
        twins = [text.swapcase(), text.lower().rstrip()]
        twins += [text.translate(ACCENTED)] * accents + [text + " "] * spaces
        return self.pick(*twins) if self.chance(share) else text

    def name(self):
        return self.twin(self.pick(*NAMES), 0.2) + self.pick(
            "", "", str(self.random.randrange(100))
        )

    def hostname(self):
        return self.pick("host", "Other-Host", "bad-host")

    def tags(self):
        """No two are twins: on MariaDB, a boot with such tags never ends."""
        return [self.twin(tag, 0.2) for tag in self.random.sample(TAGS, self.pick(0, 1, 1, 2))]

    def key_name(self):
        return self.twin(self.pick("new", "old"), 0.4, spaces=False)

    def metadata(self):
        marks = {self.pick(*MARKS): self.pick("yes", "no")} if self.chance(0.4) else {}
        owners = self.maybe(0.85, owner=self.pick("ann", "bo", ""))
        return marks | owners | self.maybe(0.25, **{self.twin("owner", 1, accents=False): "cy"})

    def zone_and_host(self):
        name, host = self.pick(*self.world.hosts.items())
        return host.zone, self.twin(name, accents=False, spaces=False)

    def other_host(self):
        host = next(host for host in self.world.hosts if host != self.server["host"])
        return self.twin(host, accents=False, spaces=False)

    def forced(self, since):
        is_read = since <= self.version < 68
        return {"force": self.pick(True, "true", False, "0")} if is_read else {}


def boot(d):
    flavor = d.pick(*FLAVORS)
    server = {"name": d.name(), "flavorRef": flavor, "metadata": d.metadata()}
    server |= _disks(d, on_volume=d.chance(0.8 if flavor in ("20", "21", "50") else 0.15))
    server |= _networks(d) | _place(d)
    server |= d.maybe(0.3, 52, tags=d.tags()) | d.maybe(0.2, key_name=d.key_name())
    if d.chance(0.2):
        count = d.pick(2, "2", 2, 3)
        server |= {"max_count": count} | d.maybe(0.7, min_count=count)
    else:
        server |= d.maybe(0.25, 90, hostname=d.hostname())
    hints = {d.pick("os:scheduler_hints", "OS-SCH-HNT:scheduler_hints"): {"group": seed_id("4", 3)}}
    return "POST", d.path, {"server": server} | d.maybe(0.2, **hints)


def _disks(d, on_volume):
    def volume(source, size, **more):
        entry = {"source_type": source, "destination_type": "volume", "volume_size": size}
        entry |= d.maybe(0.3, 67, volume_type=d.pick("bulk", "fast", seed_id("e", 1)))
        return entry | d.maybe(0.3, delete_on_termination=d.pick(True, "True", False)) | more

    image = d.pick(*IMAGES)
    data = [volume("blank", 1)] if d.chance(0.15) else []
    if on_volume:
        root = d.pick(
            volume("image", 10, uuid=image, boot_index=0),
            volume("image", 12, uuid=image, boot_index="0"),
            {"source_type": "snapshot", "destination_type": "volume", "boot_index": 0}
            | {"uuid": seed_id("c", 4)},
        )
        return {"block_device_mapping_v2": [root, *data]} | d.maybe(0.2, imageRef=d.pick("", image))
    root = {"source_type": "image", "destination_type": "local", "uuid": image, "boot_index": 0}
    return {"imageRef": image} | ({"block_device_mapping_v2": [root, *data]} if data else {})


def _networks(d):
    """Few servers get a port, since it makes every later call on them slower."""
    if d.version >= 37 and d.chance(0.85):
        return {"networks": "none"}
    free = d.world.port_ids("") if d.chance(0.3) else []
    nic = {"port": d.pick(*free)} if free else {"uuid": d.pick(*NETWORKS)}
    return {"networks": [nic]} | d.maybe(0.5, security_groups=[{"name": d.pick(*SECURITY_GROUPS)}])


def _place(d):
    zone, host = d.zone_and_host()
    if d.who == "admin" and d.chance(0.5):
        forced = {"availability_zone": d.pick(f"{zone}:{host}", f":{host}", f"west:{host}")}
        return d.pick(forced, d.maybe(1, 74, host=host))
    return d.maybe(0.4, availability_zone=zone)


def rename(d):
    hostname = d.maybe(0.3, 90, hostname=d.hostname())
    # Unpinning is judged at the next move. Only a server on no host would show it sooner.
    unpin = {"pinned_availability_zone": None} if d.version >= 104 and d.server["host"] else {}
    return "PUT", d.path, {"server": d.maybe(0.85, name=d.name()) | hostname | unpin}


def rebuild(d):
    # Before 2.93, Nova takes only the image that a root volume already has.
    keeps_image = d.server["volume_backed"] and d.version < 93
    image = d.server["image"]["id"] if keeps_image else d.pick(*IMAGES)
    more = d.maybe(0.3, name=d.name()) | d.maybe(0.3, metadata=d.metadata())
    more |= d.maybe(0.2, 90, hostname=d.hostname())
    more |= d.maybe(0.3, 54, key_name=d.pick(d.key_name(), d.key_name(), None))
    return d.action("rebuild", {"imageRef": image} | more)


def resize(d):
    flavor = d.pick(*(id_ for id_ in FLAVORS if id_ != d.server["flavor"]["id"]))
    return d.action("resize", {"flavorRef": d.pick(flavor, int(flavor))})


def unshelve(d):
    zone, host = d.zone_and_host()
    choices = [None]
    if d.version >= 77:
        choices += [{"availability_zone": zone}] * 2
    if d.version >= 91:
        choices += [{"availability_zone": None}]
    if d.version >= 91 and d.who == "admin":
        choices += [{"host": host}, {"host": host, "availability_zone": d.pick(zone, None)}]
    return d.action("unshelve", d.pick(*choices))


def migrate(d):
    """Before 2.56, Nova ignores the host."""
    return d.action("migrate", d.pick(None, {"host": None}, {"host": d.other_host()}))


def live_migrate(d):
    old = {"block_migration": False, "disk_over_commit": False}
    host = {"host": d.other_host()} | d.forced(30) if d.chance(0.6) else {"host": None}
    return d.action(
        "os-migrateLive", host | (old if d.version < 25 else {"block_migration": "auto"})
    )


def evacuate(d):
    host = {"host": d.other_host()} | d.forced(29) if d.chance(0.6) else {}
    return d.action("evacuate", host | ({"onSharedStorage": False} if d.version < 14 else {}))


def rescue(d):
    return d.action("rescue", d.pick({}, {"rescue_image_ref": seed_id("a", 15)}))


def attach_volume(d):
    volume = {"volumeId": d.pick(*d.world.free_volume_ids() or [seed_id("b", 2)])}
    volume |= d.maybe(0.5, 79, delete_on_termination=d.pick(True, "true", False))
    return "POST", f"{d.path}/os-volume_attachments", {"volumeAttachment": volume}


def update_volume(d):
    id_ = d.pick(*d.server["volume_ids"])
    volume = {"volumeId": id_} | d.maybe(0.85, delete_on_termination=d.pick(True, "no"))
    return "PUT", f"{d.path}/os-volume_attachments/{id_}", {"volumeAttachment": volume}


def detach_volume(d):
    return "DELETE", f"{d.path}/os-volume_attachments/{d.pick(*d.server['volume_ids'])}", None


def attach_interface(d):
    free = d.world.port_ids("") if d.chance(0.5) else []
    asked = {"port_id": d.pick(*free)} if free else {"net_id": d.pick(*NETWORKS)}
    return "POST", f"{d.path}/os-interface", {"interfaceAttachment": asked}


def detach_interface(d):
    return "DELETE", f"{d.path}/os-interface/{d.pick(*d.world.port_ids(d.server['id']))}", None


def add_group(d):
    return d.action("addSecurityGroup", {"name": d.pick(*SECURITY_GROUPS)})


def remove_group(d):
    name = d.pick(*d.server["security_groups"])
    ids = {"web": seed_id("3", 1), "wide-open": seed_id("3", 2)}
    return d.action("removeSecurityGroup", {"name": d.pick(name, ids.get(name, name))})


def retag(d):
    def in_path(tag):
        """Nova reads a path as Latin-1, and clients write it in UTF-8."""
        return quote(d.twin(tag, 0.5), encoding=d.pick("utf-8", "latin-1"), errors="replace")

    return d.pick(
        ("PUT", f"{d.path}/tags", {"tags": d.tags()}),
        ("DELETE", f"{d.path}/tags", None),
        ("PUT", f"{d.path}/tags/{quote(d.twin(d.pick(*TAGS)))}", None),
        ("DELETE", f"{d.path}/tags/{in_path(d.pick(*d.server['tags'] or TAGS))}", None),
    )


def set_metadata(d):
    key = d.twin(d.pick("owner", "owner", *MARKS), accents=False)  # Nova takes only ASCII keys
    present = d.pick(*sorted(d.server["metadata"]) or [key])
    return d.pick(
        ("POST", f"{d.path}/metadata", {"metadata": d.metadata()}),
        ("PUT", f"{d.path}/metadata", {"metadata": d.metadata()}),
        ("PUT", f"{d.path}/metadata/{quote(key)}", {"meta": {key: d.pick("yes", "no")}}),
        ("DELETE", f"{d.path}/metadata/{quote(present)}", None),
    )


def delete_group(d):
    return "DELETE", f"/os-server-groups/{d.server['server_groups'][0]['id']}", None


def delete(d):
    return d.pick(("DELETE", d.path, None), d.action("forceDelete"))


def bare(key):
    return lambda d: d.action(key)


class Kind(NamedTuple):
    draft: Callable[[Draft], tuple]
    statuses: tuple[str, ...] = AT_REST  # those in which Nova takes it
    weight: float = 1
    needs: Callable[[dict], object] = lambda server: True
    since: int = V2
    admin: bool = False
    stoppable: bool = True  # one of the rules can deny it


# By the operation's name. Moves are the slowest calls, so they are the rarer ones.
KINDS = {
    "boot": Kind(boot, (), 5),
    "server-update": Kind(rename, ANY, 8),
    "rebuild": Kind(rebuild, weight=3),
    "resize": Kind(resize, weight=3),
    "resize-confirm": Kind(bare("confirmResize"), ("VERIFY_RESIZE",), 2, stoppable=False),
    "resize-revert": Kind(bare("revertResize"), ("VERIFY_RESIZE",), 3),
    "shelve": Kind(bare("shelve")),
    "unshelve": Kind(unshelve, ("SHELVED", "SHELVED_OFFLOADED"), 3),
    "migrate": Kind(migrate, admin=True),
    "live-migrate": Kind(live_migrate, RUNNING, admin=True),
    "evacuate": Kind(evacuate, admin=True),
    "rescue": Kind(rescue, needs=lambda server: not server["volume_backed"]),
    "unrescue": Kind(bare("unrescue"), ("RESCUE",), 2, stoppable=False),
    "stop": Kind(bare("os-stop"), RUNNING),
    "start": Kind(bare("os-start"), ("SHUTOFF",), stoppable=False),
    "volume-attach": Kind(attach_volume, (*AT_REST, "VERIFY_RESIZE"), 2),
    "volume-swap": Kind(update_volume, needs=lambda server: server["volume_ids"], since=85),
    "volume-detach": Kind(detach_volume, weight=2, needs=lambda server: server["volume_ids"]),
    "interface-attach": Kind(attach_interface),
    "interface-detach": Kind(detach_interface, needs=lambda server: server["networks"]),
    "security-group-add": Kind(add_group, needs=lambda server: server["networks"]),
    "security-group-remove": Kind(remove_group, needs=lambda server: server["security_groups"]),
    "server-tags": Kind(retag, weight=10, since=26),
    "server-metadata": Kind(set_metadata, weight=10),
    "lock": Kind(bare("lock"), ANY, needs=lambda server: not server["locked"]),
    "unlock": Kind(bare("unlock"), ANY, 2, needs=lambda server: server["locked"]),
    "server-group-delete": Kind(delete_group, ANY, 0.3, lambda server: server["server_groups"]),
    "server-delete": Kind(delete, ANY, stoppable=False),
}


def servers_for(name, world):
    """The servers that a kind of call can be made on. A boot needs none."""
    kind = KINDS[name]
    if not kind.statuses:
        return [None]
    return [s for s in world.servers.values() if s["status"] in kind.statuses and kind.needs(s)]


def draw(random, world, name, server):
    kind = KINDS[name]
    is_admin = kind.admin or (server and server["locked"]) or random.random() < 0.3
    who = "admin" if is_admin else "member"
    version = random.choice([each for each in (V2, *VERSIONS, 96, 104) if each >= kind.since])
    method, path, body = kind.draft(Draft(random, world, server, who, version))
    server_id = server["id"] if server and path.startswith("/servers/") else ""
    spelling = spelt(random, version, method, path)
    return Step(name, who, server_id, method, path, version, *spelling, body)
