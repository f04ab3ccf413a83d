"""Random calls to Neutron."""

from tests.cloud.rig.seed import seed_id
from tests.cloud.sequences.drafting import Kind

PRIVATE, GATEWAY = seed_id("f", 1), seed_id("f", 5)  # the scene joins them with a router
NETWORKS = (PRIVATE, PRIVATE, seed_id("f", 2), seed_id("f", 3))
GROUP_NAMES = ("web", "web-2", "wide-open", "bad-group", "other")


def _post(d, noun, draw_one):
    """A create, in one of Neutron's three forms."""
    items = [draw_one() for _ in range(d.pick(1, 1, 2))]
    body = d.pick(
        {noun: items[0]},
        {noun: items[0]},
        {f"{noun}s": items},
        {f"{noun}s": [{noun: each} for each in items]},
    )
    return "POST", f"/{noun.replace('_', '-')}s", body


def _server_id(d):
    return d.pick(*(id_ for id_, each in d.world.servers.items() if each["status"] != "ERROR"))


def _filtering(d):
    groups = d.random.sample(list(d.world.groups), d.pick(0, 1, 1, 2))
    return d.pick(
        {"security_groups": groups},
        {"security_groups": groups},
        {"port_security_enabled": d.pick(False, "false", 0), "security_groups": []},
        {"port_security_enabled": d.pick(True, "True")},
        {"allowed_address_pairs": d.pick([], [{"ip_address": "10.9.0.0/16"}])},
    )


def create_port(d):
    def port():
        device = d.maybe(0.7, device_id=_server_id(d), device_owner="compute:nova")
        return {"network_id": d.pick(*NETWORKS)} | device | d.maybe(0.6, **_filtering(d))

    return _post(d, "port", port)


def update_port(d):
    """A plugged port keeps its server, since the product refuses to hide it from the rules."""
    moves = not d.target["is_plugged"] and d.chance(0.4)
    change = {"device_id": d.pick("", _server_id(d), _server_id(d))} if moves else _filtering(d)
    return "PUT", f"/ports/{d.target['id']}", {"port": change}


def create_floating_ip(d):
    port = d.maybe(0.8, port_id=d.target["id"])
    return "POST", "/floatingips", {"floatingip": {"floating_network_id": GATEWAY} | port}


def move_floating_ip(d):
    id_ = d.pick(*d.world.floating_ip_ids)
    change = {"port_id": d.pick(d.target["id"], d.target["id"], None)}
    return "PUT", f"/floatingips/{id_}", {"floatingip": change}


def delete_floating_ip(d):
    return "DELETE", f"/floatingips/{d.pick(*d.world.floating_ip_ids)}", None


def create_group(d):
    return _post(d, "security_group", lambda: {"name": d.pick(*GROUP_NAMES[1:])})


def rename_group(d):
    change = {"name": d.pick(*GROUP_NAMES)}
    return "PUT", f"/security-groups/{d.target['id']}", {"security_group": change}


def create_rule(d):
    def rule():
        low, high = d.pick((22, 22), ("22", "23"), (80, 80), (443, 443), (3389, 3389), (1, 1000))
        ports = {"port_range_min": low, "port_range_max": high}
        traffic = d.pick(*({"protocol": each} | ports for each in ("tcp", "6", "TCP", "udp")), {})
        remote = d.pick(
            {},
            {"remote_ip_prefix": d.pick("0.0.0.0/0", "10.0.0.0/8")},
            {"ethertype": "IPv6"},
            {"remote_group_id": d.target["id"]},
        )
        direction = d.pick("ingress", "ingress", "ingress", "egress")
        return {"security_group_id": d.target["id"], "direction": direction} | traffic | remote

    return _post(d, "security_group_rule", rule)


def delete_rule(d):
    return "DELETE", f"/security-group-rules/{d.pick(*d.target['rules'])['id']}", None


def update_network(d):
    change = d.pick({"name": d.pick("inner", "bad-net")}, {"router:external": True})
    return "PUT", f"/networks/{PRIVATE}", {"network": change}


def delete(collection):
    return lambda d: ("DELETE", f"/{collection}/{d.target['id']}", None)


def ports(world):
    return list(world.ports.values())


def routed_ports(world):
    return [each for each in ports(world) if each["network"]["id"] == PRIVATE]


def with_floating_ip(targets):
    return lambda world: targets(world) if world.floating_ip_ids else []


def groups(needs=lambda group: True):
    return lambda world: [each for each in world.groups.values() if needs(each)]


def _is_not_default(group):
    return group["name"] != "default"


# By the operation's name.
KINDS = {
    "port-create": Kind(create_port, weight=2),
    "port-update": Kind(update_port, ports, 6),
    "port-delete": Kind(delete("ports"), ports, 0.5),
    "floating-ip-create": Kind(create_floating_ip, routed_ports, 1.5),
    "floating-ip-update": Kind(move_floating_ip, with_floating_ip(routed_ports), 1.5),
    "floating-ip-delete": Kind(
        delete_floating_ip, with_floating_ip(lambda _: [None]), 0.3, stoppable=False
    ),
    "security-group-create": Kind(create_group),
    "security-group-update": Kind(rename_group, groups(_is_not_default)),
    "security-group-rule-create": Kind(create_rule, groups(), 5),
    "security-group-rule-delete": Kind(delete_rule, groups(lambda group: group["rules"]), 1.5),
    "network-update": Kind(update_network, weight=0.3, admin=True),
}
