"""The value that a default gives one field: its type, and what Nova takes there."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from webhook.bodies.redaction import DEFAULT_REDACTION
from webhook.bodies.values import clean_text, is_uuid
from webhook.cel import EvaluationError
from webhook.cel.types import type_name
from webhook.documents import DocumentPath
from webhook.model import Json
from webhook.model.defaults import METADATA, NETWORKS, ROOT_SIZE
from webhook.model.masks import holds_mask
from webhook.model.variables import ListOf
from webhook.policy.scope import Expression, Scope
from webhook.policy.templates import read_template, shown

_MAX_CHARS = 255
_MAX_SIZE_GB = 2**31 - 1
_SCALARS = ("string", "int", "uint", "double", "bool", "timestamp", "duration", "dyn")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")

Template: TypeAlias = tuple[str | int | Expression, ...]


class UnfitValueError(EvaluationError):
    """Its text names the field and never quotes the value, so a caller may be told."""


class Setting(NamedTuple):
    """One field of a default, as it is written."""

    field: str
    path: DocumentPath
    templates: tuple[Template, ...]  # one, or for `networks` one for each item of its list

    @property
    def expressions(self) -> list[Expression]:
        return [part for each in self.templates for part in each if isinstance(part, Expression)]

    def value(self, evaluate: Callable[[Expression], Json]) -> Json:
        """What to fill in, or something empty for nothing. Raises EvaluationError."""
        values: list[list[Json]] = [
            [evaluate(part) if isinstance(part, Expression) else part for part in template]
            for template in self.templates
        ]
        if holds_mask(values):
            raise UnfitValueError(f"{self.field} would hold a value that is masked as a secret")
        if self.field == ROOT_SIZE:
            return self._size(values[0])
        if self.field != NETWORKS:
            return self._text(values[0])
        lists = ([[each] for each in v[0]] if _is_list(v) else [v] for v in values)
        ids = [text for items in lists for item in items if (text := self._text(item))]
        if not all(map(is_uuid, ids)):
            raise UnfitValueError("networks must hold the ids of networks, which are UUIDs")
        return ids

    def _size(self, parts: list[Json]) -> int:
        if len(parts) != 1 or type(parts[0]) is not int or not 0 < parts[0] <= _MAX_SIZE_GB:
            raise UnfitValueError(f"{self.field} must be a whole number from 1 to {_MAX_SIZE_GB}")
        return parts[0]

    def _text(self, parts: list[Json]) -> str:
        if any(part is None or isinstance(part, list | dict | bytes) for part in parts):
            raise UnfitValueError(f"{self.field} must be text")
        text = "".join(map(shown, parts))
        if len(text) > _MAX_CHARS:
            raise UnfitValueError(f"{self.field} must have at most {_MAX_CHARS} characters")
        is_name = not self.field.startswith(METADATA)
        if clean_text(text) != text or (
            is_name and (_CONTROL.search(text) or text != text.strip())
        ):
            raise UnfitValueError(
                f"{self.field} has a character or a space that Nova does not take"
            )
        # The patch is logged whole. The shipped list decides, since replay knows of no other.
        if DEFAULT_REDACTION.mask_under(self.field.removeprefix(METADATA), text) != text or (
            DEFAULT_REDACTION.mask_secrets(text) != text
        ):
            raise UnfitValueError(f"{self.field} looks like a secret, which a default cannot hold")
        return text


def _is_list(parts: list[Json]) -> bool:
    return len(parts) == 1 and isinstance(parts[0], list)


def read_setting(scope: Scope, field: str, path: DocumentPath) -> Setting:
    written = scope.spec.get(*path)
    if isinstance(written, int | float):
        return Setting(field, path, ((int(written),),))
    places = [path]
    if isinstance(written, list):
        items = scope.spec.items(*path)
        places = [(*path, at, *(["uuid"] if isinstance(each, dict) else [])) for at, each in items]
    templates = tuple(read_template(scope, place, {}) for place in places)
    for template in templates:
        for part in template:
            if isinstance(part, Expression):
                _check_type(scope, field, part, is_whole=len(template) == 1)
    if field == ROOT_SIZE and len(templates[0]) > 1:
        scope.spec.report("wrong-type", path, f"{field} must be a number, or one ${{...}} alone")
    return Setting(field, path, templates)


def _check_type(scope: Scope, field: str, part: Expression, *, is_whole: bool) -> None:
    kind = part.node.type
    if field == ROOT_SIZE:
        fits, wanted = kind in ("int", "dyn"), "a whole number"
    elif field.startswith(METADATA) or not is_whole:
        fits, wanted = type_name(kind) in _SCALARS, "text"
    else:
        item = kind.item if field == NETWORKS and isinstance(kind, ListOf) else kind
        fits, wanted = item in ("string", "dyn"), "a list of ids" if field == NETWORKS else "text"
    if not fits:
        message = f"{field} must be {wanted}, but this is of type {type_name(kind)}"
        scope.report("wrong-type", part, 0, message)
