"""What a policy set's defaults did to a boot."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from webhook.model.request import Json, Request

# The fields that a default can fill in.
ZONE, NETWORKS, VOLUME_TYPE = "availability_zone", "networks", "volume_type"
ROOT_SIZE, ROOT_TYPE = "root_volume.size_gb", "root_volume.volume_type"
METADATA = "metadata."  # and the key

# A JSON Patch (RFC 6902) of a call's body. Every step is an `add`, which also replaces a member.
Patch: TypeAlias = tuple[dict[str, Json], ...]


class Filler(NamedTuple):
    """How an operation's body takes defaults. The maps give each field's value."""

    is_open: Callable[[str, Request], bool]  # the call leaves this field out, and could carry it
    used: Callable[[Mapping[str, Json], Request], dict[str, Json]]  # those that have an effect
    patch_for: Callable[[Mapping[str, Json], Request], Patch]


class DefaultUse(NamedTuple):
    """A default that had something to fill in. It did so only if its mode is `deny`."""

    name: str  # policy/id
    mode: str
    fields: tuple[str, ...] = ()  # such as "metadata.owner"; none if it could not be evaluated
    gap: str = ""  # the kind of Gap that made it err, if one did
    error: str = ""  # why it erred, for operators; replay does not compare this

    @property
    def is_applied(self) -> bool:
        return self.mode == "deny" and bool(self.fields)
