"""Calls that make or change a volume so that it has the wanted values."""

from webhook.model import Json
from webhook.resources.image import NO_IMAGE
from webhook.resources.volume import SHOWN_VOLUME
from webhook.resources.volume_type import ENCRYPTION, VOLUME_TYPE
from webhook.resources.volume_zone import VOLUME_ZONES
from webhook.tools.diff.examples.draft import Draft
from webhook.tools.diff.examples.wanted import present


def create(draft: Draft) -> None:
    volume = _described(draft, _after(draft))
    fields = {key: volume[key] for key in ("name", "volume_type", "metadata") if volume[key]}
    made_from = {"imageRef": volume["image"]["id"]} if volume["image"]["present"] else {}
    draft.body = {"volume": {**fields, "size": volume["size_gb"], **made_from}}


def extend(draft: Draft) -> None:
    old = _existing(draft)
    draft.act(new_size=max(_after(draft).get("size_gb", 0), old["size_gb"] + 1))


def retype(draft: Draft) -> None:
    _existing(draft)
    new = _described(draft, {"volume_type": "other"} | _after(draft))
    draft.act(new_type=new["volume_type"])


def update(draft: Draft) -> None:
    new = _existing(draft) | _after(draft)
    draft.body = {"volume": {"name": new["name"], "metadata": present(new["metadata"])}}


def _after(draft: Draft) -> Json:
    return draft.want("kept_volume") | draft.want("volume") | draft.want("after_volume")


def _existing(draft: Draft) -> Json:
    wanted = draft.want("kept_volume") | draft.want("old_volume") | draft.want("before_volume")
    volume = _described(draft, wanted)
    draft.world.add(SHOWN_VOLUME, volume["id"], volume)
    draft.ids.append(volume["id"])
    return volume


def _described(draft: Draft, wanted: Json) -> Json:
    """A volume as its lookup would show it. Its type and zone are added to the world."""
    world = draft.world
    usual = {
        "name": "example",
        "project_id": draft.project_id,
        "size_gb": 1,
        "snapshot_id": "",
        "volume_type": "standard",
        "encrypted": False,
        "availability_zone": "nova",
    }
    volume: Json = {key: wanted.get(key, value) for key, value in usual.items()}
    volume |= {
        "id": world.new_id(wanted),
        "size_gb": max(volume["size_gb"], 1),
        "metadata": present(wanted.get("metadata")),
        "image": world.image(wanted["image"]) if wanted.get("image") else NO_IMAGE,
    }
    type_id, name = wanted.get("volume_type_id") or world.new_id(), volume["volume_type"]
    world.add(VOLUME_TYPE, name, {"id": type_id, "name": name})
    world.add(ENCRYPTION, type_id, {"encrypted": volume["encrypted"]})
    world.add(VOLUME_ZONES, "all", {"names": [volume["availability_zone"]], "disabled": []})
    return volume
