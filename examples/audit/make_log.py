"""Make log/ again: two weeks of invented traffic, judged by the shipped policies.

python examples/audit/make_log.py
"""

import random
import shutil
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from webhook.audit.log import DecisionLog
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import Call, Caller, Json
from webhook.policy import load

Parts = tuple[str, str, Json, Caller]  # method, path, body, caller
Traffic = Iterator[tuple[Call, datetime, str]]

START = datetime(2026, 3, 2, tzinfo=UTC)
DEMO = "d3e0a1c25b7f4e089c6d2f41a8b7c950"  # the sample inventory's servers are this project's
PROJECTS = ["web", "web", "web", "data", "data", "research", "ci"]
IMAGE = "aaaaaaaa-0000-4000-8000-000000000002"
SERVER = "dddddddd-0000-4000-8000-000000000001"
ADMIN = Caller("admin", DEMO, "demo", "default", roles=("admin", "member", "reader"))


def boot(chance: random.Random, number: int) -> Parts:
    project = chance.choice(PROJECTS)
    flavors = ["2", "2", "3", "3", "4", "101", "102"]
    flavors += {"research": ["7", "7", "9"], "data": ["5", "7"]}.get(project, [])
    server: Json = {
        "name": f"{project}-{number}",
        "flavorRef": chance.choice(flavors),
        "networks": "auto",
    }
    if chance.random() < 0.6:
        root = {"source_type": "image", "destination_type": "volume", "boot_index": 0}
        size = chance.choice([8, 20, 20, 20, 40, 40, 40, 80])
        server["block_device_mapping_v2"] = [{**root, "uuid": IMAGE, "volume_size": size}]
    else:
        server["imageRef"] = IMAGE
    if project == "ci":
        server["max_count"] = chance.choice([1, 4, 20])
    caller = Caller(f"{project}-deployer", project, project, "default", roles=("member", "reader"))
    return "POST", "/v2.1/servers", {"server": server}, caller


def any_call(chance: random.Random, number: int) -> Parts:
    kind = chance.random()
    if kind < 0.85:
        return boot(chance, number)
    member = Caller("demo", DEMO, "demo", "default", roles=("member", "reader"))
    if kind < 0.94:
        body = {"resize": {"flavorRef": chance.choice(["3", "4", "7"])}}
        return "POST", f"/v2.1/servers/{SERVER}/action", body, member
    flavor = {"name": f"custom-{number}", "vcpus": 2, "ram": 4096, "disk": 20}
    return "POST", "/v2.1/flavors", {"flavor": flavor}, chance.choice([ADMIN, ADMIN, member])


def traffic(seed: int = 1, days: int = 14, a_day: int = 12) -> Traffic:
    """Each call with its time and id. Weekends are quiet."""
    chance = random.Random(seed)
    number = 0
    for day in range(days):
        count = chance.randint(a_day // 2, a_day * 3 // 2) // (4 if day % 7 > 4 else 1)
        for second in sorted(chance.uniform(6, 20) * 3600 for _ in range(count)):
            number += 1
            method, path, body, caller = any_call(chance, number)
            call = Call(method, path, {"openstack-api-version": "compute 2.90"}, body, caller)
            request_id = f"req-{uuid.UUID(int=chance.getrandbits(128), version=4)}"
            yield call, START + timedelta(days=day, seconds=second), request_id


def make_log(folder: Path, calls: Traffic) -> None:
    policies, inventory = load(["builtin"]), load_inventory([])
    judge = Judge(policies, gather_all=True)
    with DecisionLog(folder) as log:
        for call, time, request_id in calls:
            log.write(judge.judge(call, inventory, time)._replace(id=request_id), policies)
    (folder / ".w0.lock").unlink()


if __name__ == "__main__":
    LOG = Path(__file__).parent / "log"
    shutil.rmtree(LOG, ignore_errors=True)
    make_log(LOG, traffic())
