"""Check a document against its format, and give access to the parts of it that are valid."""

from functools import cache, reduce
from operator import getitem
from typing import Any

from webhook.calls.catalog import OPERATIONS
from webhook.documents import Document, DocumentPath
from webhook.documents.schema import Schema, SchemaProblem
from webhook.model import Diagnostic, Json, did_you_mean, nearest
from webhook.model.text import path_text
from webhook.policy import v1
from webhook.policy.format import API_VERSION, EXPRESSION_TYPES, KINDS, SHAPES


class Spec:
    """A document whose invalid values read as absent, so that loading can go on past a mistake.

    Each mistake is added to `diagnostics`, a list that all the documents of one load share.
    """

    def __init__(self, document: Document, kind: str, diagnostics: list[Diagnostic]) -> None:
        self.document, self.diagnostics = document, diagnostics
        _tidy(document.data, kind)
        self._data, self.parse = v1.as_v2(document.data), v1.parser_for(document.data)
        found = _schema(kind).problems(self._data, whole=f"the {kind}")
        problems = [_reworded(problem, self._data) for problem in found]
        diagnostics.extend(document.diagnostics(problems))
        self._invalid = {problem.path for problem in problems}
        self._misspelt = {problem.meant for problem in problems}

    def get(self, *path: str | int, default: Json = None) -> Json:
        """The value at a path, unless it is absent or has the wrong shape."""
        value: Json = self._data
        for depth, step in enumerate(path, 1):
            if path[:depth] in self._invalid or (isinstance(step, str) and step not in value):
                return default
            value = value[step]
        return value

    def items(self, *path: str | int) -> list[tuple[Any, Json]]:
        """The valid entries of the map or list at a path."""
        found = self.get(*path, default=())
        entries = found.items() if isinstance(found, dict) else enumerate(found)
        return [(key, value) for key, value in entries if (*path, key) not in self._invalid]

    def keys(self, *path: str | int) -> list[str]:
        """The keys of the map at a path, even those whose values are invalid."""
        return list(self.get(*path, default=()))

    def values(self, *path: str | int) -> tuple[Json, ...]:
        return tuple(dict.fromkeys(value for _, value in self.items(*path)))

    def states(self, *path: str | int) -> bool:
        """Whether the key is written, even if it is misspelt or its value is wrong."""
        return self.get(*path) is not None or path in self._invalid or path in self._misspelt

    def report(
        self, code: str, path: DocumentPath, message: str, hint: str = "", **where: Any
    ) -> None:
        self.diagnostics.append(self.document.diagnostic(code, path, message, hint, **where))

    def place(self, *path: str | int) -> str:
        return f"{self.document.file}:{self.document.position(path)[0]}"


def kind_of(document: Document, diagnostics: list[Diagnostic]) -> str | None:
    """A document's kind, or the nearest one if it is misspelt."""
    data = document.data
    if not isinstance(data, dict) or not ("kind" in data or "apiVersion" in data):
        hint = (
            f"A document is a map with `apiVersion: {API_VERSION}` and a kind: {', '.join(KINDS)}. "
            "Name a schema file *.schema.json, and keep other files out of the policy folder."
        )
        diagnostics.append(
            document.diagnostic("no-policy", (), "there is no policy in this document", hint)
        )
        return None
    version = data.get("apiVersion", API_VERSION)
    if str(version).lower() not in (API_VERSION, v1.VERSION):
        message = f"unknown apiVersion {str(version)[:60]!r}"
        diagnostics.append(
            document.diagnostic(
                "unknown-version", ("apiVersion",), message, f"This release reads {API_VERSION}."
            )
        )
        return None
    stated = str(data.get("kind", ""))
    kind = nearest(stated, KINDS)
    if kind.lower() != stated.lower() or not kind:
        message = f"unknown kind {stated[:60]!r}" if "kind" in data else "kind is required"
        diagnostics.append(
            document.diagnostic("unknown-kind", ("kind",), message, did_you_mean(stated, KINDS))
        )
    if kind:
        data["kind"] = kind
        if "apiVersion" in data:
            data["apiVersion"] = version.lower()
    return kind or None


@cache
def _schema(kind: str) -> Schema:
    return Schema(SHAPES[kind])


def _reworded(problem: SchemaProblem, data: Json) -> SchemaProblem:
    """Reword a schema's complaint in the terms of policies, where its own text would not help."""
    if problem.path[-2:-1] == ("operations",):
        word = str(reduce(getitem, problem.path, data))
        near = [name for name in OPERATIONS if word in name.split("-")]
        near.sort(key=lambda name: not name.startswith(("server", "flavor")))
        hint = f"Did you mean {' or '.join(near[:4])}?" if near else problem.hint
        return problem._replace(message=f"there is no operation {word[:60]!r}", hint=hint)
    if problem.types != EXPRESSION_TYPES:
        return problem
    subject, value = path_text(problem.path), reduce(getitem, problem.path, data)
    if value is None:
        return problem._replace(message=f"{subject} is empty")
    found = "a map" if isinstance(value, dict) else "a list"
    hint = "Put it in quotes: YAML takes a leading [ or {, and any ': ', for its own syntax."
    return problem._replace(message=f"{subject} must be a CEL expression, not {found}", hint=hint)


def _tidy(data: dict[str, Json], kind: str) -> None:
    """Drop sections whose lines are all commented out, and fold the case of fixed words."""
    for key in (
        "params",
        "param_schemas",
        "variables",
        "data",
        *(["rules"] if kind == "Config" else []),
    ):
        if key in data and data[key] is None:
            del data[key]
    if kind == "Policy" and "defaults" in data:
        data.setdefault("rules", [])
    rules, defaults = data.get("rules"), data.get("defaults")
    rules = list(rules.values()) if isinstance(rules, dict) else rules
    lists = (each for each in (rules, defaults) if isinstance(each, list))
    for part in (data, *(part for each in lists for part in each)):
        for key in ("mode", "operations", "resource", "services") if isinstance(part, dict) else ():
            if isinstance(words := part.get(key), list):
                part[key] = [word.lower() if isinstance(word, str) else word for word in words]
            elif isinstance(words, str):
                part[key] = words.lower()
