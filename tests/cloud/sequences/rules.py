"""Rules about servers, volumes and groups, each written in CEL and, as the oracle, in Python."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tests.cloud.rig.seed import seed_id

POLICY = "sequences"
LOCAL_DISKS = "local-disks"  # the shipped policy; all its rules together make one promise
MAX_SERVERS, MAX_VCPUS, MAX_DATA_GB = 23, 33, 12
MAX_VOLUME_GB, MAX_BULK_GB = 15, 11
BANNED_IMAGE = seed_id("a", 19)


class Excess(NamedTuple):
    """How far a comparison of numbers is from passing."""

    amount: int


class Rule(NamedTuple):
    when: str
    require: str
    # Takes one of `World.things`. It gives each check that fails, by a name for the check and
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


def if_marked(key, require, failures, of="server"):
    when = f"get({of}.metadata, '{key}', '') == 'yes'"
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


def opens(port, rule="rule"):
    """The CEL for a group's rule that lets everyone in at this port."""
    return (
        f"({rule}.direction == 'ingress' && {rule}.protocol in ['tcp', 'any']"
        f" && {rule}.remote_cidr in ['0.0.0.0/0', '::/0']"
        f" && {rule}.port_min <= {port} && {rule}.port_max >= {port})"
    )


def openings(group, port):
    return [
        rule["id"]
        for rule in group["rules"]
        if rule["direction"] == "ingress"
        and rule["protocol"] != "udp"
        and rule["remote_cidr"].endswith("/0")
        and port in range(rule["port_min"], rule["port_max"] + 1)
    ]


def _open_to_ssh(server):
    return {
        (port["id"], rule_id): None
        for port in server["ports"]
        for group in port["security_groups"]
        for rule_id in openings(group, 22)
    }


def _extra_addresses(server):
    return {
        (port["id"], field): Excess(len(port[field]))
        for port in server["ports"]
        for field in ("floating_ips", "allowed_address_pairs")
        if port[field]
    }


def _has_a_way_out(group):
    return any(
        (r["direction"], r["remote_cidr"]) == ("egress", "0.0.0.0/0") for r in group["rules"]
    )


def _bad_name(thing):
    return failed(not thing["name"].startswith("bad"), thing["name"])


def if_larger(size, require, failures):
    return only_if(
        f"volume.size_gb > {size}",
        lambda volume: volume["size_gb"] > size,
        require,
        failures,
        read=lambda volume: Excess(volume["size_gb"] - size),
    )


SERVER_RULES = {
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
    "network-name": always(
        "!item.name.startsWith('bad')",
        lambda s: {n["id"]: n["name"] for n in s["networks"] if n["name"].startswith("bad")},
        each="server.networks",
    ),
    "filtered": always(
        "item.port_security",
        lambda s: {port["id"]: None for port in s["ports"] if not port["port_security"]},
        each="server.ports",
    ),
    "dark": if_marked(
        "pci",
        "server.ports.all(p, size(p.floating_ips) < 1 && size(p.allowed_address_pairs) < 1)",
        _extra_addresses,
    ),
    "no-ssh": always(
        f"item.security_groups.all(group, group.rules.all(rule, !{opens(22)}))",
        _open_to_ssh,
        each="server.ports",
    ),
    "encrypted": if_marked(
        "private",
        "server.disks.all(disk, disk.role != 'data' || disk.encrypted)",
        lambda s: {disk["id"]: None for disk in data_disks(s) if not disk["encrypted"]},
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
VOLUME_RULES = {
    # A boot's blank volume has 1 GB. It is named after the server's id, which nobody knows yet.
    "volume-name": if_larger(1, "!volume.name.startsWith('bad')", _bad_name),
    "volume-size": always(
        f"volume.size_gb <= {MAX_VOLUME_GB}", lambda v: over(v["size_gb"], MAX_VOLUME_GB)
    ),
    "volume-type": if_larger(
        MAX_BULK_GB, "volume.volume_type != 'bulk'", lacks("volume_type", "bulk")
    ),
    "volume-private": if_marked("private", "volume.encrypted", has("encrypted", True), "volume"),
    # No API shows the image metadata that a snapshot holds.
    "volume-image": only_if(
        "volume.snapshot_id == ''",
        lambda v: not v["snapshot_id"],
        "get(volume.image.properties, 'os_distro', '') != 'debian'",
        lambda v: failed(v["image"]["properties"].get("os_distro") != "debian"),
    ),
}
GROUP_RULES = {
    "group-name": always("!security_group.name.startsWith('bad')", _bad_name),
    "group-rdp": always(
        f"!{opens(3389, 'item')}",
        lambda group: dict.fromkeys(openings(group, 3389)),
        each="security_group.rules",
    ),
    "group-egress": always(
        "security_group.rules.exists(r, r.direction == 'egress' && r.remote_cidr == '0.0.0.0/0')",
        lambda group: failed(_has_a_way_out(group)),
    ),
}
# By the name of the variable.
RULES_OF = {"server": SERVER_RULES, "volume": VOLUME_RULES, "security_group": GROUP_RULES}
RULES = SERVER_RULES | VOLUME_RULES | GROUP_RULES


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
        {"id": id_, "resource": kind.replace("_", "-"), "when": rule.when, "require": rule.require}
        | {"message": f"It breaks {id_}."}
        | ({"each": {"item": rule.each}} if rule.each else {})
        for kind, of_kind in RULES_OF.items()
        for id_, rule in of_kind.items()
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
