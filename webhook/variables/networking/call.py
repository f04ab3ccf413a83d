"""The variables of a call that changes things in Neutron."""

from collections.abc import Iterable

from webhook.model import Gap
from webhook.model.facts import Part
from webhook.model.request import ResourceType
from webhook.variables.lookups import FieldUnknown, GapError
from webhook.variables.networking.address_groups import address_groups_of
from webhook.variables.networking.edits import Edits
from webhook.variables.networking.subjects import parts_of, transitions_of
from webhook.variables.networking.trunks import spare_trunks_of
from webhook.variables.resource import PartTransition, Transition
from webhook.variables.top import Variables

_UNKNOWN = Gap(
    "unavailable",
    503,
    "What this call changes is not known: the inventory or the API leaves out a field for it.",
)


class ChangingNetworking(Variables):
    def edits(self) -> Edits:
        """What the call changes."""
        raise NotImplementedError

    def transitions(self, kind: ResourceType) -> Iterable[Transition]:
        try:
            return transitions_of(self.edits(), kind, self._lookups)
        except FieldUnknown:
            raise GapError(_UNKNOWN) from None

    def parts(self) -> list[PartTransition]:
        return parts_of(self.edits(), self._lookups)

    def unseen_parts(self) -> list[Part]:
        edits = self.edits()
        return [*address_groups_of(edits, self._lookups), *spare_trunks_of(edits)]
