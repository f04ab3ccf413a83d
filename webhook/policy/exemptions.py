"""`kind: Exception`: who is exempt from which rules, why, and until when."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from typing import TypeAlias

from webhook.calls.catalog import BY_NAME, of_backing_service, service_holding, subject_path
from webhook.cel import Engine, EvaluationError, Node
from webhook.cel.syntax import all_of, constant, operator
from webhook.documents import Document, parse_time
from webhook.model import Diagnostic, ExceptionUse, did_you_mean
from webhook.model.facts import OF_SUBJECT
from webhook.model.request import ResourceType
from webhook.policy.compiled_expression import CompiledExpression
from webhook.policy.defaults.default import Default
from webhook.policy.rules import Rule
from webhook.policy.scope import Expression, Scope, Shared, Target
from webhook.policy.spec import Spec

Liftable: TypeAlias = Rule | Default

_SELECTORS = {"projects": "request.project_id", "users": "caller.user_id"}
_SAME_IN_A_LATER_CALL = (OF_SUBJECT, "caller.", "now.", "standard_resource_classes.")


@dataclass(frozen=True, eq=False)
class Exemption:
    name: str
    reason: str
    expires: datetime
    rules: frozenset[str]
    # Gives the compiled condition for an operation. The second argument is the `resource` of the
    # rule that is being lifted, or None for a rule with `operations`.
    condition: Callable[[Target, ResourceType | None], CompiledExpression]
    document: Document
    when: tuple[Scope, Expression] | None = None

    @property
    def expires_text(self) -> str:
        return self.expires.isoformat().replace("+00:00", "Z")

    def reads_of_subject(self, rule: Rule) -> list[str]:
        """The dotted paths that it reads of the thing that `rule` is about."""
        conditions = (self.condition(Target(each, ""), rule.resource) for each in rule.services)
        needs = (path for condition in conditions for path in condition.needs)
        return [path.removeprefix(OF_SUBJECT) for path in needs if path.startswith(OF_SUBJECT)]

    def use(self, rule: str) -> ExceptionUse:
        return ExceptionUse(self.name, rule, self.reason, self.expires_text)

    def expired(self) -> Diagnostic:
        message = f"the exception {self.name} expired at {self.expires_text}"
        hint = "It exempts nobody now. Remove it, or move its expiry."
        return self.document.diagnostic(
            "expired-exception", ("expires",), message, hint, severity="warning"
        )


def compile_exemption(
    spec: Spec, rules: Sequence[Liftable], engine: Engine, shared: Shared, *, all_rules_known: bool
) -> Exemption:
    if not any(spec.states(key) for key in (*_SELECTORS, "when")):
        spec.report(
            "missing-key",
            (),
            "an Exception must say whom it exempts",
            "Give it projects, users or when.",
        )
    try:
        expires = parse_time(spec.get("expires", default="2000-01-01"))
    except ValueError as error:
        spec.report("invalid-value", ("expires",), str(error))
        expires = datetime.min.replace(tzinfo=UTC)
    if not spec.get("reason", default="?").strip():
        spec.report("invalid-value", ("reason",), "reason must not be empty", "Say why it exists.")
    exempted = [
        rule
        for index, _ in spec.items("rules")
        for rule in _named(spec, index, rules, all_rules_known)
    ]
    scope = Scope(spec, engine, shared=shared)
    when = scope.at("when", boolean=True)
    if when:
        for rule in exempted:
            scope.check_applies(when, _must_apply_to(rule), rule.resource)

    @cache
    def compiled(
        target: Target, resource: ResourceType | None, *, is_later: bool
    ) -> CompiledExpression:
        terms = [
            operator("in", Node("input", path), constant(list(spec.values(key))))
            for key, path in _SELECTORS.items()
            if spec.values(key)
        ]
        if when:
            terms.append(scope.lower(when, target))
            scope.check_constants(terms[-1], ("when",))
        node = _about_subject(all_of(terms), resource) if resource else all_of(terms)
        if is_later and _reads_the_call(node):  # its path and body are not known yet
            node = constant(False)
        return CompiledExpression(node, engine)

    def condition(target: Target, resource: ResourceType | None) -> CompiledExpression:
        # Nova makes a boot's volumes by later calls of its own. If the boot were exempt and those
        # were not, the build would fail. So the Exception is judged as it will be then.
        follows = BY_NAME[target].variables.followed_by if target in BY_NAME else {}
        later = of_backing_service(follows[resource]) if resource and resource in follows else None
        target = Target(later.service, later.name) if later else target
        simplest = scope.simplest(target, [when] if when else [])
        return compiled(simplest, resource, is_later=later is not None)

    try:
        for rule in exempted:
            for target in (*rule.targets, *rule.steps):
                condition(target, rule.resource)
    except EvaluationError as error:
        message = f"the {engine.name} engine cannot compile this: {error}"
        spec.report("engine-limit", ("when",), message)
    return Exemption(
        name=spec.get("name", default="?"),
        reason=spec.get("reason", default="").strip(),
        expires=expires,
        rules=frozenset(rule.name for rule in exempted),
        condition=condition,
        document=spec.document,
        when=(scope, when) if when else None,
    )


def _must_apply_to(rule: Liftable) -> Sequence[str]:
    """The operations that must have each variable that an Exception to this rule reads.

    For a `resource` rule, those are the calls to the thing's own service. In a call to another,
    an Exception that reads what the call lacks exempts nobody.
    """
    if not rule.resource or rule.resource == "flavor":
        return rule.operations
    owner = service_holding(rule.resource)
    return [each.operation for each in rule.targets if each.service == owner]


def _reads_the_call(node: Node) -> bool:
    inputs = (f"{part.name}." for part in node.walk() if part.kind == "input")
    return not all(name.startswith(_SAME_IN_A_LATER_CALL) for name in inputs)


def _about_subject(node: Node, resource: ResourceType) -> Node:
    """Rename the inputs that describe the thing, so that they are read from the subject.

    An Exception to a `resource` rule reads both the call and the thing that the rule is judging.
    The prefix OF_SUBJECT keeps the two sets of variables apart.
    """
    if node.kind == "input" and (path := subject_path(node.name, resource)):
        return replace(node, name=OF_SUBJECT + path)
    return replace(node, args=tuple(_about_subject(each, resource) for each in node.args))


def _named(spec: Spec, index: int, rules: Sequence[Liftable], must_exist: bool) -> list[Liftable]:
    name = spec.get("rules", index)
    found = [rule for rule in rules if name in (rule.name, rule.policy, f"{rule.policy}/*")]
    if must_exist and not found:
        same_id = [rule.name for rule in rules if rule.name.endswith(f"/{name}")]
        if same_id:
            hint = f"Did you mean {' or '.join(same_id)}?"
        elif siblings := [rule.name for rule in rules if name.startswith(f"{rule.policy}/")]:
            hint = did_you_mean(name, siblings)
        else:
            hint = did_you_mean(name.partition("/")[0], {rule.policy for rule in rules})
            hint += (
                " A shipped policy is in the set only with `builtin`, or a Config that names it."
            )
        spec.report("unknown-rule", ("rules", index), f"there is no rule {name}", hint.strip())
    return found
