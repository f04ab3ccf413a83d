"""Scheduler hints, user data and a project's ancestors, beside what the real services hold."""

import asyncio
import base64
import gzip
import json

import pytest

from tests.cloud.lookups import account, connect
from tests.cloud.rig import accounts
from tests.cloud.rig.seed import seed_id
from tests.facts.cloud.asking import ask
from tests.support import logs
from webhook.facts.cloud.export import read_cloud
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import Call, Caller
from webhook.resources.project import ANCESTORS

FIRST, SECOND = "os:scheduler_hints", "OS-SCH-HNT:scheduler_hints"
SERVER = {"name": "a", "flavorRef": "10", "imageRef": seed_id("a", 1), "networks": "none"}


def both_read(cloud, body):
    """Nova's reply to a boot, and our facts about it."""
    call = Call("POST", "/v2.1/servers", {}, json.dumps(body).encode(), Caller())
    facts = logs.decision(call, Judge(logs.policies(), gather_all=True)).facts
    return cloud.call("member", "POST", "/v2.1/servers", json=body), facts


def test_hints_are_those_that_nova_stores(cloud):
    for more in [
        {FIRST: {"a": "x", "b": ["y", "y"], "c": [], "same_host": seed_id("d", 1)}},
        {SECOND: {"a": [2, 2.5, True], "b": 10**23, "c": ""}},
        {SECOND: {"a": "x"}, FIRST: {}},
        *({FIRST: {"query": {"a": 1}}}, {FIRST: {"a": None}}, {FIRST: {"a": [["x"]]}}),
    ]:
        reply, facts = both_read(cloud, {"server": SERVER, **more})
        assert (reply.status == 202) is ("boot.scheduler_hints" not in facts.gaps), more
        if reply.status == 202:
            cloud.settle()
            path = f"/v2.1/servers/{reply.json['server']['id']}"
            stored = cloud.call("admin", "GET", path, version="2.100").json["server"]
            assert facts.values["boot"]["scheduler_hints"] == stored["scheduler_hints"]


def test_user_data_is_decoded_wherever_nova_takes_it(cloud):
    packed = gzip.compress(b"#cloud-config\n")
    for text, expected in [
        (base64.encodebytes(b"#!" * 60).decode(), {"size_bytes": 120, "format": "script"}),
        (base64.b64encode(packed).decode(), {"size_bytes": len(packed), "format": "cloud-config"}),
        (" I-y\0*E=\r\n", {"size_bytes": 2, "format": "script"}),
        ("***", {"size_bytes": 0, "format": ""}),
        *(("IyE", None), ("IyE=é", None), ("✱***", None), (7, None)),
    ]:
        reply, facts = both_read(cloud, {"server": SERVER | {"user_data": text}})
        assert (reply.status == 202) is bool(expected), text
        assert facts.values["user_data"] == (expected or {})
    cloud.settle()


@pytest.fixture
def line(cloud):
    """The ids of a child and a grandchild of the demo project. A reset leaves Keystone alone."""
    ids = [accounts.PROJECT]
    for name in ("child", "grandchild"):
        body = {"project": {"name": name, "parent_id": ids[-1]}}
        made = cloud.call_service("admin", "identity", "POST", "/v3/projects", json=body)
        ids.append(made.json["project"]["id"])
    yield ids[1:]
    for made in reversed(ids[1:]):
        cloud.call_service("admin", "identity", "DELETE", f"/v3/projects/{made}")


async def test_ancestors_are_keystones_live_and_exported(cloud, line, tmp_path):
    child, grandchild = line
    top = accounts.PROJECT
    expected = {top: {"ids": []}, child: {"ids": [top]}, grandchild: {"ids": [child, top]}}
    expected["none"] = None
    async with connect(cloud) as live:
        token = cloud.token("member")
        assert {key: await ask(live, token, ANCESTORS, key) for key in expected} == expected
    exported, _ = await asyncio.to_thread(read_cloud, account(cloud), timeout=120)
    (tmp_path / "cloud.json").write_text(json.dumps(exported))
    inventory = load_inventory([tmp_path / "cloud.json"])
    assert {key: inventory.look(ANCESTORS, key, Caller()) for key in expected} == expected
