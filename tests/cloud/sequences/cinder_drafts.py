"""Random calls to Cinder."""

from tests.cloud.rig.seed import seed_id
from tests.cloud.sequences.drafting import Kind

NAMES = ("logs", "bad-volume", "雲", " bad ")
TYPES = ("fast", "bulk", seed_id("e", 1), seed_id("e", 2), "__DEFAULT__")


def _path(d):
    return f"/volumes/{d.target['id']}"


def _action(d, key, /, **arguments):
    return "POST", f"{_path(d)}/action", {key: arguments}


def _loosely(d, number):
    return d.pick(number, number, str(number))


def _metadata(d):
    return d.pick({}, {"private": "yes"}, {"private": "yes"}, {"private": "no"}, {"note": "a"})


def create(d):
    source = d.pick(
        {"size": _loosely(d, d.pick(1, 2, 12, 16))} | d.maybe(0.7, volume_type=d.pick(*TYPES)),
        {"size": 1, "volume_type": "luks"},
        {"size": d.pick(10, 12), "imageRef": seed_id("a", d.pick(1, 17, 20))},
        {"snapshot_id": seed_id("c", d.pick(2, 3, 4))},
        {"source_volid": seed_id("b", d.pick(2, 3, 7))},
    )
    more = d.maybe(0.5, name=d.pick(*NAMES)) | d.maybe(0.3, metadata=_metadata(d))
    return "POST", "/volumes", {"volume": source | more}


def update(d):
    name = {d.pick("name", "name", "display_name"): d.pick(*NAMES)}
    return "PUT", _path(d), {"volume": d.pick(name, name, {"metadata": _metadata(d)})}


def set_metadata(d):
    path, present = f"{_path(d)}/metadata", d.pick(*sorted(d.target["metadata"]) or ["private"])
    return d.pick(
        ("POST", path, {"metadata": _metadata(d)}),
        ("PUT", path, {"metadata": _metadata(d)}),
        ("PUT", f"{path}/private", {"meta": {"private": d.pick("yes", "no")}}),
        ("DELETE", f"{path}/{present}", None),
    )


def extend(d):
    return _action(d, "os-extend", new_size=_loosely(d, d.target["size_gb"] + d.pick(1, 1, 4, 8)))


def retype(d):
    others = set(TYPES) - {d.target["volume_type"], d.target["volume_type_id"]}
    return _action(d, "os-retype", new_type=d.pick(*sorted(others)))


def reimage(d):
    return _action(d, "os-reimage", image_id=seed_id("a", d.pick(1, 15, 20)))


def set_image_metadata(d):
    if "os_distro" in d.target["image"]["properties"] and d.chance(0.4):
        return _action(d, "os-unset_image_metadata", key="os_distro")
    return _action(d, "os-set_image_metadata", metadata={"os_distro": d.pick("debian", "arch")})


def delete(d):
    return "DELETE", _path(d), None


def volumes(needs=lambda volume: True, statuses=("available", "in-use")):
    return lambda world: [
        each for each in world.volumes.values() if each["status"] in statuses and needs(each)
    ]


def _is_plain(volume):
    """The rig's backend can neither migrate nor write an image to an encrypted volume."""
    return not volume["encrypted"]


def _is_spare(volume):
    """Other calls name the seeded volumes."""
    return not volume["id"].startswith("bbbbbbbb")


# By the operation's name.
KINDS = {
    "volume-create": Kind(create, weight=3),
    "volume-update": Kind(update, volumes(), 2),
    "volume-metadata": Kind(set_metadata, volumes(), 2),
    "volume-extend": Kind(extend, volumes(), 4),
    "volume-retype": Kind(retype, volumes(_is_plain), 3),
    "volume-reimage": Kind(reimage, volumes(_is_plain, ("available",))),
    "volume-image-metadata": Kind(set_image_metadata, volumes(lambda v: v["image"]["id"]), 2),
    "volume-delete": Kind(delete, volumes(_is_spare, ("available",)), 0.5, stoppable=False),
}
