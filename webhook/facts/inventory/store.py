"""An inventory in memory, as a source of facts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.calls.declarations import declared
from webhook.facts.inventory.contents import Contents
from webhook.facts.inventory.reader import InventoryProblem, InventoryReader
from webhook.facts.inventory.sections import TABLE_OF_KIND
from webhook.model import Caller, Diagnostic, Fact, Gap, Json, UserError
from webhook.model.resources import Kind, Lookup, ResourceT
from webhook.resources.base.index import Index
from webhook.resources.base.stored import Stored

UNKNOWN_DEFAULT_TOKEN = "default_token is not one of the tokens"
_NO_TOKEN = Gap("missing", 401, "The request has no token. Send one in X-Auth-Token.")
_BAD_TOKEN = Gap("missing", 401, "The token is not valid.")

_ANSWERS: Mapping[Kind, Callable[[Index, str, Caller], Fact | Gap | None]] = {
    **{kind: table.look for kind, table in TABLE_OF_KIND.items()},
    **{each.kind: each.answer for each in declared(Stored)},
}


class Inventory:
    """Answers each lookup from an index. `Inventory()` is an empty one."""

    def __init__(
        self,
        contents: Contents | None = None,
        redaction: Redaction = DEFAULT_REDACTION,
        *,
        is_sample: bool = False,
        warnings: Iterable[Diagnostic] = (),
        below: Index | None = None,
    ) -> None:
        self.is_sample = is_sample
        self.warnings = tuple(warnings)  # about files that loaded but are incomplete
        self._redaction = redaction
        contents = contents or Contents()
        self._index = Index(contents.entries, contents.sides, below)
        self._contents = replace(contents, entries={})  # the index has those

    @property
    def tokens(self) -> Mapping[str, Caller]:
        return self._contents.tokens

    def has_list(self, kind: Kind) -> bool:
        return self._index.has_list(kind)

    def why_incomplete(self, key: str) -> str:
        """Why the list with this key may lack something, or "" if the files give no reason."""
        if self._contents.lacks_last_page.get(key):
            return f"The inventory lacks the last page of its list of {key}."
        return self._contents.incomplete.get(key, "")

    def pack(self) -> None:
        """Compress its long lists. A lookup in one then takes tens of microseconds."""
        for kind, table in TABLE_OF_KIND.items():
            if table.searched_by:
                self._index.pack(kind, table.searched_by)

    def identify(self, token: str | None) -> Caller | Gap:
        token = token or self._contents.default_token
        return self._contents.tokens.get(token, _BAD_TOKEN) if token else _NO_TOKEN

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        return _ANSWERS[kind](self._index, key, caller)

    def all(self, kind: Lookup[ResourceT]) -> Iterable[ResourceT]:
        """Every fact of a kind, whoever may see it."""
        table = TABLE_OF_KIND[kind]
        return (table.fact(self._index, entry) for entry in self._index.of(kind).values())

    def named(self, kind: Lookup[ResourceT], name: str, caller: Caller) -> list[ResourceT]:
        """The things of this kind and name that the caller sees."""
        table = TABLE_OF_KIND[kind]
        return [
            table.fact(self._index, entry)
            for entry in self._index.named(kind, name)
            if table.is_visible(self._index, entry, caller)
        ]

    def extended(self, data: Json) -> "Inventory":
        """A copy with more inventory data, which wins where an id is in both."""
        inventory, errors, _ = self.overlaid(data)
        if errors:
            raise UserError(" ".join(f"{each.message}. {each.hint}".strip() for each in errors))
        return inventory

    def overlaid(
        self, data: Json
    ) -> tuple["Inventory", list[InventoryProblem], list[InventoryProblem]]:
        """As `extended`, with the data's errors and warnings. With an error, nothing is added."""
        reader = InventoryReader(self._redaction, is_strict=True)
        errors = list(reader.errors(data))
        contents = self._contents.merged(reader.contents)
        if contents.default_token and contents.default_token not in contents.tokens:
            errors.append(InventoryProblem(("default_token",), UNKNOWN_DEFAULT_TOKEN))
        if errors:
            return self, errors, []
        inventory = Inventory(
            contents,
            self._redaction,
            is_sample=self.is_sample,
            warnings=self.warnings,
            below=self._index,
        )
        given = filter(inventory._index.has_list, TABLE_OF_KIND)
        return inventory, [], reader.warnings(Contents({kind: {} for kind in given}))
