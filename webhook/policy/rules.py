"""A rule as it is written: checked, typed, and ready to be specialised for an operation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from webhook.calls.catalog import (
    DEFAULT_SERVICE_NAME,
    GUARDED_TOGETHER,
    SERVICE_NAMES,
    changed_elsewhere,
    operations_changing,
    operations_of,
)
from webhook.cel import EvaluationError
from webhook.cel.types import CelType, item_type, type_name
from webhook.documents import DocumentPath
from webhook.model import Json
from webhook.model.request import ResourceType
from webhook.model.verdict import Mode
from webhook.policy.compiled_rule import Clauses, CompiledRule, code_of
from webhook.policy.needs import needs_of
from webhook.policy.resource_rule import ResourceRule
from webhook.policy.schema_rules import SchemaReader, read_schema
from webhook.policy.scope import Expression, Scope, Target, existing
from webhook.policy.spec import Spec
from webhook.policy.templates import read_template

_BY_DEFAULT = (DEFAULT_SERVICE_NAME,)
# Older policies may use these names for the item of `each`, since earlier releases had no such
# variables. So an item may shadow these variables, but no others.
_SHADOWED = ("new_server", "project", "usage", "shared", "volume", "security_group")


@dataclass(frozen=True, eq=False)
class Rule:
    name: str  # policy/id
    policy: str
    description: str
    mode: Mode
    services: tuple[str, ...]
    file: str
    line: int
    clauses: Clauses
    scope: Scope
    steps: dict[Target, CompiledRule]  # the compiled form for each call; empty if the rule is off
    resource: ResourceType | None = None  # if set, it judges the calls that can change the thing
    targets: tuple[Target, ...] = ()  # every call that it judges, by the catalog's name
    reads: tuple[str, ...] = ()  # for a `resource` rule, the dotted paths of the fields it reads
    index: int = 0  # its position among its policy's rules

    @property
    def path(self) -> DocumentPath:
        return "rules", self.index

    @property
    def operations(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(target.operation for target in self.targets))

    @property
    def judged_services(self) -> tuple[str, ...]:
        """The services whose calls must come to the webhook for the rule to hold."""
        return tuple(dict.fromkeys(target.service for target in self.targets))

    @property
    def changed_elsewhere(self) -> dict[str, str]:
        """The fields it reads that can change with no judged call, and what changes each."""
        needs = {path for step in set(self.steps.values()) for path in step.code.needs}
        return changed_elsewhere(sorted(needs.union(self.reads) if self.steps else ()))

    @property
    def schema(self) -> Json:
        return self.clauses.schema

    def also_guarding(self, paths: Sequence[str]) -> "Rule":
        """A copy of this `resource` rule that also judges the calls which can change `paths`."""
        if not (self.resource and paths):
            return self
        reads = tuple(dict.fromkeys((*self.reads, *paths)))
        targets = _guarded(self.services, self.resource, reads)
        compiled = (step for step in set(self.steps.values()) if isinstance(step, ResourceRule))
        wider: dict[CompiledRule, CompiledRule] = {step: step.guarding(reads) for step in compiled}
        steps = {t: self.steps[existing(t.service, self.resource)] for t in targets if self.steps}
        steps = {target: wider[step] for target, step in (self.steps | steps).items()}
        return replace(self, reads=reads, targets=tuple(targets), steps=steps)


def compile_rule(
    scope: Scope, index: int, policy: str, mode: Mode, read_file: SchemaReader | None
) -> Rule:
    spec, path = scope.spec, ("rules", index)
    name = f"{policy}/{spec.get(*path, 'id', default='?')}"
    services = spec.values(*path, "services") or spec.values("services") or _BY_DEFAULT
    resource = _read_resource(spec, path, services)
    clauses = _read_clauses(scope, index, read_file)
    reads: tuple[str, ...] = ()
    if resource:
        services = services if resource == "flavor" else GUARDED_TOGETHER
        for expression in clauses.reachable(scope, Target("", "")):
            scope.check_describes(expression, resource)
        reads = needs_of(code_of(*clauses.lowered(scope, Target(services[0], "")), clauses.item))
        targets = _guarded(services, resource, reads)
    else:
        operations = _read_operations(spec, path, services)
        targets = [
            Target(s, name) for s in services for name in operations_of(s) if name in operations
        ]
        reached: dict[Expression, list[str]] = defaultdict(list)
        for operation in operations:
            for expression in clauses.reachable(scope, Target("", operation)):
                reached[expression].append(operation)
        for expression, names in reached.items():
            scope.check_applies(expression, names)

    @cache
    def compiled_for(target: Target) -> CompiledRule:
        if resource:
            return ResourceRule(name, mode, clauses, scope, target, resource)
        return CompiledRule(name, mode, clauses, scope, target)

    compiled = {}
    if mode != "off" and not spec.diagnostics:
        try:
            if resource:
                scanned = [existing(service, resource) for service in services]
                compiled = dict.fromkeys(
                    (*targets, *scanned), compiled_for(Target(services[0], ""))
                )
            else:
                compiled = {
                    t: compiled_for(scope.simplest(t, clauses.expressions)) for t in targets
                }
        except EvaluationError as error:
            message = f"the {scope.engine.name} engine cannot compile this rule: {error}"
            spec.report("engine-limit", path, message)
    for rule in dict.fromkeys(compiled.values()):
        scope.check_constants(rule.code.node, path)
    return Rule(
        name=name,
        policy=policy,
        description=spec.get(*path, "description", default=""),
        mode=mode,
        services=services,
        file=spec.document.file,
        line=spec.document.position(path)[0],
        clauses=clauses,
        scope=scope,
        steps=compiled,
        resource=resource,
        targets=tuple(targets),
        reads=reads,
        index=index,
    )


def _guarded(services: Sequence[str], resource: ResourceType, reads: Sequence[str]) -> list[Target]:
    return [Target(s, o) for s in services for o in operations_changing(s, resource, reads)]


def _read_resource(spec: Spec, path: DocumentPath, services: Sequence[str]) -> ResourceType | None:
    if spec.states(*path, "operations") == spec.states(*path, "resource"):
        hint = (
            "Write `resource: server` for what must stay true, or list calls: `operations: [boot]`."
        )
        spec.report(
            "invalid-rule", path, "a rule needs exactly one of operations and resource", hint
        )
    resource: ResourceType | None = spec.get(*path, "resource")
    if resource and spec.states(*path, "schema"):
        message, hint = "a schema checks a call's body, not a resource", "Use `operations`."
        spec.report("invalid-rule", (*path, "schema"), message, hint, key=True)
    if resource == "flavor":
        if not any(operations_changing(each, resource, ()) for each in services):
            message = f"there are no flavors in {' or '.join(services)}"
            hint = f"Give it `services: [{DEFAULT_SERVICE_NAME}]`."
            spec.report("invalid-rule", (*path, "resource"), message, hint)
    elif resource and not set(services).issubset(GUARDED_TOGETHER):
        hint = f"Give it `services: [{DEFAULT_SERVICE_NAME}]`, and judge others with `operations`."
        whose = "Nova's servers" if resource == "server" else "Nova's servers and their parts"
        spec.report("invalid-rule", (*path, "resource"), f"only {whose} can be guarded", hint)
    return resource


def _read_operations(spec: Spec, path: DocumentPath, services: Sequence[str]) -> Sequence[str]:
    """The operations that a rule lists. One of another service would never be judged."""
    known = [name for each in services for name in operations_of(each)]
    for index, name in spec.items(*path, "operations"):
        if name not in (*known, "any"):
            owner = next(each for each in SERVICE_NAMES if name in operations_of(each))
            message = f"{name} is a call to {owner}, but the rule is for {', '.join(services)}"
            hint = f"Add {owner} to the rule's `services`."
            spec.report("invalid-rule", (*path, "operations", index), message, hint)
    listed = spec.values(*path, "operations")
    return tuple(dict.fromkeys(known)) if "any" in listed else listed


def _read_clauses(scope: Scope, index: int, read_file: SchemaReader | None) -> Clauses:
    spec, path = scope.spec, ("rules", index)
    if spec.states(*path, "require") == spec.states(*path, "schema"):
        hint = "Give it a CEL expression under require, or a JSON Schema under schema."
        spec.report("invalid-rule", path, "a rule needs exactly one of require and schema", hint)
    elif spec.get(*path, "schema") not in (None, {}) and spec.states(*path, "each"):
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
        if item in scope.names and item not in _SHADOWED:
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
