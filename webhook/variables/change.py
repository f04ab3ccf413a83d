"""`change`: what a call changes in a flavor, or in a server's metadata."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from webhook.model.collation import may_be_same
from webhook.resources.server import SERVER
from webhook.variables.declare import View, variable


class Change(NamedTuple):
    kind: str
    set: Mapping[str, str] = {}
    removed: Sequence[str] = ()
    replaces: bool = False  # every key that it does not set is removed
    project_id: str = ""
    paths: Sequence[str] = ()

    def applied_to(self, old: Mapping[str, str]) -> dict[str, str]:
        kept = {} if self.replaces else {k: v for k, v in old.items() if k not in self.removed}
        return {**kept, **self.set}


@dataclass(slots=True)
class ChangeView(View):
    _change: Change
    _old: Callable[[], Mapping[str, str]]  # the map before the call

    @variable(usual=("extra-specs", "access", "fields", "metadata"))
    def kind(self) -> str:
        """`extra-specs`, `access`, `fields` or `metadata`."""
        return self._change.kind

    @variable(body=("extra_specs.**", "metadata.**", "meta.**", "rebuild.metadata.**"))
    def set(self) -> dict[str, str]:
        """The extra specs or metadata that the call sets."""
        return dict(self._change.set)

    @variable(lookups=(SERVER,), body=("metadata", "rebuild.metadata"))
    def removed(self) -> list[str]:
        """The keys that it removes. Deleting one metadata key may also remove those that differ
        from it only in case, accents or final spaces, so they are listed too."""
        change = self._change
        if change.replaces:
            return [key for key in self._old() if key not in change.set]
        if change.kind == "metadata" and change.removed:
            alike = (
                key for key in self._old() for each in change.removed if may_be_same(key, each)
            )
            return list(dict.fromkeys((*change.removed, *alike)))
        return list(change.removed)

    @variable(body=("addTenantAccess.tenant", "removeTenantAccess.tenant"))
    def project_id(self) -> str:
        """The project that gains or loses access."""
        return self._change.project_id

    @variable()
    def paths(self) -> list[str]:
        """The fields that a PUT or PATCH touches, such as `/name`."""
        return list(self._change.paths)
