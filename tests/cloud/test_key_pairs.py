"""A key pair's name is judged as real Nova finds it on MariaDB."""

import json

from tests.cloud.lookups import add_key_pair, boot, connect, nova, on_mariadb
from tests.cloud.rig.seed import seed_id
from tests.support.policies import policy
from webhook.judge import Judge
from webhook.model import Call
from webhook.policy import load_texts

RULE = policy("resource: server\nrequire: server.key_name != 'old'")


@on_mariadb
async def test_a_call_is_denied_if_nova_would_give_the_banned_key_pair(cloud):
    for name in ("old", "new"):
        add_key_pair(cloud, name)
    server, image = boot(cloud), seed_id("a", 1)
    judge = Judge(load_texts({"p.yaml": RULE}))
    headers = {"x-auth-token": cloud.token("member"), "openstack-api-version": "compute 2.96"}
    action = f"/servers/{server}/action"
    async with connect(cloud) as live:
        for sent, stored in (("OLD", "old"), ("NEW", "new"), ("óld", "old"), ("new", "new")):
            rebuild = {"rebuild": {"imageRef": image, "key_name": sent}}
            new = {"name": "a", "flavorRef": "10", "imageRef": image, "networks": "none"}
            statuses = []
            for path, body in (
                (action, rebuild),
                ("/servers", {"server": new | {"key_name": sent}}),
            ):
                call = Call("POST", f"/v2.1{path}", headers, json.dumps(body).encode())
                statuses.append((await judge.judge_live(call, live.view(call))).verdict.status)
            assert statuses == [400 if stored == "old" else 200] * 2
            nova(cloud, "member", "POST", action, rebuild)
            assert (
                nova(cloud, "member", "GET", f"/servers/{server}")["server"]["key_name"] == stored
            )
            nova(
                cloud, "member", "POST", action, {"rebuild": {"imageRef": image, "key_name": None}}
            )
