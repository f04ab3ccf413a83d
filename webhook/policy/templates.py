"""Messages with ${...} in them."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from webhook.cel.portable_strings import string
from webhook.cel.types import CelType
from webhook.documents import DocumentPath
from webhook.documents.quoting import quote
from webhook.documents.yaml import NEEDS_QUOTES
from webhook.model import Facts, Json
from webhook.model.limits import MAX_MESSAGE_CHARS, MAX_VALUE_CHARS
from webhook.model.text import cut, printable
from webhook.policy.compiled_expression import CompiledExpression
from webhook.policy.scope import Expression, Scope
from webhook.policy.spec import Spec

_NUMBER_SIGN = re.compile(r" #\d.*")
_OPENING = re.compile(r"\$?\$\{")
# A brace within a CEL string does not count.
_BRACE_OR_STRING = re.compile(
    r"""[{}]|\b[rR](?:'[^']*'|"[^"]*")|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", re.S
)


def split(text: str) -> Iterator[str | slice]:
    """Split a message into its plain texts and a slice for each `${...}` expression.

    The slice of an expression that is never closed has None as its `stop`.
    """
    position = 0
    while opening := _OPENING.search(text, position):
        yield text[position : opening.start()]
        position = opening.end()
        if opening[0] == "$${":
            yield "${"
            continue
        depth = 1
        for token in _BRACE_OR_STRING.finditer(text, position):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0:
                yield slice(position, token.start())
                position = token.end()
                break
        else:
            yield slice(position, None)
            return
    yield text[position:]


def read_template(
    scope: Scope, path: DocumentPath, local: Mapping[str, CelType]
) -> tuple[str | Expression, ...]:
    text = scope.spec.get(*path, default="").rstrip()
    _check_not_cut(scope.spec, path, text)
    parts: list[str | Expression] = []
    for part in split(text):
        if isinstance(part, str):
            parts.append(part)
        elif part.stop is None:
            hint = "Close it with }, or write $${ for the characters themselves."
            scope.spec.report(
                "invalid-template", path, "this ${ is never closed", hint, offset=part.start - 2
            )
        else:
            parts.append(scope.typed(text[part], path, part.start, local))
    return tuple(part for part in parts if part)


def _check_not_cut(spec: Spec, path: DocumentPath, text: str) -> None:
    """Report text such as `message: See ticket #12`, whose end YAML drops as a comment."""
    line, column = spec.document.position(path, offset=len(text))
    source = spec.document.lines[line - 1 : line]
    if text and source and (rest := _NUMBER_SIGN.match(source[0], column - 1)):
        hint = f"Quote it: {path[-1]}: {quote(text + rest[0].rstrip())}"
        spec.report(
            NEEDS_QUOTES, path, "YAML reads ' #' as the start of a comment", hint, offset=len(text)
        )


def render(
    parts: tuple[str | CompiledExpression, ...],
    facts: Facts,
    now: datetime,
    item: Mapping[str, Json] | None,
) -> str:
    """The text of a message, with its expressions evaluated. Raises EvaluationError."""
    texts = [part if isinstance(part, str) else _as_text(part(facts, now, item)) for part in parts]
    return cut("".join(texts), MAX_MESSAGE_CHARS)


def _as_text(value: Any) -> str:
    return printable(cut(value if type(value) is str else shown(value), MAX_VALUE_CHARS))


def shown(value: Any, *, nested: bool = False) -> str:
    """A value as a person would write it, the same on both engines and in every process."""
    if isinstance(value, list):
        text = ", ".join(shown(item, nested=True) for item in value)
        return f"[{text}]" if nested else text
    if isinstance(value, dict):
        entries = (f"{shown(key)}: {shown(item, nested=True)}" for key, item in value.items())
        return f"{{{', '.join(sorted(entries))}}}"
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if isinstance(value, float) and abs(value) < 1e15:
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, str | int | float | datetime | timedelta):
        return string(value)
    return "null" if value is None else "a type"
