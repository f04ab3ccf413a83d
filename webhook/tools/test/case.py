"""A Test document as a list of cases, each of which inherits the document's own keys."""

from collections.abc import Iterator
from dataclasses import dataclass

from webhook.documents import Document
from webhook.model import Diagnostic, Json, LoadError
from webhook.policy.format import schema_of_tests

Place = tuple[str | int, ...]

_SCHEMA = schema_of_tests()


@dataclass(frozen=True)
class Case:
    document: Document
    place: Place = ()  # of the case in its document; () when the document is the only case

    @property
    def name(self) -> str:
        names = [str(values["name"]) for _, values in self._levels() if "name" in values]
        return ": ".join(names) or "(no name)"

    @property
    def line(self) -> int:
        return self.document.position(self.place)[0]

    def layers(self, key: str) -> Iterator[tuple[Place, Json]]:
        """Each value that is given for a key, with its place: the document's, then the case's."""
        for place, values in self._levels():
            if key in values:
                yield (*place, key), values[key]

    def has(self, key: str) -> bool:
        return any(self.layers(key))

    def get(self, key: str, default: Json = None) -> Json:
        return [default, *(value for _, value in self.layers(key))][-1]

    def place_of(self, key: str) -> Place:
        """The path of the key's innermost value, or of the case if the key is absent."""
        return [self.place, *(place for place, _ in self.layers(key))][-1]

    def diagnostic(self, code: str, key: str, message: str, hint: str = "") -> Diagnostic:
        return self.document.diagnostic(code, self.place_of(key), message, hint)

    def _levels(self) -> Iterator[tuple[Place, Json]]:
        yield (), self.document.data
        if self.place:
            yield self.place, self.document.data["cases"][self.place[1]]


def cases_of(document: Document) -> list[Case]:
    """Raises LoadError unless the document has the shape of a Test."""
    if diagnostics := document.check(_SCHEMA):
        raise LoadError(diagnostics)
    count = len(document.data.get("cases", ()))
    return [Case(document, ("cases", index)) for index in range(count)] or [Case(document)]
