"""`kind: Shared`: data and variables that every policy and Exception reads as `shared.NAME`."""

import re
from collections.abc import Sequence

from webhook.cel import Engine
from webhook.cel.types import type_of
from webhook.documents import Document, DocumentPath
from webhook.model import Diagnostic, Json, did_you_mean
from webhook.model.variables import Field
from webhook.policy.scope import Scope, Shared
from webhook.policy.spec import Spec

_REFERENCE = re.compile(r"\$\{\s*shared\.(\w+)\s*\}")


def compile_shared(specs: Sequence[Spec], engine: Engine) -> Shared:
    shared = Shared([spec.document for spec in specs])
    first: dict[str, str] = {}
    for spec in specs:
        for path in [(part, name) for part in ("data", "variables") for name in spec.keys(part)]:
            name = path[1]
            if name in first:
                hint = f"It is also at {first[name]}: rename one."
                spec.report(
                    "duplicate-name", path, f"shared.{name} is declared twice", hint, key=True
                )
            first.setdefault(name, spec.place(*path))
            shared.fields[name] = Field("dyn")
        for name, value in spec.items("data"):
            shared.data[name] = value
            shared.fields[name] = Field(type_of(value))  # type: ignore[arg-type]
    scopes = [Scope(spec, engine, shared=shared) for spec in specs]
    for scope in scopes:
        shared.owners |= {name: scope for name, _ in scope.spec.items("variables")}
    for scope in scopes:
        scope.define_variables()
    return shared


def fill_in(document: Document, shared: Shared, diagnostics: list[Diagnostic]) -> None:
    """Replace each `${shared.NAME}` that stands for a whole param, or an Exception's whole list."""
    data = document.data
    params = data["params"] if isinstance(data.get("params"), dict) else {}
    places: list[tuple[Json, DocumentPath]] = [(params, ("params", key)) for key in params]
    places += [(data, (key,)) for key in ("projects", "users") if key in data]
    for owner, path in places if shared.documents else ():
        value = owner[path[-1]]
        if not (isinstance(value, str) and (match := _REFERENCE.fullmatch(value))):
            continue
        if match[1] in shared.data:
            owner[path[-1]] = shared.data[match[1]]
        else:
            message, hint = (
                f"there is no shared data {match[1]}",
                did_you_mean(match[1], shared.data),
            )
            diagnostics.append(document.diagnostic("unknown-name", path, message, hint))
