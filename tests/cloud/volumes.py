"""What the tests of calls to the real Cinder share."""

import json
from typing import NamedTuple

from tests.cloud.rig.seed import seed_id
from webhook.calls import gather, read
from webhook.model import Call
from webhook.model.facts import OF_KIND, OF_SUBJECT
from webhook.policy.choices import cases

CINDER = "block-storage"
BOOTABLE, DATA, ROOT = seed_id("b", 1), seed_id("b", 2), seed_id("b", 4)
IMAGE_BACKED, VOLUME_BACKED = seed_id("d", 1), seed_id("d", 2)  # the second boots from ROOT
OF_A_VOLUME = (
    *("id", "name", "project_id", "size_gb", "volume_type", "volume_type_id", "encrypted"),
    *("availability_zone", "metadata", "snapshot_id"),
    *("image.present", "image.id", "image.name", "image.min_disk_gb", "image.properties"),
)
# What Cinder copies from an image, beside its properties.
_ATTRIBUTES = "image_id image_name min_disk min_ram size checksum disk_format container_format"
_NOTES = ("readonly", "attached_mode")  # which Cinder shows among a volume's metadata


class Write(NamedTuple):
    method: str
    path: str
    body: object = None  # bytes are sent as they are
    version: str = ""
    who: str = "member"
    headers: tuple[tuple[str, str], ...] = ()

    def sent_headers(self):
        version = {"OpenStack-API-Version": f"volume {self.version}"} if self.version else {}
        return {"Content-Type": "application/json", **version, **dict(self.headers)}

    def raw(self):
        return self.body if isinstance(self.body, bytes | None) else json.dumps(self.body).encode()

    def send(self, cloud):
        headers, raw = self.sent_headers(), self.raw() or b""
        return cloud.call_service(
            self.who, CINDER, self.method, self.path, headers=headers, body=raw
        )

    def do(self, cloud):
        reply = self.send(cloud)
        assert reply.status < 300, reply.body
        return reply.json if reply.body else None

    def call(self, cloud):
        headers = {name.lower(): value for name, value in self.sent_headers().items()}
        headers["x-auth-token"] = cloud.token(self.who)
        return Call(self.method, self.path, headers, self.raw(), service="cinder")


def action(volume_id, key, arguments=None, **more):
    return Write("POST", f"/v3/volumes/{volume_id}/action", {key: arguments}, **more)


def create(version="", who="member", **fields):
    return Write("POST", "/v3/volumes", {"volume": fields}, version, who)


def real_volumes(cloud):
    """By id, each volume's fields of OF_A_VOLUME, read from Cinder without the product."""
    listing = Write("GET", "/v3/volumes/detail?all_tenants=1", version="3.63", who="admin")
    return {each["id"]: _fields_of(each) for each in listing.do(cloud)["volumes"]}


def _fields_of(shown):
    image = shown.get("volume_image_metadata", {})
    return {
        **{key: shown[key] or "" for key in ("id", "name", "availability_zone", "snapshot_id")},
        **{key: shown[key] for key in ("volume_type", "volume_type_id", "encrypted")},
        "project_id": shown["os-vol-tenant-attr:tenant_id"],
        "size_gb": shown["size"],
        "metadata": {k: v for k, v in shown["metadata"].items() if k not in _NOTES},
        "image.present": bool(image),
        "image.id": image.get("image_id", ""),
        "image.name": image.get("image_name", ""),
        "image.min_disk_gb": int(image.get("min_disk", 0)),
        "image.properties": {k: v for k, v in image.items() if k not in _ATTRIBUTES.split()},
    }


async def subjects_of(live, call, kind, paths):
    """The request, and the things that rules which read these paths would judge."""
    request, view = read(call), live.view(call)
    needs = frozenset([OF_KIND + kind, *(f"{OF_SUBJECT}{kind}.{path}" for path in paths)])
    while True:
        facts = gather(request, view.identify(call.token), needs, view)
        if not await view.fetch():
            return request, facts.subjects


def outcomes_of(subject):
    """The fields of OF_A_VOLUME that are known, under each choice that Cinder has."""
    for case in cases(subject.after, ("volume",)):
        volume = dict(case.values.get("volume", {}))
        image = volume.pop("image", {})
        yield volume | {f"image.{key}": value for key, value in image.items()}
