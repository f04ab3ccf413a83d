"""The cloud as each run finds it. These servers are made without asking the product."""

from tests.cloud.lookups import act, boot, nova
from tests.cloud.rig.seed import seed_id

OWNED = {"owner": "ann"}


def clear(cloud):
    """Only the seed's servers, which all break a rule: they have no owner."""
    cloud.reset(networks=True, zones=True)
    for who in ("member", "admin"):
        for name in ("new", "old"):
            key_pair = {"keypair": {"name": name}}
            assert cloud.call(who, "POST", "/v2.1/os-keypairs", json=key_pair).status == 201


def populate(cloud):
    """Add servers in the states that random calls seldom reach, where a rule stops the next one."""
    guarded = boot(
        cloud,
        name="db-guarded",
        availability_zone="east",
        networks=[{"uuid": seed_id("f", 1)}],
        security_groups=[{"name": "web"}],
        tags=["backup", "always-on", "pet", "scratch"],
        metadata=OWNED | dict.fromkeys(("gold", "stateful", "web", "spread"), "yes"),
        hints={"group": seed_id("4", 2)},
    )
    volume = {"volumeAttachment": {"volumeId": seed_id("b", 2)}}
    nova(cloud, "member", "POST", f"/servers/{guarded}/os-volume_attachments", volume)

    gold = OWNED | {"gold": "yes"}
    act(cloud, boot(cloud, name="gold", availability_zone="east", metadata=gold), {"shelve": None})
    act(cloud, boot(cloud, name="sealed", metadata=OWNED | {"sealed": "yes"}), {"lock": None})
    # A revert would take each back to a flavor with which it broke a rule.
    for name, flavor in (("was-tiny", "12"), ("was-marked", "51")):
        server = boot(cloud, name=name, flavorRef=flavor, metadata=OWNED)
        act(cloud, server, {"resize": {"flavorRef": "11"}})
    boot(cloud, name="stopped", key_name="old", hints={"group": seed_id("4", 3)})  # a seeded name
