"""Count a cold call's lookups and round trips, on a stand-in cloud that takes 20 ms for each."""

import asyncio
import time
from typing import Any, NamedTuple

from tests.facts.cloud.server_lists import page_servers
from tests.facts.cloud.stand_in import ATTACHED, GROUP, IMAGE, SERVER, StandIn, reply
from webhook.facts.cloud import Cloud
from webhook.judge import Judge
from webhook.model import Call, Json
from webhook.model.gap import LookupFailed
from webhook.resources.server import ROOT_DEVICE

LOOKUP_SECONDS = 0.02
NETWORK, PORT, VOLUME = (f"{digit * 8}-0000-4000-8000-000000000001" for digit in "fbc")


def _call(method: str, path: str, body: Json = None) -> Call:
    headers = {"x-auth-token": "member", "openstack-api-version": "compute 2.96"}
    return Call(method, f"/v2.1{path}", headers, body)


def _boot(**more: Json) -> Call:
    server = {"name": "vm", "flavorRef": "10", "imageRef": IMAGE, "networks": [{"uuid": NETWORK}]}
    return _call("POST", "/servers", {"server": server | more})


def _action(name: str, body: Json = None) -> Call:
    return _call("POST", f"/servers/{SERVER}/action", {name: body})


_ROOT = {"boot_index": 0, "source_type": "volume", "destination_type": "volume", "uuid": VOLUME}
_ON_SERVER = f"/servers/{SERVER}"
CALLS = {
    "image boot": _boot(),
    "volume boot": _boot(imageRef="", block_device_mapping_v2=[_ROOT]),
    "boot on a port": _boot(networks=[{"port": PORT}]),
    "boot on `auto`, with a group": _boot(networks="auto", security_groups=[{"name": "web"}]),
    "resize": _action("resize", {"flavorRef": "50"}),
    "rebuild": _action("rebuild", {"imageRef": IMAGE}),
    "unshelve": _action("unshelve"),
    "migrate": _action("migrate", {"host": "compute1"}),
    "add a group": _action("addSecurityGroup", {"name": "web"}),
    "attach a volume": _call(
        "POST", f"{_ON_SERVER}/os-volume_attachments", {"volumeAttachment": {"volumeId": VOLUME}}
    ),
    "attach a port": _call(
        "POST", f"{_ON_SERVER}/os-interface", {"interfaceAttachment": {"port_id": PORT}}
    ),
    "rename": _call("PUT", _ON_SERVER, {"server": {"name": "new"}}),
    "delete": _call("DELETE", _ON_SERVER),
    "create a flavor": _call(
        "POST", "/flavors", {"flavor": {"name": "new", "ram": 512, "vcpus": 1, "disk": 1}}
    ),
}


class Cost(NamedTuple):
    trips: int  # the longest chain of lookups, each sent after the answer to the one before
    lookups: int  # HTTP requests, the token's check included
    seconds: float

    def __str__(self) -> str:
        return f"{self.trips}, {self.lookups}, {self.seconds * 1000:.0f} ms"


class SlowCloud:
    """Its server boots from one of two volumes, which is the kind that takes most lookups."""

    def __init__(self, stand_in: StandIn) -> None:
        self._stand_in = stand_in
        self._deepest = 0
        things = stand_in.things
        things["networks"][0]["id"] = NETWORK
        things["ports"][0] |= {"id": PORT, "network_id": NETWORK, "security_groups": [GROUP]}
        things["volumes"][0] |= {"id": VOLUME, "volume_image_metadata": {"image_id": IMAGE}}
        things["servers"][0] |= {
            ATTACHED: [{"id": "data"}, {"id": VOLUME}],
            ROOT_DEVICE: "/dev/vda",
        }
        things["servers"][0] |= {"OS-EXT-SRV-ATTR:host": "compute1"}
        things["volumes"].append({"id": "data", "size": 10, "status": "in-use"})
        things["servers"][0] |= {"pinned_availability_zone": None, "metadata": {}, "tags": []}
        things["servers"][0] |= {"user_id": "user-of-demo"}
        things |= {"security-group-rules": [], "floatingips": []}
        page_servers(stand_in)
        devices = [{"volumeId": VOLUME, "device": "/dev/vda"}, {"volumeId": "data"}]
        stand_in.on("GET .*/os-volume_attachments", reply(json={"volumeAttachments": devices}))
        stand_in.on("GET", self._delay)

    async def cost(self, judge: Judge, call: Call) -> Cost:
        async with Cloud(self._stand_in.account, timeout=60) as cloud:
            await cloud.login.grant()
            self._stand_in.seen.clear()
            self._deepest, started = 0, time.perf_counter()
            decision = await judge.judge_live(call, cloud.view(call))
            taken = time.perf_counter() - started
        assert not decision.request.fault, decision.request.fault
        failed = [
            each for each in decision.facts.answers.values() if isinstance(each, LookupFailed)
        ]
        assert not failed, failed
        return Cost(self._deepest, len(self._stand_in.seen), taken)

    async def _delay(self, _: Any) -> None:
        depth = self._deepest + 1
        await asyncio.sleep(LOOKUP_SECONDS)
        self._deepest = max(self._deepest, depth)
