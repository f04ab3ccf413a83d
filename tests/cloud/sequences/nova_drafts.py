"""Random calls to Nova."""

from urllib.parse import quote

from tests.cloud.rig.seed import seed_id
from tests.cloud.sequences.drafting import Draft, Kind
from tests.cloud.sequences.steps import V2

# Those on either side of a change in what Nova reads.
VERSIONS = (V2, 1, 13, 24, 25, 26, 28, 29, 30, 37, 52, 54, 55, 56, 67, 68, 74, 77, 79, 85, 90, 91)
VERSIONS += (92, 93, 94, 95, 96, 96, 104, 104)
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
MARKS = ("gold", "classic", "no-west", "stateful", "web", "spread", "sealed", "pci", "private")
FLAVORS = ("10", "10", "11", "12", "20", "21", "30", "50", "50", "51", "52")
IMAGES = tuple(seed_id("a", number) for number in (1, 1, 2, 15, 17, 19, 20))
TYPES = ("bulk", "fast", seed_id("e", 1))
BOOT_PARTS = ("name", "flavor", "metadata", "disks", "networks", "labels")
NETWORKS = tuple(seed_id("f", number) for number in (1, 2, 3))
SECURITY_GROUPS = ("web", "web", "default", "wide-open", seed_id("3", 1), seed_id("3", 2))

RUNNING = ("ACTIVE",)
RESIZED = ("VERIFY_RESIZE",)
AT_REST = ("ACTIVE", "SHUTOFF")
ANY = (*AT_REST, *RESIZED, "RESCUE", "SHELVED", "SHELVED_OFFLOADED")


class NovaDraft(Draft):
    def __init__(self, random, world, server, who, version):
        super().__init__(random, world, server, who, version)
        self.server = server
        self.path = f"/servers/{server['id']}" if server else "/servers"

    def action(self, key, arguments=None):
        return "POST", f"{self.path}/action", {key: arguments}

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
    """A boot has so many parts that one would nearly always break a rule, if each were free to.

    So only a few are `daring`, and the others keep to values that comply.
    """
    daring = d.random.sample(BOOT_PARTS, d.pick(0, 0, 1, 1, 2))
    flavor = d.pick(*FLAVORS) if "flavor" in daring else d.pick("10", "10", "20", "30", "50")
    server = {
        "name": d.name() if "name" in daring else f"vm{d.random.randrange(10**6)}",
        "flavorRef": flavor,
        "metadata": d.metadata() if "metadata" in daring else {"owner": "ann"},
    }
    on_volume = flavor in ("20", "21", "50") or d.chance(0.15)
    if "disks" in daring:
        server |= _disks(d, d.chance(0.6), IMAGES, TYPES, (10, 12, 16), deleted=True)
    else:
        server |= _disks(d, on_volume, IMAGES[:4], ("bulk",), (10,), deleted=False)
    if "networks" in daring:
        server |= _networks(d, 1, NETWORKS, SECURITY_GROUPS)
    else:
        server |= _networks(d, 0.25, NETWORKS[:2], SECURITY_GROUPS[:3])
    server |= _place(d)
    if "labels" in daring:
        server |= d.maybe(0.7, 52, tags=d.tags()) | d.maybe(0.5, key_name=d.key_name())
        server |= d.maybe(0.5, 90, hostname=d.hostname())
    elif d.chance(0.2):
        count = d.pick(2, "2", 2, 3)
        server |= {"max_count": count} | d.maybe(0.7, min_count=count)
    hints = {d.pick("os:scheduler_hints", "OS-SCH-HNT:scheduler_hints"): {"group": seed_id("4", 3)}}
    return "POST", d.path, {"server": server} | d.maybe(0.2, **hints)


