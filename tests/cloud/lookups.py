"""What the tests of lookups in the real cloud share."""

import json
from pathlib import Path

import pytest

from tests.cloud.rig.seed import seed_id
from webhook.facts.cloud import Account, Cloud

PLACEMENT = {
    "composite:osapi_compute": {"/placement": "placement"},
    "pipeline:placement": {"pipeline": "authtoken placement_app"},
    "app:placement_app": {"paste.app_factory": "rig.nova_cell:placement_factory"},
}
# The mark of a test that needs Nova on MariaDB.
on_mariadb = pytest.mark.parametrize("shared_cloud", ["mariadb"], indirect=True)


def account(cloud, who="service", *, placement=False):
    """The test cloud's catalog has no Placement, so it is reached by an endpoint override."""
    auth = json.loads(cloud.clouds_yaml.read_text())["clouds"][who]["auth"]
    overrides = {}
    if placement:
        url = cloud.serve_pipeline(PLACEMENT, Path(__file__).parent)
        overrides["placement"] = f"{url}/placement"
    return Account(who, "password", auth, overrides=overrides)


def connect(cloud, who="service", **how):
    """Nothing in its cache expires, so a fact that is wrongly cached shows."""
    return Cloud(account(cloud, who, **how), timeout=120, clock=lambda: 0)


def nova(cloud, who, method, path, body=None):
    """Call Nova, and wait until it has done the work."""
    reply = cloud.call(who, method, f"/v2.1{path}", json=body, version="2.96")
    assert reply.status < 300, reply.body
    cloud.settle()
    return reply.json if reply.body else None


def act(cloud, server, action):
    nova(cloud, "admin", "POST", f"/servers/{server}/action", action)


def boot(cloud, who="member", hints=None, **server):
    usual = {"name": "a", "flavorRef": "10", "imageRef": seed_id("a", 1), "networks": "none"}
    body = {"server": usual | server, "os:scheduler_hints": hints or {}}
    return nova(cloud, who, "POST", "/servers", body)["server"]["id"]


def add_key_pair(cloud, name):
    """For the member. Before microversion 2.92, Nova makes the key itself."""
    reply = cloud.call(
        "member", "POST", "/v2.1/os-keypairs", json={"keypair": {"name": name}}, version="2.2"
    )
    assert reply.status == 201, reply.body
