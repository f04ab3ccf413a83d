"""One Policy document, with the Configs that tune it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

from webhook.cel import Engine
from webhook.cel.types import type_of
from webhook.documents import Document, DocumentPath
from webhook.documents.schema import Schema, SchemaProblem
from webhook.model import Json, did_you_mean
from webhook.model.variables import ListOf, MapOf
from webhook.model.verdict import Mode
from webhook.policy.defaults.default import Default, compile_default
from webhook.policy.format import MODES
from webhook.policy.rule_schema import RuleSchema
from webhook.policy.rules import Rule, compile_rule
from webhook.policy.schema_rules import SchemaReader, read_schema
from webhook.policy.scope import Scope, Shared
from webhook.policy.spec import Spec

_JSON_TYPES = {"bool": "boolean", "int": "integer", "double": "number", "string": "string"}


@dataclass(frozen=True, eq=False)
class Policy:
    name: str
    description: str
    params: dict[str, Json]  # the defaults, with the Configs applied
    rules: tuple[Rule, ...]
    document: Document  # with schema files inlined
    config: Json  # all of its Configs, merged into one document
    defaults: tuple[Default, ...]


def compile_policy(
    spec: Spec,
    configs: Sequence[Spec],
    engine: Engine,
    read_file: SchemaReader | None,
    shared: Shared,
) -> Policy:
    name = spec.get("name", default="?")
    defaults = dict(spec.items("params"))
    ids = _rule_ids(spec)
    config = _merged(spec, configs, _param_schemas(spec, defaults), ids)
    params = {
        key: _like_default(default, config["params"].get(key, default))
        for key, default in defaults.items()
    }
    scope = Scope(spec, engine, defaults, params, shared)
    rules = {
        index: compile_rule(scope, index, name, _mode(spec, ("rules", index), config), read_file)
        for index, _ in spec.items("rules")
    }
    written = {index: spec.document.data["rules"][index] for index in rules}
    written_out = [
        rule if rules[index].schema is None else {**rule, "schema": rules[index].schema}
        for index, rule in written.items()
    ]
    return Policy(
        name=name,
        description=spec.get("description", default=""),
        params=params,
        rules=tuple(rules.values()),
        document=replace(spec.document, data={**spec.document.data, "rules": written_out}),
        config=config,
        defaults=tuple(
            compile_default(scope, index, name, _mode(spec, ("defaults", index), config))
            for index, _ in spec.items("defaults")
        ),
    )


def _rule_ids(spec: Spec) -> list[str]:
    """The ids of its rules and defaults, which Configs and Exceptions name alike."""
    first: dict[str, DocumentPath] = {}
    for path in [(key, at, "id") for key in ("rules", "defaults") for at, _ in spec.items(key)]:
        rule_id = spec.get(*path)
        if rule_id is not None and first.setdefault(rule_id, path) != path:
            hint = f"It is also at {spec.place(*first[rule_id])}: rename one."
            spec.report("duplicate-name", path, f"duplicate rule id {rule_id!r}", hint)
    return list(first)


def _mode(spec: Spec, path: DocumentPath, config: Json) -> Mode:
    """The mode of a rule or a default, once Configs are applied.

    A Config's mode for the whole policy can weaken a mode that the rule sets, but never strengthen
    it.
    """
    own = spec.get(*path, "mode")
    if tuned := config["rules"].get(spec.get(*path, "id")):
        mode = tuned["mode"]
    elif own and "mode" in config:
        mode = max(own, config["mode"], key=MODES.index)
    else:
        mode = own or config.get("mode") or spec.get("mode", default="deny")
    return cast(Mode, mode)


def _param_schemas(spec: Spec, defaults: dict[str, Json]) -> dict[str, Schema]:
    """What a Config may set each param to: the type of its default, or what a schema says."""
    schemas = {name: Schema(_shape(type_of(value))) for name, value in defaults.items()}
    for name, _ in spec.items("param_schemas"):
        path = ("param_schemas", name)
        if name not in defaults:
            spec.report(
                "unknown-param",
                path,
                f"there is no param {name}",
                did_you_mean(name, defaults),
                key=True,
            )
        elif (stated := read_schema(spec, path, None)) is not None:
            outer = _shape(type_of(defaults[name]))
            schemas[name] = RuleSchema({"type": outer["type"], **stated} if outer else stated)
            problems = schemas[name].problems(defaults[name], ("params", name))
            # A default may stand for "not set", as "" does, so only a Config must fit a format.
            found = [problem for problem in problems if problem.keyword != "format"]
            spec.diagnostics.extend(spec.document.diagnostics(found))
    return schemas


def _shape(kind: object) -> Json:
    if isinstance(kind, ListOf):
        return {"type": "array", "items": _shape(kind.item)}
    if isinstance(kind, MapOf):
        return {"type": "object", "additionalProperties": _shape(kind.value)}
    return {"type": _JSON_TYPES[kind]} if kind in _JSON_TYPES else {}


def _like_default(default: Json, value: Json) -> Json:
    """Convert numbers to the default's type, since CEL's arithmetic does not mix 2 and 2.0."""

    def convert(kind: object, item: Json) -> Json:
        if isinstance(kind, ListOf) and isinstance(item, list):
            return [convert(kind.item, part) for part in item]
        if isinstance(kind, MapOf) and isinstance(item, dict):
            return {key: convert(kind.value, part) for key, part in item.items()}
        if kind == "double" and type(item) is int:
            return float(item)
        is_whole = type(item) is float and item.is_integer() and abs(item) < 2**63
        return int(item) if kind == "int" and is_whole else item

    return convert(type_of(default), value)


def _merged(of: Spec, configs: Sequence[Spec], schemas: dict[str, Schema], ids: list[str]) -> Json:
    name, version = of.get("name", default="?"), of.document.data.get("apiVersion")
    merged: Json = {
        "apiVersion": version, "kind": "Config", "policy": name, "params": {}, "rules": {},
    }  # fmt: skip
    setters: dict[DocumentPath, Spec] = {}
    for config in configs:
        for path in _settings(config, name, schemas, ids):
            if setters.setdefault(path, config) is not config:
                hint = f"It is also set at {setters[path].place(*path)}: keep one."
                config.report(
                    "conflicting-configs",
                    path,
                    f"two Configs set {'.'.join(map(str, path))} of {name}",
                    hint,
                )
            (merged[path[0]] if path[1:] else merged)[path[-1]] = config.get(*path)
    return merged


def _settings(
    config: Spec, name: str, schemas: dict[str, Schema], ids: list[str]
) -> Iterator[DocumentPath]:
    """The paths in a Config that hold a valid setting."""
    if config.get("mode"):
        yield ("mode",)
    for key, value in config.items("params"):
        path = ("params", key)
        if key not in schemas:
            problems = [
                SchemaProblem(
                    path,
                    f"{name} has no param {key}",
                    did_you_mean(key, schemas),
                    True,
                    code="unknown-param",
                )
            ]
        else:
            problems = list(schemas[key].problems(value, path))
        config.diagnostics.extend(config.document.diagnostics(problems))
        if not problems:
            yield path
    for key, _ in config.items("rules"):
        if key not in ids:
            config.report(
                "unknown-rule",
                ("rules", key),
                f"{name} has no rule {key}",
                did_you_mean(key, ids),
                key=True,
            )
        elif config.get("rules", key, "mode"):
            yield ("rules", key)
