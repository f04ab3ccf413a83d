"""Rules over every field of a server, each written twice: in CEL, and in Python as the oracle."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tests.cloud.rig.seed import seed_id

POLICY = "sequences"
LOCAL_DISKS = "local-disks"  # the shipped policy; all its rules together make one promise
MAX_SERVERS, MAX_VCPUS, MAX_DATA_GB = 20, 29, 12
BANNED_IMAGE = seed_id("a", 19)


class Excess(NamedTuple):
    """How far a comparison of numbers is from passing."""

    amount: int


class Rule(NamedTuple):
    when: str
    require: str
    # Takes a server of `World.servers`. It gives each check that fails, by a name for the check and
    # its item, with the values that the check read or with an Excess.
    failures: Callable[[dict], dict]
    each: str = ""  # the list whose items it calls `item`

    @property
    def fields(self):
        """The fields of a server that it reads, with `usage` as one of them."""
        text = " ".join((self.when, self.require, self.each))
        return {*re.findall(r"\bserver\.(\w+)", text), *re.findall(r"\busage\b", text)}


def failed(holds, values=None, check="require"):
    return {} if holds else {check: values}


def over(amount, limit, check="require"):
    return failed(amount <= limit, Excess(amount - limit), check)


def always(require, failures, each=""):
    return Rule("true", require, failures, each)


def only_if(when, applies, require, failures, read=lambda server: None):
    """`when` is a check too: it fails, on the values `read`, while the rule applies."""

    def all_failures(server):
        found = failures(server) if applies(server) else {}
        return found and found | {"when": read(server)}

    return Rule(when, require, all_failures)


def if_tagged(tag, require, failures):
    return only_if(f"'{tag}' in server.tags", lambda s: tag in s["tags"], require, failures)


def if_marked(key, require, failures):
    when = f"get(server.metadata, '{key}', '') == 'yes'"
    return only_if(when, lambda s: s["metadata"].get(key) == "yes", require, failures)


def has(field, value):
    return lambda server: failed(server[field] == value, server[field])


def lacks(field, value):
    return lambda server: failed(server[field] != value)


def data_disks(server):
    return [disk for disk in server["disks"] if disk["role"] == "data"]


def _bad_data_disks(server):
    checks = {
        "type": lambda disk: disk["volume_type"] == "fast",
        "kept": lambda disk: disk["delete_on_termination"],
    }
    return {
        (disk["id"], name): None
        for disk in data_disks(server)
        for name, fails in checks.items()
        if fails(disk)
    }


RULES = {
    "name": always(
        "!server.name.startsWith('bad') && !server.name.endsWith('-3')",
        lambda s: (
            failed(not s["name"].startswith("bad"), s["name"], "start")
            | failed(not s["name"].endswith("-3"), s["name"], "end")
        ),
    ),
    "unique": always("!server.name_taken", lambda s: failed(not s["name_taken"], s["name"])),
    "hostname": always(
        "!server.hostname.contains('bad')",
        lambda s: failed("bad" not in s["hostname"], s["hostname"]),
    ),
    "owner": always("'owner' in server.metadata", lambda s: failed("owner" in s["metadata"])),
    "key": always("server.key_name != 'old'", lacks("key_name", "old")),
    "backup": only_if(
        "server.name.startsWith('db')",
        lambda s: s["name"].startswith("db"),
        "'backup' in server.tags",
        lambda s: failed("backup" in s["tags"]),
        read=lambda s: s["name"],
    ),
    "creator": if_tagged("by-member", "server.user_id == params.member", has("creator", "member")),
    "running": if_tagged("always-on", "server.status == 'ACTIVE'", has("status", "ACTIVE")),
    "host": if_tagged("pet", "server.host == 'compute1'", has("host", "compute1")),
    "unlocked": if_tagged("scratch", "!server.locked", has("locked", False)),
    "locked": if_marked("sealed", "server.locked", has("locked", True)),
    "zone": if_marked(
        "gold",
        "'zone:' + server.availability_zone in project.tags && server.project_id == project.id",
        has("availability_zone", "east"),
    ),
    "default-zone": if_marked(
        "classic", "server.availability_zone == 'nova'", has("availability_zone", "nova")
    ),
    "banned-zone": if_marked(
        "no-west", "server.availability_zone != 'west'", lacks("availability_zone", "west")
    ),
    "flavor": always("server.flavor.ram_mb >= 1024", lambda s: over(1024, s["flavor"]["ram_mb"])),
    "root": only_if(
        "server.flavor.name.startsWith('diskless.')",
        lambda s: s["flavor"]["name"].startswith("diskless."),
        "server.volume_backed && server.image_id == ''",
        lambda s: failed(s["volume_backed"]) | failed(not s["image_id"], s["image_id"], "image"),
        read=lambda s: s["flavor"]["name"],
    ),
    "image": always(
        f"server.image.id != '{BANNED_IMAGE}'", lambda s: failed(s["image"]["id"] != BANNED_IMAGE)
    ),
    "debian": only_if(
        "get(server.image.properties, 'os_distro', '') == 'debian'",
        lambda s: s["image"]["properties"].get("os_distro") == "debian",
        "server.flavor.vcpus == 1",
        lambda s: over(s["flavor"]["vcpus"], 1),
    ),
    "data-disk": always(
        "item.role != 'data' || (item.volume_type != 'fast' && !item.delete_on_termination)",
        _bad_data_disks,
        each="server.disks",
    ),
    "data-size": always(
        f"sum(server.disks.filter(d, d.role == 'data').map(d, d.size_gb)) <= {MAX_DATA_GB}",
        lambda s: over(sum(disk["size_gb"] for disk in data_disks(s)), MAX_DATA_GB),
    ),
    "stateful": if_marked(
        "stateful",
        "server.disks.exists(disk, disk.role == 'data')",
        lambda s: failed(data_disks(s)),
    ),
    "internal": always(
        "!item.external",
        lambda s: {network["id"]: None for network in s["networks"] if network["external"]},
        each="server.networks",
    ),
    "closed": always(
        "!('wide-open' in server.security_groups)",
        lambda s: failed("wide-open" not in s["security_groups"]),
    ),
    "web": if_marked(
        "web", "'web' in server.security_groups", lambda s: failed("web" in s["security_groups"])
    ),
    "spread": if_marked(
        "spread",
        "server.server_groups.exists(group, group.policy.endsWith('anti-affinity'))",
        lambda s: failed(any("anti-affinity" in group["policy"] for group in s["server_groups"])),
    ),
    "quota": always(
        f"usage.servers <= {MAX_SERVERS} && get(usage.resources, 'VCPU', 0) <= {MAX_VCPUS}",
        lambda s: (
            over(s["usage"]["servers"], MAX_SERVERS, "servers")
            | over(s["usage"]["resources"]["VCPU"], MAX_VCPUS, "vcpus")
        ),
    ),
}


class Exemption(NamedTuple):
    when: str
    holds: Callable[[dict], bool]


# By rule, the Exception to it.
EXCEPTIONS = {
    "flavor": Exemption("server.name.startsWith('lab')", lambda s: s["name"].startswith("lab")),
    "owner": Exemption("'sandbox' in server.tags", lambda s: "sandbox" in s["tags"]),
}


def has_local_disk(server):
    return any(disk["destination"] == "local" for disk in server["disks"])


def breaks_local_disks(server):
    return not server["flavor"]["local_disks"] and has_local_disk(server)


def oracle_id(full_name):
    """From a rule's name in a verdict to the name that the oracle gives it."""
    policy, _, id_ = full_name.partition("/")
    return id_ if policy == POLICY else policy


def documents(member_id):
    """The policy, its Exceptions, and a Config for the shipped policy."""
    rules = [
        {"id": id_, "resource": "server", "when": rule.when, "require": rule.require}
        | {"message": f"It breaks {id_}."}
        | ({"each": {"item": rule.each}} if rule.each else {})
        for id_, rule in RULES.items()
    ]
    found = [
        {"kind": "Policy", "name": POLICY, "params": {"member": member_id}, "rules": rules},
        {"kind": "Config", "policy": LOCAL_DISKS, "params": {"allow_volume_backed_resize": True}},
    ]
    found += [
        {"kind": "Exception", "name": f"to-{id_}", "rules": [f"{POLICY}/{id_}"], "when": each.when}
        | {"reason": "It is an experiment.", "expires": "2099-01-01"}
        for id_, each in EXCEPTIONS.items()
    ]
    return [{"apiVersion": "nova-admission/v2"} | document for document in found]
