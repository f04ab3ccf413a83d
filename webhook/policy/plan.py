"""All the rules of one operation, arranged to be evaluated together."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby

from webhook.cel import Engine, EvaluationError, Node
from webhook.model.request import ResourceType
from webhook.policy.compiled_expression import CompiledExpression
from webhook.policy.compiled_rule import CompiledRule
from webhook.policy.exemption_index import Candidate, ExemptionIndex
from webhook.policy.exemptions import Exemption
from webhook.policy.rules import Rule
from webhook.policy.scope import Target

_FUSED_RULES = 50  # keeps each fused expression well within an engine's limits


class Plan:
    def __init__(
        self, compiled: Sequence[tuple[CompiledRule, tuple[Candidate, ...]]], engine: Engine
    ) -> None:
        """`compiled` holds each rule with the Exceptions to it."""
        live = [(at, rule) for at, (rule, _) in enumerate(compiled) if not rule.constant_outcome]
        # The initial outcomes. `decide` copies them, and replaces those of rules that it runs.
        self.outcomes = [rule.constant_outcome or rule.skipped for rule, _ in compiled]
        self.enforced = [(at, rule) for at, rule in live if rule.mode == "deny"]
        # Rules are joined only if they take the same inputs, and they stay in order.
        runs = [list(run) for _, run in groupby(live, lambda each: each[1].resource)]
        groups = (
            run[at : at + _FUSED_RULES] for run in runs for at in range(0, len(run), _FUSED_RULES)
        )
        self.groups = [(group, _fuse([rule for _, rule in group], engine)) for group in groups]
        self.exemptions = {rule.name: ExemptionIndex(compiled[at][1]) for at, rule in live}
        self._live = [rule for _, rule in live]
        self.needs = self._needs_of(self._live)
        self.enforced_needs = self._needs_of([rule for _, rule in self.enforced]) or frozenset()
        self.needs_if = lru_cache(maxsize=64)(self._needs_if)

    def _needs_if(
        self, creates: tuple[ResourceType, ...], changes: tuple[str, ...]
    ) -> frozenset[str] | None:
        """What is needed for a call that makes and changes only these."""
        return self._needs_of([rule for rule in self._live if rule.is_affected(creates, changes)])

    def _needs_of(self, rules: Sequence[CompiledRule]) -> frozenset[str] | None:
        needs = (each for rule in rules for each in (rule, self.exemptions[rule.name]))
        return frozenset(path for each in needs for path in each.needs) if rules else None


def make_plans(
    targets: Iterable[Target],
    rules: Sequence[Rule],
    exceptions_to: Mapping[str, Sequence[Exemption]],
    engine: Engine,
) -> dict[tuple[str, str], Plan]:
    """A plan for each target. Operations that have the same rules share one plan."""

    def candidates(rule: Rule, target: Target) -> tuple[Candidate, ...]:
        exceptions = exceptions_to.get(rule.name, ())
        return tuple((each, each.condition(target, rule.resource)) for each in exceptions)

    plans: dict[tuple[str, str], Plan] = {}
    made: dict[object, Plan] = {}
    for target in targets:
        judging = (rule for rule in rules if target in rule.steps)
        compiled = tuple((rule.steps[target], candidates(rule, target)) for rule in judging)
        if compiled not in made:
            made[compiled] = Plan(compiled, engine)
        plans[target] = made[compiled]
    return plans


def _fuse(compiled: list[CompiledRule], engine: Engine) -> CompiledExpression | None:
    """Join rules into one list expression, since a call into an engine costs more than a rule."""
    node = Node("list", args=tuple(rule.code.node for rule in compiled))
    try:
        return CompiledExpression(node, engine)
    except EvaluationError:
        return None
