"""Count the requests and the round trips that a call causes, on the stand-in and without a clock.

The token is new, and so is the project. The server boots from one of two volumes, which is the kind
that takes most lookups.
"""

import asyncio
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from tests.facts.cloud.server_lists import page_servers
from tests.facts.cloud.stand_in import ATTACHED, IMAGE, SERVER, reply
from webhook.facts.cloud import Cloud
from webhook.facts.cloud.api import Api
from webhook.model import Call
from webhook.model.gap import LookupFailed
from webhook.resources.server import ROOT_DEVICE

COOKBOOK = Path(__file__).parents[3] / "examples/cookbook"
_TURNS = 200  # of the event loop; far more than lie between a reply and the requests that follow
NETWORK, PORT, VOLUME = (f"{digit * 8}-0000-4000-8000-000000000001" for digit in "fbc")


def _call(method, path, body=None):
    headers = {"x-auth-token": "member", "openstack-api-version": "compute 2.96"}
    return Call(method, f"/v2.1{path}", headers, body)


def _boot(**more):
    server = {"name": "vm", "flavorRef": "10", "imageRef": IMAGE, "networks": [{"uuid": NETWORK}]}
    return _call("POST", "/servers", {"server": server | more})


def _action(name, body=None):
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
    "set a port's groups": Call(
        "PUT",
        f"/v2.0/ports/{PORT}",
        {"x-auth-token": "member"},
        {"port": {"security_groups": []}},
        service="neutron",
    ),
}


class Cost(NamedTuple):
    trips: int  # the longest chain of requests, each sent after the reply to the one before
    lookups: int  # HTTP requests, the token's check included


def furnish(stand_in):
    """Give it all that CALLS and the cookbook ask for."""
    things = stand_in.things
    things["networks"][0]["id"] = NETWORK
    things["ports"][0] |= {"id": PORT, "network_id": NETWORK, "project_id": "demo"}
    things["ports"][0] |= {"binding:host_id": "compute1", "device_owner": "compute:nova"}
    things["volumes"][0] |= {"id": VOLUME, "volume_image_metadata": {"image_id": IMAGE}}
    things["volumes"].append({"id": "data", "size": 10, "status": "in-use"})
    things["projects"][0]["parents"] = {"default": None}
    things["servers"][0] |= {
        ATTACHED: [{"id": "data"}, {"id": VOLUME}],
        ROOT_DEVICE: "/dev/vda",
        "OS-EXT-SRV-ATTR:host": "compute1",
        "pinned_availability_zone": None,
        "metadata": {},
        "tags": [],
        "user_id": "user-of-demo",
    }
    page_servers(stand_in)
    devices = [{"volumeId": VOLUME, "device": "/dev/vda"}, {"volumeId": "data"}]
    stand_in.on("GET .*/os-volume_attachments", reply(json={"volumeAttachments": devices}))


async def cost_of(call, judge, stand_in):
    """Requests are held until the call can do no more without them, and then answered together."""
    held, send, trips = [], Api._send, 0

    async def hold(*request):
        answer = asyncio.get_running_loop().create_future()
        held.append((answer, request))
        return await answer

    async with Cloud(stand_in.account, timeout=60) as cloud:
        await cloud.login.grant()
        stand_in.seen.clear()
        with patch.object(Api, "_send", hold):
            # As in the service, it also gathers what reservations need.
            judging = asyncio.create_task(judge._reserving.judge_live(call, cloud.view(call)))
            while not judging.done():
                for _ in range(_TURNS):
                    await asyncio.sleep(0)
                trip, held[:] = held[:], []
                trips += bool(trip)
                replies = await asyncio.gather(*(send(*request) for _, request in trip))
                for (answer, _), each in zip(trip, replies, strict=True):
                    if not answer.cancelled():
                        answer.set_result(each)
    decision = judging.result()
    assert not decision.request.fault, decision.request.fault
    assert not [each for each in decision.facts.answers.values() if isinstance(each, LookupFailed)]
    return Cost(trips, len(stand_in.seen))
