"""What earlier releases wrote to the decision log. Nothing else knows of their records."""

import re

from webhook.audit.format import FORMAT
from webhook.calls import NO_REDACTION, read
from webhook.model import Call, Fact, Json
from webhook.model.masks import mask
from webhook.model.resources import Kind
from webhook.resources.root_volume import ROOT_VOLUME, RootVolume
from webhook.resources.volume_type import VOLUME_TYPE

# Release 0.1.0 did not make these lookups. With these answers, a variable that it had keeps the
# value that it gave.
_ASSUMED: dict[Kind, Fact | None] = {VOLUME_TYPE: None, ROOT_VOLUME: RootVolume()}

_OLD_MASK = re.compile(r"\*{3,}")  # fewer are more likely to be what a user typed
_IMAGE_FIELDS = ("tags", "disk_format", "created_at", "status")
_SERVER_FIELDS = (
    "hostname", "user_id", "host", "locked", "tags", "key_name", "image", "disks", "networks",
    "security_groups", "server_groups", "name_taken",
)  # fmt: skip
_ADDED_IN_0_2 = (
    "caller.user_name",
    "new_server",
    "project",
    "usage",
    "boot.disks.volume_type_id",
    *(f"server.{name}" for name in _SERVER_FIELDS),
    *(f"{image}.{name}" for image in ("image", "boot.disks.image") for name in _IMAGE_FIELDS),
)
_ADDED_IN_0_3 = tuple(f"{owner}.disks.id" for owner in ("boot", "server", "new_server"))
_ADDED_IN_0_4 = (
    "usage.user",
    "server.server_groups.size",
    "new_server.server_groups.size",
    *(f"{owner}.disks.encrypted" for owner in ("boot", "server", "new_server")),
    "volume",
    "server.ports",
    "new_server.ports",
    "boot.scheduler_hints",
    "user_data",
    "project.ancestors",
)


def upgraded(record: dict[str, Json]) -> dict[str, Json]:
    """A record of an earlier release as today's would be written, and any other as it is.

    Format 1 gave most calls the `operation` `other`. From release 0.2.0 it had the call's own name
    in `request_operation`, and a `user_name` and `is_service` for the caller. Its masks were plain
    asterisks, which a rule would take for the secret itself. Up to release 0.3.0, which wrote
    format 2, a record also listed the rules that were skipped.
    """
    if record.get("format") == 2 and record.get("version") == "0.3.0":
        return {**record, "outcomes": _without_skips(record["outcomes"])}
    if record.get("format") != 1:
        return record
    caller = record["caller"] and {"user_name": "", "is_service": False, **record["caller"]}
    operation = record.get("request_operation") or record["operation"]
    if operation == "other" and "request_operation" not in record:
        sent = record["call"]
        call = Call(sent["method"], sent["path"], sent["headers"], sent["body"])
        operation = read(call, NO_REDACTION).operation
    changed = {
        "format": FORMAT,
        "operation": operation,
        "caller": caller,
        "call": {**record["call"], "body": _remasked(record["call"]["body"])},
        "facts": _remasked(record["facts"]),
        "outcomes": _without_skips(record["outcomes"]),
    }
    return {"host": "", "revision": "", **record, **changed}


def _without_skips(outcomes: list[Json]) -> list[Json]:
    return [each for each in outcomes if each["result"] != "skipped" or each.get("unchanged")]


def _remasked(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _remasked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_remasked(item) for item in value]
    return mask(value) if isinstance(value, str) and _OLD_MASK.fullmatch(value) else value


def assumed_answers(version: str) -> dict[Kind, Fact | None]:
    """The answer to each kind of lookup that a release did without."""
    return _ASSUMED if _is_first(version) else {}


def unrecorded_variables(version: str) -> tuple[str, ...]:
    """The dotted paths whose values a release left out of the facts that it recorded."""
    return _ADDED_IN_0_2 if _is_first(version) else newer_variables(version)


def newer_variables(version: str) -> tuple[str, ...]:
    """The dotted paths that a release's rules did not see, even if they read an object whole."""
    added = (([0, 3], _ADDED_IN_0_3), ([0, 4], _ADDED_IN_0_4))
    return tuple(path for since, paths in added if _numbers(version) < since for path in paths)


def _is_first(version: str) -> bool:
    return _numbers(version) < [0, 2]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall("[0-9]+", version)]
