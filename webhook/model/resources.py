"""The facts: what is kept of each thing in a cloud, and how it is asked for.

A fact is plain JSON, because decision logs store it. It is redacted, shared between requests and
never changed. A key is absent when the source did not give it, or when an older release wrote the
record; rules then see the field as unavailable.
"""

from collections.abc import Container
from enum import StrEnum
from typing import Literal, NotRequired, Required, Self, TypeAlias, TypedDict, TypeVar, cast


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
    # By the caller's project: the type that Cinder gives a volume for which none is named.
    DEFAULT_VOLUME_TYPE = "default-volume-type", "default volume type", "volume_types"
    SNAPSHOT = "snapshot", "snapshot", "snapshots"
    SERVER = "server", "server", "servers"
    ROOT_VOLUME = "root-volume", "server", "servers"  # by the server's id
    SERVER_ATTRIBUTES = "server-attributes", "server", "servers"  # with what only admins are shown
    ANY_IMAGE = "any-image", "image", "images"  # whether or not the caller may see it
    SERVER_PORTS = "server-ports", "server's ports", "ports"  # by the server's id
    PORT = "port", "port", "ports"
    NETWORK = "network", "network", "networks"
    PROJECT_NETWORKS = "project-networks", "project's networks", "networks"  # by the project's id
    SECURITY_GROUP = "security-group", "security group", "security_groups"  # by name or id
    SERVER_GROUP = "server-group", "server group", "server_groups"
    GROUP_MEMBERS = "group-members", "server group", "server_groups"
    PROJECT = "project", "project", "projects"
    USAGE = "usage", "project's usage", "servers"  # by the project's id
    SERVER_NAME = "server-name", "server name", "servers"  # by PROJECT_ID/NAME
    HOST = "host", "host", "servers"  # by its name
    HOSTS = "hosts", "list of hosts", "hosts"  # its only key is "all"
    RESIZE_ORIGIN = "resize-origin", "server's last resize", "servers"  # by the server's id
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
    created_at: str  # RFC 3339 in UTC, ending in Z
    tags: list[str]  # sorted
    disk_format: str
    status: str


class Volume(TypedDict, total=False):
    id: Required[str]
    size_gb: int
    image: Image  # from its image metadata
    volume_type: str  # the name


class VolumeType(TypedDict):
    id: str  # "" for a default type that an inventory names but does not list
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
    deleted_volume_ids: list[str]  # those that are deleted with the server
    hostname: str
    user_id: str
    host: str  # "" when it is on no host
    locked: bool
    tags: list[str]  # sorted
    key_name: str  # "" for none
    pinned_zone: str  # "" when it is not pinned; from microversion 2.96
    server_group_ids: list[str]
    power_state: int


class Network(TypedDict, total=False):
    id: Required[str]
    name: str
    external: bool
    port_security_enabled: bool
    admin_state_up: bool


class Networks(TypedDict):
    """Those that Nova picks from when a call names none."""

    networks: list[Network]


class SecurityGroup(TypedDict):
    id: str
    name: str  # its id if it has no name, as Nova shows it


class Port(TypedDict, total=False):
    id: Required[str]  # "" if it is known only from what its server shows
    network: Network
    security_groups: list[SecurityGroup]


class Ports(TypedDict):
    ports: list[Port]


class ServerGroup(TypedDict, total=False):
    id: Required[str]
    name: str
    policy: str


class GroupMembers(TypedDict):
    server_ids: list[str]


class Project(TypedDict, total=False):
    id: Required[str]
    name: str
    domain_id: str
    tags: list[str]  # sorted
    properties: dict[str, str]  # Keystone's extra keys, and the description if there is one


class Usage(TypedDict, total=False):
    """Totals over a project's servers. The maps are absent if some server's flavor is unknown."""

    servers: Required[int]
    flavors: dict[str, int]  # by name, how many servers have it
    resources: dict[str, int]  # by resource class


class NamedServer(TypedDict):
    id: str
    name: str


class NamedServers(TypedDict):
    """A project's servers called NAME or NAME-<digits>, as a boot of several names them."""

    servers: list[NamedServer]


class Host(TypedDict):
    availability_zone: str


class ComputeHost(TypedDict):
    name: str  # "" if an inventory shows servers in the zone, but does not name their hosts
    availability_zone: str
    enabled: bool  # by the status of its nova-compute service, even while that is down


class Hosts(TypedDict):
    """Every compute host of the cloud, in order of name."""

    hosts: list[ComputeHost]
    aggregate_zones: NotRequired[list[str]]  # sorted; absent if an inventory has no aggregates


class ResizeOrigin(TypedDict, total=False):
    """Where revertResize takes a server.

    Nova does not name the old flavor, so it is inferred. `flavor` is there if exactly one existing
    flavor fits. `possible_flavors` is there unless that one is certain, and lists all that fit.

    A deleted flavor leaves no trace, so in most clouds one cannot be ruled out. It is listed last,
    with the id "" and at most `vcpus`, `ram_mb` and `resources`, which Placement tells.
    """

    host: str
    availability_zone: str
    flavor: Flavor
    possible_flavors: list[Flavor]


class RootVolume(TypedDict, total=False):
    volume_id: str  # "" for a local root; absent when the source cannot tell


class FlavorUse(TypedDict):
    in_use: bool


class Taken(TypedDict, total=False):
    """The answer when some flavor has a name or an id. Only its presence matters."""

    id: str
    name: str


_Storage: TypeAlias = Image | Volume | VolumeType | Snapshot
_Networking: TypeAlias = Network | SecurityGroup | Port
_Listing: TypeAlias = Networks | Ports | GroupMembers | NamedServers | Hosts
# A resource has an id.
Resource: TypeAlias = Flavor | Server | ServerGroup | Project | _Storage | _Networking
Fact: TypeAlias = Resource | _Listing | RootVolume | FlavorUse | Taken | Usage | Host | ResizeOrigin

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
    "tags": [],
    "disk_format": "",
    "status": "",
    "created_at": "1970-01-01T00:00:00Z",
}


def without(fact: ResourceT, keys: Container[str]) -> ResourceT:
    """A copy that lacks these optional keys."""
    return cast("ResourceT", {key: value for key, value in fact.items() if key not in keys})


def only(fact: ResourceT, keys: Container[str]) -> ResourceT:
    """A copy with the id and, of the other keys, only these."""
    return without(fact, [key for key in fact if key != "id" and key not in keys])
