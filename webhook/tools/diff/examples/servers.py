"""Examples of calls on a server."""

from collections.abc import Callable
from typing import Any

from webhook.model import Json
from webhook.resources.host import HOST
from webhook.resources.port import SERVER_PORTS
from webhook.resources.resize_origin import RESIZE_ORIGIN
from webhook.resources.server import Server
from webhook.tools.diff.examples.draft import Draft
from webhook.tools.diff.examples.user_data import user_data
from webhook.tools.diff.examples.wanted import ABSENT, present, texts

# The status in which Nova takes a call, where that is not ACTIVE.
_STATUSES = {
    **dict.fromkeys(("resize-confirm", "resize-revert"), "VERIFY_RESIZE"),
    "unshelve": "SHELVED_OFFLOADED",
    "restore": "SOFT_DELETED",
    "start": "SHUTOFF",
    "unrescue": "RESCUE",
    "unpause": "PAUSED",
    "resume": "SUSPENDED",
}
# The list that a call adds an item to, and those that it takes one from.
_ADDS = {
    "volume-attach": "disks",
    "interface-attach": "networks",
    "security-group-add": "security_groups",
}
_REMOVES = {
    "volume-detach": ("disks", {"role": "data"}),
    "volume-swap": ("disks", {"role": "data"}),
    "interface-detach": ("networks", {}),
    "security-group-remove": ("security_groups", "other"),
}


def on_server(draft: Draft) -> None:
    name, after = draft.operation.name, draft.want("new_server")
    if after.get("name_taken") and name in ("server-update", "rebuild"):
        after.setdefault("name", "taken")
    before: Json = {"status": _STATUSES.get(name, "ACTIVE"), "project_id": draft.project_id}
    stated = draft.want("server")
    if key := _ADDS.get(name):
        before[key] = after.get(key, [])[:-1]
    elif name in _REMOVES:
        key, item = _REMOVES[name]
        kept = after.get(key) or ([{}] if key == "disks" else [])
        before[key] = [*kept[: -1 if name == "volume-swap" and kept[1:] else None], item]
    elif "disks" in after:
        before["disks"] = after["disks"]
    if key in after:  # the list before the call follows from the list after it
        stated = stated | {key: before[key]}
    server = draft.world.server(before | stated)
    _place(draft, server)
    if draft.want("request").get("unpinned"):
        server["pinned_zone"] = ""
    draft.owner = server["project_id"]
    draft.ids.append(server["id"])
    draft.world.take_name(server["project_id"], after.get("name", server["name"]), after)
    if drafter := _DRAFTERS.get(name):
        drafter(draft, server)


def _place(draft: Draft, server: Server) -> None:
    """Leave the scheduler only the wanted host, and free the server to go there."""
    place = draft.want("place")
    zone = place.get("availability_zone") or server["availability_zone"]
    draft.world.only_host(place.get("host") or "host-2", zone)
    if zone != server["availability_zone"]:
        server["pinned_zone"] = ""


def delete_group(draft: Draft) -> None:
    server = draft.world.server({"server_groups": [{}]} | draft.want("server"))
    draft.ids += server["server_group_ids"]


def _names(draft: Draft) -> Json:
    after = draft.want("new_server")
    return {key: after[key] for key in ("name", "hostname") if key in after}


def _rename(draft: Draft, _: Server) -> None:
    draft.body = {"server": _names(draft)}


def _metadata_after(draft: Draft, server: Server) -> dict[str, str]:
    wanted, change = draft.want("new_server").get("metadata", {}), draft.want("change")
    gone = [*texts(change.get("removed")), *(key for key in wanted if wanted[key] is ABSENT)]
    kept = {key: value for key, value in server["metadata"].items() if key not in gone}
    return kept | present(change.get("set")) | present(wanted)


def _metadata(draft: Draft, server: Server) -> None:
    old, new = server["metadata"], _metadata_after(draft, server)
    gone = texts(draft.want("change").get("removed")) or sorted(old.keys() - new.keys())
    changed = dict(new.items() - old.items()) | present(draft.want("change").get("set"))
    is_removal = len(gone) == 1 and not changed
    method = draft.want("request").get(
        "method", "DELETE" if is_removal else "PUT" if gone else "POST"
    )
    if method == "DELETE":
        draft.send(method, "metadata/*", None, *gone[:1])
    else:
        draft.send(method, "metadata", {"metadata": new if method == "PUT" else changed})


