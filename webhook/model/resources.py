"""The facts: what is kept of a flavor, an image, a volume or a server, and how each is asked for.

A fact is plain JSON, because decision logs store it. It is redacted, shared between requests and
never changed. A key is absent when the source did not give it, or when an older release wrote the
record; rules then see the field as unavailable.
"""

from collections.abc import Container
from enum import StrEnum
from typing import Literal, Required, Self, TypeAlias, TypedDict, TypeVar, cast


class Kind(StrEnum):
    """A kind of lookup. Its value is part of the log format."""

    noun: str  # what a message calls the thing
    collection: str  # the list of an inventory that answers it

    def __new__(cls, value: str, noun: str, collection: str) -> Self:
        member = str.__new__(cls, value)
        member._value_, member.noun, member.collection = value, noun, collection
        return member

    FLAVOR = "flavor", "flavor", "flavors"
    FLAVOR_NAME = "flavor-name", "flavor", "flavors"  # is the name taken, by a private one too?
    FLAVOR_ID = "flavor-id", "flavor", "flavors"  # likewise for an id
    FLAVOR_USE = "flavor-use", "flavor", "servers"  # over the servers of all projects
    IMAGE = "image", "image", "images"
    VOLUME = "volume", "volume", "volumes"
    VOLUME_TYPE = "volume-type", "volume type", "volume_types"
    SNAPSHOT = "snapshot", "snapshot", "snapshots"
    SERVER = "server", "server", "servers"
    ROOT_VOLUME = "root-volume", "server", "servers"  # by the server's id
    MOGAN_FLAVOR = "mogan-flavor", "flavor", "flavors"
    MOGAN_FLAVOR_NAME = "mogan-flavor-name", "flavor", "flavors"
    MOGAN_FLAVOR_USE = "mogan-flavor-use", "flavor", "servers"

    @property
    def asks_if_taken(self) -> bool:
        """Whether the lookup checks that a new flavor's name or id is free."""
        return self in (Kind.FLAVOR_NAME, Kind.FLAVOR_ID, Kind.MOGAN_FLAVOR_NAME)


class Flavor(TypedDict, total=False):
    """When Nova hides the extra specs, the last three keys are absent."""

    id: Required[str]
    name: str
    vcpus: int
    ram_mb: int
    disk_gb: int
    ephemeral_gb: int
    swap_mb: int
    rxtx_factor: float
    is_public: bool
    disabled: bool
    local_disks: bool
    extra_specs: dict[str, str]
    resources: dict[str, int]


class Image(TypedDict, total=False):
    present: Required[bool]
    id: Required[str]
    name: str
    owner: str
    visibility: str
    min_disk_gb: int
    size_bytes: int
    virtual_size_bytes: int
    properties: dict[str, str]
    caller_properties: dict[str, str]  # those that the caller, and so Nova, may read
    updated_at: str  # ISO 8601, or ""


class Volume(TypedDict, total=False):
    id: Required[str]
    size_gb: int
    image: Image  # from its image metadata
    volume_type: str  # the name


class VolumeType(TypedDict):
    id: str
    name: str


class Snapshot(TypedDict, total=False):
    id: Required[str]
    size_gb: int
    volume_id: str


class Server(TypedDict, total=False):
    id: Required[str]
    name: str
    project_id: str
    status: str
    availability_zone: str
    metadata: dict[str, str]
    volume_backed: bool  # whether the server's own description proves it
    image_id: str
    flavor: Flavor  # the server's own copy; only the id before microversion 2.47
    created_at: str  # ISO 8601, or ""
    volume_ids: list[str]


class RootVolume(TypedDict, total=False):
    volume_id: str  # "" for a local root; absent when the source cannot tell


class FlavorUse(TypedDict):
    in_use: bool


class Taken(TypedDict, total=False):
    """The answer when some flavor has a name or an id. Only its presence matters."""

    id: str
    name: str


Resource: TypeAlias = Flavor | Image | Volume | VolumeType | Snapshot | Server  # each has an id
Fact: TypeAlias = Resource | RootVolume | FlavorUse | Taken

ResourceT = TypeVar("ResourceT", bound=Resource)

Size: TypeAlias = Literal["vcpus", "ram_mb", "disk_gb", "ephemeral_gb", "swap_mb"]  # of a flavor

NO_IMAGE: Image = {
    "present": False,
    "id": "",
    "name": "",
    "owner": "",
    "visibility": "",
    "min_disk_gb": 0,
    "size_bytes": 0,
    "virtual_size_bytes": 0,
    "properties": {},
}


def without(fact: ResourceT, keys: Container[str]) -> ResourceT:
    """A copy that lacks these optional keys."""
    return cast("ResourceT", {key: value for key, value in fact.items() if key not in keys})


def only(fact: ResourceT, keys: Container[str]) -> ResourceT:
    """A copy with the id and, of the other keys, only these."""
    return without(fact, [key for key in fact if key != "id" and key not in keys])
