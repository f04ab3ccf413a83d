"""What rules need, and the record of what was asked to meet those needs."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from webhook.model import Caller, Fact, Gap, Json, Source
from webhook.model.limits import MAX_VALUE_CHARS
from webhook.model.variables import VARIABLES, Field, ListOf, Struct

EVERYTHING = frozenset(VARIABLES)


def _paths(fields: Mapping[str, Field], prefix: str = "") -> Iterator[str]:
    for name, field in fields.items():
        yield prefix + name
        inner = field.type.item if isinstance(field.type, ListOf) else field.type
        if isinstance(inner, Struct):
            yield from _paths(inner.fields, f"{prefix}{name}.")


@lru_cache(maxsize=256)
def _wanted(needs: frozenset[str]) -> frozenset[str]:
    """Every declared path that is needed, holds what is needed, or is part of it."""
    return frozenset(
        path
        for path in _paths(VARIABLES)
        if any(f"{path}.".startswith(f"{need}.") or need.startswith(f"{path}.") for need in needs)
    )


class Reference(NamedTuple):
    """The arguments of a lookup that may be made later."""

    kind: str
    key: str
    field: str


class Lookups:
    """The working state of one `gather`. Each question is put to the source once."""

    __slots__ = ("answers", "caller", "gaps", "source", "wanted")

    def __init__(self, caller: Caller | Gap, needs: frozenset[str], source: Source) -> None:
        self.caller = caller
        self.source = source
        self.wanted = _wanted(needs)
        self.answers: dict[str, Fact | Gap] = {}
        self.gaps: dict[str, Gap] = {}

    def look(self, kind: str, key: str, field: str = "") -> Fact | Gap:
        """`field` is the place in the body that names the key; without one, the path names it."""
        if isinstance(self.caller, Gap):
            return self.caller
        name = f"{kind}/{key}"
        answer = self.answers.get(name)
        if answer is None:
            answer = self.source.look(kind, key, self.caller) if key else None
            if answer is None:
                answer = _missing(kind, key, field)
            self.answers[name] = answer
        return answer

    def put(self, values: dict[str, Json], path: str, value: Json) -> None:
        """Store a value under the last name of its path, or note the gap that stands for it."""
        if isinstance(value, Gap):
            self.gaps.setdefault(path, value)
        else:
            if path.endswith("image"):
                value = {key: item for key, item in value.items() if key != "updated_at"}
            values[path.rpartition(".")[2]] = value


def is_missing(answer: Fact | Gap) -> bool:
    """Whether a thing is known not to exist. A service that refuses the caller has not said."""
    return isinstance(answer, Gap) and answer.kind == "missing" and answer.status not in (401, 403)


def _missing(kind: str, key: str, field: str) -> Gap:
    noun = kind.removeprefix("mogan-").partition("-")[0]
    shown = key[:MAX_VALUE_CHARS] or "with an empty id"
    message = f"There is no {noun} {shown}, or this project cannot see it."
    if kind.endswith("flavor") and field:
        message += " Name a flavor by its id."
    return Gap("missing", 400 if field else 404, message, field)
