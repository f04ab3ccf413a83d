"""Heat's environment files. Where several set the same thing, the last one wins."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from webhook.documents import Document
from webhook.model import Json
from webhook.tools.preflight.files import load_environment
from webhook.tools.preflight.values import Location, Unknown

TEMPLATE_SUFFIXES = (".yaml", ".template")  # any other type name is looked up in the registry


class Given(NamedTuple):
    """A parameter's value, and where it was written (nowhere, for the command line)."""

    value: Json
    location: Location | None = None


@dataclass(frozen=True)
class Environment:
    parameters: Mapping[str, Given] = field(default_factory=dict)
    defaults: Mapping[str, Given] = field(default_factory=dict)
    registry: Mapping[str, Json] = field(default_factory=dict)

    @classmethod
    def load(cls, paths: Sequence[Path]) -> Environment:
        parameters: dict[str, Given] = {}
        defaults: dict[str, Given] = {}
        registry: dict[str, Json] = {}
        for path in paths:
            document = load_environment(path)
            _lay_over(parameters, document, "parameters")
            _lay_over(defaults, document, "parameter_defaults")
            entries = _located(document.data.get("resource_registry") or {}, path)
            registry |= {name: entry for name, entry in entries.items() if entry is not None}
        return cls(parameters, defaults, registry)

    def implementation(self, kind: str, resource: str, template: Path) -> str | Path:
        """What the registry maps a resource type to: a built-in type, a URL or a template file."""
        seen: set[str] = set()
        while kind not in seen and len(seen) <= len(self.registry) + 1:
            seen.add(kind)
            mapped = self._mapped(kind, resource)
            if mapped is None:
                break
            if isinstance(mapped, Path):
                return mapped
            kind = mapped
        if kind.endswith(TEMPLATE_SUFFIXES) and "://" not in kind:
            return _beside(template, kind)
        return kind

    def within(self, resource: str, template: Path | None = None) -> Environment:
        """The environment that a nested stack inherits.

        Entries that map to the nested template itself are dropped. So a template that stands in for
        a type can use the real type inside it.
        """
        registry = {
            name: to for name, to in self.registry.items() if not template or to != template
        }
        return replace(
            self, parameters={}, registry=registry | {"resources": self._overrides(resource)}
        )

    def _overrides(self, resource: str) -> dict[str, Json]:
        resources = self.registry.get("resources")
        own = resources.get(resource) if isinstance(resources, dict) else None
        return own if isinstance(own, dict) else {}

    def _mapped(self, kind: str, resource: str) -> str | Path | None:
        if isinstance(own := self._overrides(resource).get(kind), str | Path):
            return own
        for name, to in sorted(self.registry.items()):  # Heat too takes the first in this order
            if not isinstance(to, str | Path):
                continue
            if name == kind:
                return to
            if name.endswith("*") and kind.startswith(name[:-1]) and to != kind:
                starred = isinstance(to, str) and to.endswith("*")
                return str(to)[:-1] + kind[len(name) - 1 :] if starred else to
        return None


def _beside(file: Path, name: str) -> Path:
    return Path(os.path.normpath(file.parent / name))


def _located(registry: dict[str, Json], file: Path, base_url: Json = None) -> dict[str, Json]:
    """The registry with its file names resolved, relative to the environment file or `base_url`.

    Like Heat's client, this takes any entry without `::` for a file name.
    """
    base_url = registry.get("base_url", base_url)
    located: dict[str, Json] = {}
    for name, to in registry.items():
        if isinstance(to, dict):
            to = _located(to, file, base_url)
        elif isinstance(to, str) and "::" not in to and "://" not in to:
            to = f"{str(base_url).rstrip('/')}/{to}" if base_url else _beside(file, to)
        located[name] = to
    return located


def _lay_over(values: dict[str, Given], document: Document, section: str) -> None:
    strategies = document.data.get("parameter_merge_strategies") or {}
    for name, value in (document.data.get(section) or {}).items():
        if value is None:
            continue
        if name in values and strategies.get(name, strategies.get("default")) in (
            "merge",
            "deep_merge",
        ):
            value = Unknown(f"Heat merges parameter {name} from several environment files")
        values[name] = Given(value, Location(document, (section, name)))
