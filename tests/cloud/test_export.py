"""An exported inventory answers every kind of lookup as the live cloud does."""

import asyncio
import json
from unittest.mock import AsyncMock

from tests.cloud.lookups import account, act, add_key_pair, boot, connect, nova
from tests.cloud.rig import accounts, seed
from tests.cloud.rig.seed import seed_id
from tests.cloud.test_volume_types import set_default_type
from tests.facts.cloud.asking import ask_all
from webhook.facts.cloud import api, read_cloud
from webhook.facts.cloud.view import LIVE
from webhook.facts.inventory import load_inventory
from webhook.resources.base import neutron

# test_neutron.py compares these, on a cloud that has something for each to find.
SEARCHES = {
    *("ports", "networks", "security-groups", "security-group-rules", "default-rules", "trunks"),
    *("address-groups", "floating-ips", "neutron-access"),
    "rbac-policies",  # which no inventory answers
}
KINDS_BY_LIST = {
    "flavors": ["flavor", "flavor-id", "flavor-use"],
    "images": ["image", "any-image"],
    "volumes": ["volume", "any-volume", "shown-volume", "volume-attachments"],
    "volume_types": ["volume-type", "any-volume-type", "volume-type-encryption", "volumes-of-type"],
    "snapshots": ["snapshot"],
    "servers": ["server", "server-attributes", "root-volume", "server-ports", "resize-origin"],
    "server_groups": ["server-group", "group-members"],
    "networks": ["network"],
    "ports": ["port"],
    "security_groups": ["security-group"],
    "projects": ["project", "project-ancestors", "usage"],
}
# They come and go too quickly to be worth exporting. test_cinder.py asks the cloud for them.
NOT_EXPORTED = {"backup", "volume-transfer", "group-volumes", "group-snapshots"}


def comparable(kind, fact):
    """An inventory knows more: a server's flavor id and host, and that a volume has no image."""
    if not isinstance(fact, dict):
        return fact
    if kind == "shown-volume" and not fact.get("image", {}).get("present"):
        fact = {key: value for key, value in fact.items() if not key.startswith("image")}
    if kind == "servers":
        return [comparable("server-attributes", each) for each in fact["servers"]]
    if "flavor" in fact:
        fact = fact | {"flavor": fact["flavor"] | {"id": ""}}
    live_only = ("recent", "recent_since", "deleted")  # they are for matching pending calls
    fact = {key: value for key, value in fact.items() if key not in live_only}
    return {key: value for key, value in fact.items() if (kind, key) != ("server", "host")}


def share_with_one_project(cloud):
    """One network is shared with a tenant, and one with the account that makes the export."""
    for network, project in ((4, "demo"), (1, accounts.ACCOUNTS["service"].project)):
        policy = {"object_type": "network", "object_id": seed_id("f", network)}
        policy |= {"action": "access_as_shared", "target_tenant": accounts.PROJECTS[project]}
        body = {"rbac_policy": policy}
        made = cloud.call_service("admin", "network", "POST", "/v2.0/rbac-policies", json=body)
        assert made.status == 201, made.body


def populate(cloud):
    nics = [{"port": seed_id("2", 2)}, {"uuid": seed_id("f", 3)}]
    boot(cloud, hints={"group": seed_id("4", 3)}, name="a-1", networks=nics, tags=["t"])
    boot(cloud, "other", networks=[{"uuid": seed_id("f", 4)}], availability_zone="west")
    share_with_one_project(cloud)
    set_default_type(cloud, accounts.PROJECTS["other"], seed.VOLUME_TYPES[0])
    group = {"server_group": {"name": "theirs", "policy": "affinity"}}
    nova(cloud, "other", "POST", "/os-server-groups", group)
    for name in ("a", "b", "c", "old"):  # more than a page
        add_key_pair(cloud, name)
    act(cloud, seed_id("d", 1), {"resize": {"flavorRef": "11"}})
    act(cloud, seed_id("d", 2), {"migrate": None})
    act(cloud, seed_id("d", 5), {"shelve": None})
    act(cloud, seed_id("d", 6), {"lock": None})


async def test_an_inventory_gives_every_kind_of_fact_as_the_cloud_does(networked_cloud, tmp_path):
    cloud = networked_cloud
    populate(cloud)
    cloud.set_page_size(3)
    data, notes = await asyncio.to_thread(read_cloud, account(cloud))
    assert notes == []
    counts = [len(data[name]) for name in ("servers", "server_groups", "networks", "ports")]
    assert counts == [8, 4, 5, 5]
    assert [row["name"] for row in data["keypairs"]] == ["a", "b", "c", "old"]
    cloud.set_page_size(1000)
    path = tmp_path / "inventory.json"
    path.write_text(json.dumps(data))
    inventory = load_inventory([path])
    common = [
        *(
            (kind, item["id"])
            for name, kinds in KINDS_BY_LIST.items()
            for item in data[name][:8]
            for kind in kinds
        ),
        *(("host", host) for host in [*seed.ZONES.values(), "none"]),
        ("hosts", "all"),
        ("servers", ",".join(sorted([*seed.SERVERS, "none"]))),
        ("volume-zones", "all"),
        *(("any-volume-type", name) for name in ("fast", "FAST ", "none")),
        *(("image-name", name) for name in ("small", "none")),
        *(("flavor-name", name) for name in ("private.hidden", "none")),
        *(("security-group", name) for name in ("web", "default", "none")),
    ]
    differences = []
    async with connect(cloud) as live:
        for who in ("admin", "member", "other"):
            project = accounts.PROJECTS[accounts.ACCOUNTS[who].project]
            user, _ = await ask_all(live, cloud.token(who), [])
            questions = [
                *(("key-pair", f"{user.user_id}/{name}") for name in ("old", "ÓLD", "none")),
                *common,
                ("project-networks", project),
                ("unplugged-servers", project),
                ("default-volume-type", project),
                ("server-name", f"{project}/a"),
                ("user-usage", f"{project}/{user.user_id}"),
            ]
            assert {kind for kind, _ in questions} == LIVE.keys() - SEARCHES - NOT_EXPORTED
            caller, answers = await ask_all(live, cloud.token(who), questions)
            for (kind, key), answer in zip(questions, answers, strict=True):
                kept = inventory.look(kind, key, caller)
                if comparable(kind, kept) != comparable(kind, answer):
                    differences.append((who, kind, key, kept, answer))
    assert differences == []


async def test_a_list_that_is_too_long_for_one_reply_comes_in_pages(cloud, monkeypatch):
    whole = await asyncio.to_thread(read_cloud, account(cloud))
    cloud.received()
    # Neutron's list of its extensions has no pages, and is only too long for this test's limit.
    listed = cloud.call_service("admin", "network", "GET", "/v2.0/extensions").json["extensions"]
    monkeypatch.setattr(
        neutron, "_extensions", AsyncMock(return_value=[e["alias"] for e in listed])
    )
    monkeypatch.setattr(api, "MAX_REPLY_BYTES", 6000)
    assert await asyncio.to_thread(read_cloud, account(cloud)) == whole
    shrunk = {one.target.partition("?")[0] for one in cloud.received() if "limit=3" in one.target}
    assert {path.removesuffix("/detail").rpartition("/")[2] for path in shrunk} >= {
        *("servers", "images", "volumes")
    }
