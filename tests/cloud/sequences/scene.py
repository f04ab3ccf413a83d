"""The cloud as each run finds it. These servers are made without asking the product."""

from tests.cloud.lookups import act, boot, nova
from tests.cloud.rig.seed import seed_id

OWNED = {"owner": "ann"}
# The zones that have an aggregate. Without "east", its host is in "nova", which none names.
LAYOUTS = (("east", "west"), ("west",))


def clear(cloud, layout=LAYOUTS[0]):
    """Only the seed's servers, which all break a rule: they have no owner."""
    cloud.reset(networks=True, zones=layout)
    for who in ("member", "admin"):
        for name in ("new", "old"):
            key_pair = {"keypair": {"name": name}}
            assert cloud.call(who, "POST", "/v2.1/os-keypairs", json=key_pair).status == 201


def _add_floating_ip(cloud):
    """Add a floating IP, and the router that it needs to reach the private network."""

    def neutron(method, path, body):
        reply = cloud.call_service("member", "network", method, f"/v2.0{path}", json=body)
        assert reply.status < 300, reply.body
        return reply.json

    router = {"external_gateway_info": {"network_id": seed_id("f", 5)}}
    id_ = neutron("POST", "/routers", {"router": router})["router"]["id"]
    neutron("PUT", f"/routers/{id_}/add_router_interface", {"subnet_id": seed_id("1", 1)})
    neutron("POST", "/floatingips", {"floatingip": {"floating_network_id": seed_id("f", 5)}})


def populate(cloud, layout):
    """Add servers in the states that random calls seldom reach, where a rule stops the next one."""
    _add_floating_ip(cloud)
    zone, mark = ("east", "gold") if "east" in layout else ("nova", "classic")
    # The pin to "nova" binds nothing, so the other host is disabled while these boot.
    cloud.set_host_enabled("compute2", False)
    guarded = boot(
        cloud,
        name="db-guarded",
        availability_zone=zone,
        networks=[{"uuid": seed_id("f", 1)}],
        security_groups=[{"name": "web"}],
        tags=["backup", "always-on", "pet", "scratch"],
        metadata=OWNED | dict.fromkeys(("OWNER", mark, "stateful", "web", "spread", "pci"), "yes"),
        hints={"group": seed_id("4", 2)},
    )
    volume = {"volumeAttachment": {"volumeId": seed_id("b", 2)}}
    nova(cloud, "member", "POST", f"/servers/{guarded}/os-volume_attachments", volume)

    marked = OWNED | {mark: "yes"}
    act(cloud, boot(cloud, name=mark, availability_zone=zone, metadata=marked), {"shelve": None})
    boot(cloud, name="unpinned", metadata=marked | {"no-west": "yes", "private": "yes"})
    cloud.set_host_enabled("compute2", True)

    boot(cloud, name="lab", flavorRef="12", tags=["sandbox"])  # exempt from two rules
    too_big = boot(cloud, name="too-big", metadata=OWNED)  # it takes two detaches to comply
    for number in (3, 1, 6):
        volume = {"volumeAttachment": {"volumeId": seed_id("b", number)}}
        nova(cloud, "member", "POST", f"/servers/{too_big}/os-volume_attachments", volume)
    act(cloud, boot(cloud, name="sealed", metadata=OWNED | {"sealed": "yes"}), {"lock": None})
    # A revert would take each back to a flavor with which it broke a rule.
    for name, flavor in (("was-tiny", "12"), ("was-marked", "51")):
        server = boot(cloud, name=name, flavorRef=flavor, metadata=OWNED)
        act(cloud, server, {"resize": {"flavorRef": "11"}})
    boot(cloud, name="stopped", key_name="old", hints={"group": seed_id("4", 3)})  # a seeded name
