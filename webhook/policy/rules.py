"""A rule as it is written: checked, typed, and ready to be specialised for an operation."""

from dataclasses import dataclass

from webhook.cel import EvaluationError
from webhook.cel.checker import item_type
from webhook.cel.types import CelType, type_name
from webhook.compute.catalog import OPERATIONS
from webhook.model import Json
from webhook.model.verdict import Mode
from webhook.policy.compiled_rule import Clauses, CompiledRule
from webhook.policy.schema_rules import SchemaReader, read_schema
from webhook.policy.scope import Scope, Target
from webhook.policy.templates import read_template


@dataclass(frozen=True, eq=False)
class Rule:
    name: str  # policy/id
    policy: str
    description: str
    mode: Mode
    operations: tuple[str, ...]
    services: tuple[str, ...]
    file: str
    line: int
    clauses: Clauses
    scope: Scope
    steps: dict[Target, CompiledRule]  # empty when the rule is off

    @property
    def schema(self) -> Json:
        return self.clauses.schema


def compile_rule(
    scope: Scope, index: int, policy: str, mode: Mode, read_file: SchemaReader | None
) -> Rule:
    spec, path = scope.spec, ("rules", index)
    name = f"{policy}/{spec.get(*path, 'id', default='?')}"
    operations = spec.values(*path, "operations")
    operations = OPERATIONS if "any" in operations else operations
    services = spec.values(*path, "services") or spec.values("services") or ("nova",)
    clauses = _read_clauses(scope, index, read_file)
    for operation in operations:
        for expression in clauses.reachable(scope, Target("", operation)):
            scope.check_applies(expression, operation)
    compiled = {}
    if mode != "off" and not spec.diagnostics:
        targets = [Target(service, operation) for service in services for operation in operations]
        try:
            compiled = {
                target: CompiledRule(name, mode, clauses, scope, target) for target in targets
            }
        except EvaluationError as error:
            spec.report(
                "engine-limit",
                path,
                f"the {scope.engine.name} engine cannot compile this rule: {error}",
            )
    for rule in compiled.values():
        scope.check_constants(rule.code.node, path)
    return Rule(
        name=name,
        policy=policy,
        description=spec.get(*path, "description", default=""),
        mode=mode,
        operations=operations,
        services=services,
        file=spec.document.file,
        line=spec.document.position(path)[0],
        clauses=clauses,
        scope=scope,
        steps=compiled,
    )


def _read_clauses(scope: Scope, index: int, read_file: SchemaReader | None) -> Clauses:
    spec, path = scope.spec, ("rules", index)
    if spec.states(*path, "require") == spec.states(*path, "schema"):
        hint = "Give it a CEL expression under require, or a JSON Schema under schema."
        spec.report("invalid-rule", path, "a rule needs exactly one of require and schema", hint)
    elif spec.get(*path, "schema") and spec.states(*path, "each"):
        spec.report(
            "invalid-rule",
            (*path, "each"),
            "a schema rule cannot have each",
            "Use `items`.",
            key=True,
        )

    local: dict[str, CelType] = dict.fromkeys(spec.keys(*path, "each"), "dyn")
    over = None
    for item, _ in spec.items(*path, "each"):
        over = scope.at(*path, "each", item)
        assert over is not None
        kind = item_type(over.node.type)
        if kind is None:
            scope.report(
                "wrong-type",
                over,
                0,
                f"each needs a list or a map, not {type_name(over.node.type)}",
            )
        if item in scope.names:
            message = f"{item} is already the name of a variable"
            spec.report(
                "duplicate-name",
                (*path, "each", item),
                message,
                "Call the item something else.",
                key=True,
            )
        local[item] = kind or "dyn"
    has_schema = spec.get(*path, "schema") is not None
    return Clauses(
        item=next(iter(local), ""),
        over=over,
        when=scope.at(*path, "when", local=local, boolean=True),
        require=scope.at(*path, "require", local=local, boolean=True),
        schema=read_schema(spec, (*path, "schema"), read_file) if has_schema else None,
        message=read_template(scope, (*path, "message"), local),
        hint=read_template(scope, (*path, "hint"), local),
        field=read_template(scope, (*path, "field"), local),
        status=int(spec.get(*path, "status", default=400)),
    )
