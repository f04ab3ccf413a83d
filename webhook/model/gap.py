"""Why a value is not there. Each reason is a class of its own."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

GapKind = Literal["missing", "unavailable", "unrecorded", "invalid", "refused"]


class _Fields(NamedTuple):
    kind: GapKind
    status: int
    message: str
    field: str = ""


class Gap(_Fields):
    """Stands in for a value, with the answer that a caller gets if an enforced rule reads it.

    `kind` is how logs and test files spell the reason. As OSError does with an errno, `Gap(...)`
    picks the subclass that its kind and status stand for, so code tests the type.
    """

    __slots__ = ()

    def __new__(cls, kind: GapKind, status: int, message: str, field: str = "") -> Self:
        is_about_caller = kind == "missing" and status in (401, 403)
        subclass: Any = CallerRefused if is_about_caller else _CLASSES.get(kind, cls)
        return tuple.__new__(subclass, (kind, status, message, field))  # type: ignore[no-any-return]

    @classmethod
    def _make(cls, iterable: Iterable[Any]) -> Self:  # type: ignore[override]
        """Makes `_replace` pick the subclass again."""
        return cls(*iterable)


class NotFound(Gap):
    """The thing does not exist, or the caller's project cannot see it."""

    __slots__ = ()


class CallerRefused(Gap):
    """The token is not valid (401), or a service will not answer this caller (403)."""

    __slots__ = ()


class LookupFailed(Gap):
    """A service did not answer, or its answer does not hold the value (503)."""

    __slots__ = ()


class NotRecorded(Gap):
    """A log record, a test or a template does not hold the fact (503)."""

    __slots__ = ()


class MalformedRequest(Gap):
    """The body cannot be read. The call is denied if it is one that we judge."""

    __slots__ = ()


class RequestRefused(Gap):
    """The call is denied whatever the rules are, such as one that matches no route."""

    __slots__ = ()


_CLASSES: dict[str, type[Gap]] = {
    "missing": NotFound,
    "unavailable": LookupFailed,
    "unrecorded": NotRecorded,
    "invalid": MalformedRequest,
    "refused": RequestRefused,
}
