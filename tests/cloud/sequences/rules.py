"""Rules over every field of a server, each written twice: in CEL, and in Python as the oracle."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tests.cloud.rig.seed import seed_id

POLICY = "sequences"
LOCAL_DISKS = "local-disks"  # the shipped policy; all its rules together make one promise
MAX_SERVERS, MAX_VCPUS = 17, 26
BANNED_IMAGE = seed_id("a", 19)


class Rule(NamedTuple):
    when: str
    require: str
    holds: Callable[[dict], bool]  # takes a server of `World.servers`
    each: str = ""  # the list whose items it calls `item`

    @property
    def fields(self):
        """The fields of a server that it reads, with `usage` as one of them."""
        text = " ".join((self.when, self.require, self.each))
        return {*re.findall(r"\bserver\.(\w+)", text), *re.findall(r"\busage\b", text)}


def always(require, holds, each=""):
    return Rule("true", require, holds, each)


def if_tagged(tag, require, holds):
    return Rule(f"'{tag}' in server.tags", require, lambda s: tag not in s["tags"] or holds(s))


def if_marked(key, require, holds):
    when = f"get(server.metadata, '{key}', '') == 'yes'"
    return Rule(when, require, lambda s: s["metadata"].get(key) != "yes" or holds(s))


def data_disks(server):
    return [disk for disk in server["disks"] if disk["role"] == "data"]


RULES = {
    "name": always(
        "!server.name.startsWith('bad') && !server.name.endsWith('-3')",
        lambda s: not s["name"].startswith("bad") and not s["name"].endswith("-3"),
    ),
    "unique": always("!server.name_taken", lambda s: not s["name_taken"]),
    "hostname": always("!server.hostname.contains('bad')", lambda s: "bad" not in s["hostname"]),
    "owner": always("'owner' in server.metadata", lambda s: "owner" in s["metadata"]),
    "key": always("server.key_name != 'old'", lambda s: s["key_name"] != "old"),
    "backup": Rule(
        "server.name.startsWith('db')",
        "'backup' in server.tags",
        lambda s: not s["name"].startswith("db") or "backup" in s["tags"],
    ),
    "creator": if_tagged(
        "by-member", "server.user_id == params.member", lambda s: s["creator"] == "member"
    ),
    "running": if_tagged(
        "always-on", "server.status == 'ACTIVE'", lambda s: s["status"] == "ACTIVE"
    ),
    "host": if_tagged("pet", "server.host == 'compute1'", lambda s: s["host"] == "compute1"),
    "unlocked": if_tagged("scratch", "!server.locked", lambda s: not s["locked"]),
    "locked": if_marked("sealed", "server.locked", lambda s: s["locked"]),
    "zone": if_marked(
        "gold",
        "'zone:' + server.availability_zone in project.tags && server.project_id == project.id",
        lambda s: s["availability_zone"] == "east",
    ),
    "flavor": always("server.flavor.ram_mb >= 1024", lambda s: s["flavor"]["ram_mb"] >= 1024),
    "root": Rule(
        "server.flavor.name.startsWith('diskless.')",
        "server.volume_backed && server.image_id == ''",
        lambda s: (
            not s["flavor"]["name"].startswith("diskless.")
            or (s["volume_backed"] and not s["image_id"])
        ),
    ),
    "image": always(
        f"server.image.id != '{BANNED_IMAGE}'", lambda s: s["image"]["id"] != BANNED_IMAGE
    ),
    "debian": Rule(
        "get(server.image.properties, 'os_distro', '') == 'debian'",
        "server.flavor.vcpus == 1",
        lambda s: (
            s["image"]["properties"].get("os_distro") != "debian" or s["flavor"]["vcpus"] == 1
        ),
    ),
    "data-disk": always(
        "item.role != 'data' || (item.volume_type != 'fast' && !item.delete_on_termination)",
        lambda s: all(
            disk["volume_type"] != "fast" and not disk["delete_on_termination"]
            for disk in data_disks(s)
        ),
        each="server.disks",
    ),
    "stateful": if_marked(
        "stateful", "server.disks.exists(disk, disk.role == 'data')", lambda s: data_disks(s)
    ),
    "internal": always(
        "!item.external",
        lambda s: not any(network["external"] for network in s["networks"]),
        each="server.networks",
    ),
    "closed": always(
        "!('wide-open' in server.security_groups)",
        lambda s: "wide-open" not in s["security_groups"],
    ),
    "web": if_marked(
        "web", "'web' in server.security_groups", lambda s: "web" in s["security_groups"]
    ),
    "spread": if_marked(
        "spread",
        "server.server_groups.exists(group, group.policy.endsWith('anti-affinity'))",
        lambda s: any(group["policy"].endswith("anti-affinity") for group in s["server_groups"]),
    ),
    "quota": always(
        f"usage.servers <= {MAX_SERVERS} && get(usage.resources, 'VCPU', 0) <= {MAX_VCPUS}",
        lambda s: (
            s["usage"]["servers"] <= MAX_SERVERS and s["usage"]["resources"]["VCPU"] <= MAX_VCPUS
        ),
    ),
}


def has_local_disk(server):
    return any(disk["destination"] == "local" for disk in server["disks"])


def broken_by(server):
    """The ids of the rules that a server breaks."""
    broken = {id_ for id_, rule in RULES.items() if not rule.holds(server)}
    if not server["flavor"]["local_disks"] and has_local_disk(server):
        broken.add(LOCAL_DISKS)
    return broken


def oracle_id(full_name):
    """From a rule's name in a verdict to the name that `broken_by` gives it."""
    policy, _, id_ = full_name.partition("/")
    return id_ if policy == POLICY else policy


PACK_CONFIG = {
    "apiVersion": "nova-admission/v2",
    "kind": "Config",
    "policy": LOCAL_DISKS,
    "params": {"guard_reverts": True, "allow_volume_backed_resize": True},
}


def policy_document(member_id):
    rules = [
        {"id": id_, "resource": "server", "when": rule.when, "require": rule.require}
        | {"message": f"It breaks {id_}."}
        | ({"each": {"item": rule.each}} if rule.each else {})
        for id_, rule in RULES.items()
    ]
    head = {"apiVersion": "nova-admission/v2", "kind": "Policy", "name": POLICY}
    return head | {"params": {"member": member_id}, "rules": rules}
