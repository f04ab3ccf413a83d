"""Which fields a boot leaves out, as Nova sees it, and the patch that fills them in."""

from collections.abc import Iterator, Mapping

from webhook.model import Json, Request
from webhook.model.defaults import (
    METADATA,
    NETWORKS,
    ROOT_SIZE,
    ROOT_TYPE,
    VOLUME_TYPE,
    ZONE,
    Filler,
    Patch,
)
from webhook.resources import mappings

_MAPPINGS = "block_device_mapping_v2"
_AUTO_SINCE, _VOLUME_TYPE_SINCE = 37, 67
# Clients turn a plain --image into a root mapping with these keys, which says nothing more.
_IMPLIED_ROOT = {"uuid", "boot_index", "source_type", "destination_type", "delete_on_termination"}


def is_open(field: str, request: Request) -> bool:
    """Whether a boot leaves this field out, and could carry it at its microversion.

    For the root volume that also depends on the image, which may bring a root of its own.
    """
    server = request.body["server"]
    if field.startswith(METADATA):
        return field.removeprefix(METADATA) not in server.get("metadata", ())
    if field == ZONE:  # a host lies in one zone, so Nova would refuse any other
        names_host = server.get("host") or server.get("hypervisor_hostname")
        return not server.get(ZONE) and (request.legacy or not names_host)
    if field == NETWORKS:  # from 2.37 the key is required, so clients send "auto" for no choice
        asked = server.get(NETWORKS)
        return not asked or (asked == "auto" and request.microversion >= _AUTO_SINCE)
    if field == ROOT_SIZE:
        return _lacks_root(server)
    if request.legacy or request.microversion < _VOLUME_TYPE_SINCE:
        return False
    return _lacks_root(server) or (field == VOLUME_TYPE and bool(_untyped(server)))


def used(values: Mapping[str, Json], request: Request) -> dict[str, Json]:
    """The values without a volume type that no volume takes."""
    takes_type = ROOT_SIZE in values and ROOT_TYPE not in values
    idle = () if takes_type or _untyped(request.body["server"]) else (VOLUME_TYPE,)
    return {field: value for field, value in values.items() if field not in idle}


def patch_for(values: Mapping[str, Json], request: Request) -> Patch:
    """The patch that gives open fields these values."""
    steps = _steps(values, request.body["server"])
    return tuple({"op": "add", "path": f"/server/{path}", "value": value} for path, value in steps)


def _steps(values: Mapping[str, Json], server: Json) -> Iterator[tuple[str, Json]]:
    if ZONE in values:
        yield ZONE, values[ZONE]
    if NETWORKS in values:
        yield NETWORKS, [{"uuid": each} for each in values[NETWORKS]]
    keys = sorted(field for field in values if field.startswith(METADATA))
    metadata = {field.removeprefix(METADATA): values[field] for field in keys}
    if "metadata" in server:  # Nova's keys hold no / or ~, so they need no escapes in a path
        yield from ((f"metadata/{key}", value) for key, value in metadata.items())
    elif metadata:
        yield "metadata", metadata
    if VOLUME_TYPE in values:
        yield from (
            (f"{_MAPPINGS}/{at}/volume_type", values[VOLUME_TYPE]) for at in _untyped(server)
        )
    if ROOT_SIZE in values:
        yield from _root_steps(values, server)


def _root_steps(values: Mapping[str, Json], server: Json) -> Iterator[tuple[str, Json]]:
    """imageRef stays, so that Nova goes on showing the image that the client asked for."""
    volume = {"destination_type": "volume", "volume_size": values[ROOT_SIZE]}
    if volume_type := values.get(ROOT_TYPE) or values.get(VOLUME_TYPE):
        volume["volume_type"] = volume_type
    entries, roots = server.get(_MAPPINGS), _roots(server)
    if not (roots and "delete_on_termination" in entries[roots[0]]):
        volume["delete_on_termination"] = True  # as the local disk would have been
    if roots:
        yield from ((f"{_MAPPINGS}/{roots[0]}/{key}", value) for key, value in volume.items())
        return
    root = {"boot_index": 0, "source_type": "image", "uuid": server["imageRef"], **volume}
    yield (f"{_MAPPINGS}/-", root) if entries else (_MAPPINGS, [root])


def _lacks_root(server: Json) -> bool:
    # The legacy syntax cannot make a volume of an image, and Nova refuses the two together.
    if not server.get("imageRef") or server.get("block_device_mapping"):
        return False
    roots = [server[_MAPPINGS][at] for at in _roots(server)]
    return len(roots) < 2 and all(
        _IMPLIED_ROOT.issuperset(root)
        and (root.get("source_type"), root.get("destination_type")) == ("image", "local")
        and root.get("uuid") == server["imageRef"]
        for root in roots
    )


def _roots(server: Json) -> list[int]:
    devices = enumerate(mappings.requested(server))
    return [at for at, device in devices if device.is_root or device.root_once_stored]


def _untyped(server: Json) -> list[int]:
    """The mappings whose new volume has no type. One from a snapshot takes its source's."""
    return [
        at
        for at, device in enumerate(mappings.requested(server) if server.get(_MAPPINGS) else ())
        if device.destination == "volume"
        and device.source in ("image", "blank")
        and not (device.volume_type or device.volume_id or device.snapshot_id or device.no_device)
    ]


FILLER = Filler(is_open, used, patch_for)
