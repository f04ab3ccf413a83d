"""What Neutron shows of the project's ports and security groups. It is a part of `World`."""

from tests.cloud.rig.accounts import PROJECT

EVERYWHERE = {"IPv4": "0.0.0.0/0", "IPv6": "::/0"}
PROTOCOLS = {None: "any", "6": "tcp", "17": "udp"}


def read_neutron(get):
    """The ports and the groups by id, and the ids of the floating IPs.

    Neutron lists things by their random ids, so they are sorted to make a seeded run repeatable.
    """

    def listed(collection, query=f"?project_id={PROJECT}"):
        return get("network", f"/v2.0/{collection}{query}")[collection.replace("-", "_")]

    networks = {
        one["id"]: {"id": one["id"], "name": one["name"], "external": one["router:external"]}
        for one in listed("networks", "")
    }
    floating_ips = listed("floatingips")
    groups = sorted(map(_group, listed("security-groups")), key=lambda group: group["name"])
    groups = {group["id"]: group for group in groups}
    ports = [
        {
            "id": one["id"],
            "network": networks[one["network_id"]],
            "port_security": one["port_security_enabled"],
            "allowed_address_pairs": sorted(p["ip_address"] for p in one["allowed_address_pairs"]),
            "floating_ips": sorted(
                each["floating_ip_address"] for each in floating_ips if each["port_id"] == one["id"]
            ),
            "security_groups": [groups[id_] for id_ in one["security_groups"]],
            "is_plugged": bool(one["binding:host_id"]),
            "server_id": one["device_id"],
        }
        for one in sorted(listed("ports"), key=lambda one: (one["created_at"], one["name"]))
        if not one["device_owner"].startswith("network:")  # those are a router's
    ]
    floating_ips.sort(key=lambda one: one["created_at"])
    return {port["id"]: port for port in ports}, groups, [one["id"] for one in floating_ips]


def _group(shown):
    rules = [_rule(each) for each in shown["security_group_rules"]]
    return {
        **{key: shown[key] for key in ("id", "name")},
        "kind": "security_group",
        "rules": sorted(rules, key=lambda rule: str(rule | {"id": "", "remote_group_id": ""})),
    }


def _rule(shown):
    group = shown["remote_group_id"] or ""
    cidr = shown["remote_ip_prefix"] or ("" if group else EVERYWHERE[shown["ethertype"]])
    protocol = PROTOCOLS.get(shown["protocol"], shown["protocol"])
    return {
        **{key: shown[key] for key in ("id", "direction")},
        **{name: protocol in (name, "any") for name in ("tcp", "udp")},
        "protocol": protocol,
        "port_min": shown["port_range_min"] or 1,
        "port_max": shown["port_range_max"] or 65535,
        "remote_cidr": cidr,
        "remote_group_id": group,
        "public": cidr in EVERYWHERE.values(),  # the only other range that is drawn is private
    }