def _rebuild(draft: Draft, server: Server) -> None:
    draft.act(imageRef=draft.world.image(draft.want("image"))["id"], **_names(draft))
    draft.act(**user_data(draft.want("user_data")))
    if "key_name" in draft.want("new_server"):
        draft.act(key_name=draft.want("new_server")["key_name"] or None)
    if (metadata := _metadata_after(draft, server)) != server["metadata"]:
        draft.act(metadata=metadata)


def _rescue(draft: Draft, _: Server) -> None:
    draft.act(rescue_image_ref=draft.world.image(draft.want("image"))["id"])


def _tags(draft: Draft, _: Server) -> None:
    if draft.endpoint.method == "PUT":
        draft.body = {"tags": texts(draft.want("new_server").get("tags"))}


def _pin(draft: Draft, server: Server) -> None:
    """A server that was forced out of its zone is still pinned to it."""
    server["pinned_zone"] = draft.want("new_server").get("availability_zone", server["pinned_zone"])


def _resize(draft: Draft, server: Server) -> None:
    flavor = draft.world.flavor(draft.want("flavor"))
    draft.added += [(-1, server["flavor"]), (1, flavor)]
    draft.act(flavorRef=flavor["id"])
    _pin(draft, server)


def _revert(draft: Draft, server: Server) -> None:
    after = draft.want("new_server") | draft.want("place")
    flavor = draft.world.flavor(after.get("flavor", {}))
    draft.added += [(-1, server["flavor"]), (1, flavor)]
    place = {key: after.get(key, server.get(key)) for key in ("host", "availability_zone")}
    draft.world.add(RESIZE_ORIGIN, server["id"], place | {"flavor": flavor})


def _restore(draft: Draft, server: Server) -> None:
    draft.added.append((1, server["flavor"]))


def _move(draft: Draft, server: Server) -> None:
    request, after = draft.want("request"), draft.want("new_server")
    zone = after.get(
        "availability_zone", request.get("availability_zone", server["availability_zone"])
    )
    host, leaves_zone = (
        after.get("host") or request.get("host"),
        zone != server["availability_zone"],
    )
    if draft.operation.name == "unshelve" and leaves_zone:
        draft.act(availability_zone=zone or None)
    elif leaves_zone:
        server["pinned_zone"] = ""
        host = host or (zone and "host-2")
    if request.get("forced") and draft.operation.name in ("live-migrate", "evacuate"):
        draft.microversion, host = 67, host or "host-2"  # the last that takes `force`
        draft.act(force=True)
    if host:
        draft.world.add(HOST, host, {"availability_zone": zone})
        draft.act(host=host)


def _last(draft: Draft, key: str, usual: Any) -> Any:
    return (draft.want("new_server").get(key) or [None])[-1] or usual


def _attach_volume(draft: Draft, server: Server) -> None:
    disk = _last(draft, "disks", {})
    asked: Json = {"volumeId": draft.world.volume(disk, disk.get("image"))}
    asked |= {"delete_on_termination": True} if disk.get("delete_on_termination") else {}
    draft.body = {"volumeAttachment": asked}
    draft.ids += server["volume_ids"][-1:]


def _attach_interface(draft: Draft, _: Server) -> None:
    wanted = draft.want("new_server") | {"networks": [_last(draft, "networks", {})]}
    draft.body = {"interfaceAttachment": {"port_id": draft.world.ports(wanted)[0]["id"]}}


def _detach_interface(draft: Draft, server: Server) -> None:
    found: Json = draft.world.facts[SERVER_PORTS, server["id"]]
    draft.ids += [port["id"] for port in found["ports"][-1:]]


def _add_group(draft: Draft, _: Server) -> None:
    draft.act(
        name=draft.world.security_groups([_last(draft, "security_groups", "other")])[0]["name"]
    )


def _remove_group(draft: Draft, _: Server) -> None:
    before, after = (
        texts(draft.want(key).get("security_groups")) for key in ("server", "new_server")
    )
    draft.act(name=next((name for name in before if name not in after), "other"))


_DRAFTERS: dict[str, Callable[[Draft, Server], None]] = {
    "server-update": _rename,
    "server-metadata": _metadata,
    "server-tags": _tags,
    "rebuild": _rebuild,
    "rescue": _rescue,
    "resize": _resize,
    "resize-revert": _revert,
    "restore": _restore,
    "shelve": _pin,
    **dict.fromkeys(("migrate", "live-migrate", "evacuate", "unshelve"), _move),
    **dict.fromkeys(("volume-attach", "volume-swap"), _attach_volume),
    "volume-detach": lambda draft, server: draft.ids.extend(server["volume_ids"][-1:]),
    "interface-attach": _attach_interface,
    "interface-detach": _detach_interface,
    "security-group-add": _add_group,
    "security-group-remove": _remove_group,
}
