"""Short ways to make a call and see what rules would."""

import json
from pathlib import Path

from webhook.calls import EVERYTHING, gather, read
from webhook.facts.inventory import load_inventory
from webhook.model import Call, Gap
from webhook.model.variables import overlaps

DATA = Path(__file__).parent.parent / "data" / "nova"
NOVA = load_inventory([DATA / "inventory.json"])
SAMPLE = load_inventory([])
OUTAGE = Gap("unavailable", 503, "The lookup failed.")
# Leaves out the variables that describe a server or a project, which have tests of their own.
OF_THE_CALL = EVERYTHING - {"server", "new_server", "project", "usage"} | {
    f"server.{name}"
    for name in (
        "id",
        "name",
        "project_id",
        "status",
        "availability_zone",
        "metadata",
        "volume_backed",
        "image_id",
        "flavor",
    )
}


def of_the_call(paths):
    return {path for path in paths if any(overlaps(path, each) for each in OF_THE_CALL)}


def _ids(letter):
    return lambda number: f"{letter * 8}-0000-4000-8000-{number:012d}"


image, volume, snapshot, server, metal = map(_ids, "abcde")


def call(method, path, body=None, version=None, **headers):
    if version:
        headers["openstack_api_version"] = f"compute {version}"
    raw = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    return Call(method, path, {key.replace("_", "-"): text for key, text in headers.items()}, raw)


def cinder(method, path, body=None, version=None):
    headers = {"openstack_api_version": f"volume {version}"} if version else {}
    return call(method, path, body, **headers)._replace(service="cinder")


def neutron(method, path, body=None):
    return call(method, f"/v2.0/{path}", body)._replace(service="neutron")


def boot(*mappings, path="/v2.1/servers", **fields):
    if mappings:
        fields["block_device_mapping_v2"] = list(mappings)
    return call("POST", path, {"server": {"name": "vm", "flavorRef": "10", **fields}})


def action(server_id, body, version=None, prefix="/v2.1"):
    return call("POST", f"{prefix}/servers/{server_id}/action", body, version)


def mapping(source, destination="volume", uuid=None, index=-1, **fields):
    given = {"source_type": source, "destination_type": destination, "uuid": uuid}
    return {key: value for key, value in given.items() if value} | {"boot_index": index, **fields}


def facts(sent, source=NOVA, needs=OF_THE_CALL, token=None):
    request = read(sent)
    assert request.fault is None
    caller = source.identify(token or ("demo-member" if source is SAMPLE else "member+reader"))
    return gather(request, caller, frozenset(needs), source)


class Failing:
    """The recorded cloud, but lookups of some kinds fail."""

    def __init__(self, *kinds, gap=OUTAGE):
        self.kinds, self.gap, self.identify = kinds, gap, NOVA.identify

    def look(self, kind, key, caller):
        return self.gap if kind in self.kinds else NOVA.look(kind, key, caller)
