"""What a rule sees. This one declaration feeds the load checks, the docs and the editor schema."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from webhook.model.request import OPERATIONS


@dataclass(frozen=True)
class ListOf:
    item: Type


@dataclass(frozen=True)
class MapOf:
    """A map with string keys."""

    value: Type


@dataclass(frozen=True, eq=False)
class Struct:
    name: str
    fields: Mapping[str, Field]


Scalar: TypeAlias = Literal["string", "int", "double", "bool", "timestamp", "dyn"]
Type: TypeAlias = Scalar | ListOf | MapOf | Struct


@dataclass(frozen=True)
class Field:
    type: Type
    doc: str = ""
    operations: tuple[str, ...] = OPERATIONS  # it is not applicable to the others
    looked_up: bool = False  # a failed lookup can make it unavailable


_STRINGS = ListOf("string")
_STRING_MAP = MapOf("string")
_ON_SERVER = ("resize", "rebuild", "rescue", "unshelve", "server-metadata")
_ON_FLAVOR = ("flavor-create", "flavor-update", "flavor-delete")

CALLER = Struct(
    "Caller",
    {
        "user_id": Field("string", "The user's id."),
        "project_id": Field("string", "The project that the token is scoped to."),
        "project_name": Field("string", "That project's name."),
        "domain_id": Field("string", "That project's domain, or the token's domain scope."),
        "system_scope": Field("string", "`all` for a system-scoped token."),
        "roles": Field(_STRINGS, "Role names, in lower case."),
    },
)

REQUEST = Struct(
    "Request",
    {
        "service": Field("string", "`nova`, or `mogan` for paths under `/v1`."),
        "method": Field("string", "The method that Nova routes on, after `?_method=`."),
        "path": Field("string", "The decoded path, without the version and project prefix."),
        "action": Field("string", "The key of an action body, such as `resize`."),
        "microversion": Field("int", "The minor version: 67 for 2.67."),
        "project_id": Field(
            "string", "Whose server it is, even when an admin acts.", looked_up=True
        ),
        "availability_zone": Field(
            "string",
            "The zone asked for, else the server's. Empty when Nova chooses.",
            looked_up=True,
        ),
        "body": Field("dyn", "The body as sent, redacted."),
    },
)

FLAVOR = Struct(
    "Flavor",
    {
        "id": Field("string", "Empty when a create leaves it to Nova."),
        "name": Field("string", "The name as Nova stores it."),
        "vcpus": Field("int", "Virtual CPUs."),
        "ram_mb": Field("int", "Memory in MiB."),
        "disk_gb": Field("int", "Root disk in GiB. With 0, a local root takes its image's size."),
        "ephemeral_gb": Field("int", "Ephemeral disk in GiB."),
        "swap_mb": Field("int", "Swap in MiB."),
        "rxtx_factor": Field("double", "Network bandwidth factor."),
        "is_public": Field("bool", "Every project may use it."),
        "disabled": Field("bool", "It is marked as disabled."),
        "local_disks": Field(
            "bool",
            "False when the create body or inventory says so, or the extra spec "
            "`admission:local_disks` is false.",
            looked_up=True,
        ),
        "extra_specs": Field(_STRING_MAP, "Extra specs.", looked_up=True),
        "resources": Field(
            MapOf("int"),
            "Resource class to amount: the sizes, overridden and extended by `resources:` specs. "
            "DISK_GB includes ephemeral and swap.",
            looked_up=True,
        ),
        "in_use": Field("bool", "A server of any project uses it.", looked_up=True),
        "name_taken": Field(
            "bool",
            "Another flavor is known to have the name that the call gives it.",
            ("flavor-create", "flavor-update"),
        ),
        "id_taken": Field("bool", "A flavor is known to have this id already.", ("flavor-create",)),
    },
)

# A flavor that is only described: the one before an update, or a server's copy of its own.
FLAVOR_COPY = Struct(
    "FlavorCopy",
    {
        name: field
        for name, field in FLAVOR.fields.items()
        if name not in ("in_use", "name_taken", "id_taken")
    },
)

IMAGE = Struct(
    "Image",
    {
        "present": Field("bool", "False when there is no image; the other fields are then empty."),
        "id": Field("string", "The image's id."),
        "name": Field("string", "Its name."),
        "owner": Field(
            "string",
            "The project that owns it. For an existing volume, this is the image that the "
            "volume's metadata names, which its user can edit.",
        ),
        "visibility": Field("string", "`public`, `community`, `shared` or `private`."),
        "min_disk_gb": Field("int", "The least disk that it asks for, in GiB."),
        "size_bytes": Field("int", "The size of its data."),
        "virtual_size_bytes": Field("int", "Its size once written out; 0 when Glance has none."),
        "properties": Field(_STRING_MAP, "Its custom properties."),
    },
)

DISK = Struct(
    "Disk",
    {
        "role": Field("string", "`root`, `ephemeral`, `swap` or `data`."),
        "source": Field("string", "`image`, `volume`, `snapshot` or `blank`."),
        "destination": Field("string", "`local` or `volume`."),
        "origin": Field("string", "What brings it: `request`, `image` or `flavor`."),
        "size_gb": Field("int", "Its size in GiB, rounded up.", looked_up=True),
        "volume_type": Field("string", "The volume type asked for."),
        "image": Field(
            IMAGE, "The image that it is made from, or that its source volume was.", looked_up=True
        ),
        "field": Field("string", "The place in the body that brings it."),
    },
)

BOOT = Struct(
    "Boot",
    {
        "name": Field("string", "The server's name."),
        "count": Field("int", "The most servers that the call may make."),
        "metadata": Field(_STRING_MAP, "The server's metadata."),
        "networks": Field(
            ListOf(_STRING_MAP),
            "Each has `uuid`, `port` and `fixed_ip`. Empty for `auto` and `none`.",
        ),
        "has_mapping": Field(
            "bool", "The request or its image has a block device mapping.", looked_up=True
        ),
        "volume_backed": Field("bool", "The root disk is a volume.", looked_up=True),
        "disks": Field(ListOf(DISK), "Every disk that the server would get.", looked_up=True),
    },
)

SERVER = Struct(
    "Server",
    {
        "id": Field("string", "The server's id."),
        "name": Field("string", "Its name."),
        "project_id": Field("string", "Its project."),
        "status": Field("string", "Such as `ACTIVE` or `SHUTOFF`."),
        "availability_zone": Field("string", "Its zone."),
        "metadata": Field(_STRING_MAP, "Its metadata before this call."),
        "volume_backed": Field("bool", "False unless the API proves that its root is a volume."),
        "image_id": Field("string", "The image that it was booted from, if the API shows one."),
        "flavor": Field(FLAVOR_COPY, "The flavor that it has now.", looked_up=True),
    },
)

CHANGE = Struct(
    "Change",
    {
        "kind": Field("string", "`extra-specs`, `access`, `fields` or `metadata`."),
        "set": Field(_STRING_MAP, "The extra specs or metadata that the call sets."),
        "removed": Field(_STRINGS, "The keys that it removes.", looked_up=True),
        "project_id": Field("string", "The project that gains or loses access."),
        "paths": Field(_STRINGS, "The fields that a PUT or PATCH touches, such as `/name`."),
    },
)

VARIABLES: Mapping[str, Field] = {
    "operation": Field("string", f"What the call does: `{'`, `'.join(OPERATIONS)}`."),
    "caller": Field(CALLER, "Who is calling.", looked_up=True),
    "request": Field(REQUEST, "The call itself."),
    "flavor": Field(
        FLAVOR,
        "The flavor booted, resized to or deleted, or as it would be after a create or update.",
        ("boot", "resize", *_ON_FLAVOR),
        looked_up=True,
    ),
    "old_flavor": Field(
        FLAVOR_COPY, "The flavor before an update.", ("flavor-update",), looked_up=True
    ),
    "change": Field(
        CHANGE,
        "What the call changes in a flavor, or in a server's metadata.",
        ("rebuild", "server-metadata", "flavor-update"),
    ),
    "boot": Field(BOOT, "The server asked for.", ("boot",)),
    "image": Field(
        IMAGE,
        "What the root is really made from, or the image of a rebuild or rescue.",
        ("boot", "rebuild", "rescue"),
        looked_up=True,
    ),
    "server": Field(SERVER, "The server being changed.", _ON_SERVER, looked_up=True),
    "standard_resource_classes": Field(_STRINGS, "The classes that every cloud knows."),
    "now": Field("timestamp", "When the call arrived."),
}