def _disks(d, on_volume, images, types, sizes, deleted):
    """`deleted` says whether a data volume may be deleted with the server."""

    def volume(source, size, deleted=True, **more):
        entry = {"source_type": source, "destination_type": "volume", "volume_size": size}
        entry |= d.maybe(0.4, 67, volume_type=d.pick(*types))
        deletion = {"delete_on_termination": d.pick(True, "True", False) if deleted else False}
        return entry | d.maybe(0.3, **deletion) | more

    image = d.pick(*images)
    data = [volume("blank", 1, deleted)] if d.chance(0.25) else []
    if on_volume:
        root = d.pick(
            volume("image", d.pick(*sizes), uuid=image, boot_index=0),
            volume("image", d.pick(*sizes), uuid=image, boot_index="0"),
            {"source_type": "snapshot", "destination_type": "volume", "boot_index": 0}
            | {"uuid": seed_id("c", 4)},
        )
        return {"block_device_mapping_v2": [root, *data]} | d.maybe(0.2, imageRef=d.pick("", image))
    root = {"source_type": "image", "destination_type": "local", "uuid": image, "boot_index": 0}
    return {"imageRef": image} | ({"block_device_mapping_v2": [root, *data]} if data else {})


def _networks(d, share, networks, groups):
    """Only a `share` of servers get a port, since it makes every later call on them slower."""
    if d.version >= 37 and not d.chance(share):
        return {"networks": "none"}
    free = d.world.port_ids("") if d.chance(0.3) else []
    nic = {"port": d.pick(*free)} if free else {"uuid": d.pick(*networks)}
    return {"networks": [nic]} | d.maybe(0.5, security_groups=[{"name": d.pick(*groups)}])


def _place(d):
    zone, host = d.zone_and_host()
    if d.who == "admin" and d.chance(0.5):
        forced = {"availability_zone": d.pick(f"{zone}:{host}", f":{host}", f"west:{host}")}
        return d.pick(forced, d.maybe(1, 74, host=host))
    open_zones = [each.zone for each in d.world.hosts.values() if each.enabled]
    return d.maybe(0.4, availability_zone=d.pick(*open_zones))  # Nova refuses any other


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


def servers(statuses=AT_REST, needs=lambda server: True):
    return lambda world: [
        each for each in world.servers.values() if each["status"] in statuses and needs(each)
    ]


def having(field, statuses=AT_REST):
    return servers(statuses, lambda server: server[field])


def lacking(field, statuses=AT_REST):
    return servers(statuses, lambda server: not server[field])


# By the operation's name. Moves are the slowest calls, so they are the rarer ones.
KINDS = {
    "boot": Kind(boot, weight=24),
    "server-update": Kind(rename, servers(ANY), 6),
    "rebuild": Kind(rebuild, servers(), 3),
    "resize": Kind(resize, servers(), 3),
    "resize-confirm": Kind(bare("confirmResize"), servers(RESIZED), 2, stoppable=False),
    "resize-revert": Kind(bare("revertResize"), servers(RESIZED), 3),
    "shelve": Kind(bare("shelve"), servers()),
    "unshelve": Kind(unshelve, servers(("SHELVED", "SHELVED_OFFLOADED")), 3),
    "migrate": Kind(migrate, servers(), admin=True),
    "live-migrate": Kind(live_migrate, servers(RUNNING), admin=True),
    "evacuate": Kind(evacuate, servers(), admin=True),
    "rescue": Kind(rescue, lacking("volume_backed")),
    "unrescue": Kind(bare("unrescue"), servers(("RESCUE",)), 2, stoppable=False),
    "stop": Kind(bare("os-stop"), servers(RUNNING)),
    "start": Kind(bare("os-start"), servers(("SHUTOFF",)), stoppable=False),
    "volume-attach": Kind(attach_volume, servers((*AT_REST, *RESIZED)), 2),
    "volume-swap": Kind(update_volume, having("volume_ids"), since=85),
    "volume-detach": Kind(detach_volume, having("volume_ids"), 2),
    "interface-attach": Kind(attach_interface, servers(), 2),
    "interface-detach": Kind(detach_interface, having("ports")),
    "security-group-add": Kind(add_group, having("ports")),
    "security-group-remove": Kind(remove_group, having("security_groups")),
    "server-tags": Kind(retag, servers(), 7, since=26),
    "server-metadata": Kind(set_metadata, servers(), 7),
    "lock": Kind(bare("lock"), lacking("locked", ANY)),
    "unlock": Kind(bare("unlock"), having("locked", ANY), 2),
    "server-group-delete": Kind(delete_group, having("server_groups", ANY), 0.3),
    "server-delete": Kind(delete, servers(ANY), 2, stoppable=False),
}
