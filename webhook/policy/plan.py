"""All the rules of one operation, arranged to be evaluated together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from webhook.cel import Engine, EvaluationError, Node
from webhook.policy.compiled_expression import CompiledExpression
from webhook.policy.compiled_rule import CompiledRule
from webhook.policy.exemption_index import ExemptionIndex
from webhook.policy.exemptions import Exemption
from webhook.policy.rules import Rule
from webhook.policy.scope import Target

_FUSED_RULES = 50  # keeps each fused expression well within an engine's limits


class Plan:
    def __init__(
        self,
        compiled: Sequence[CompiledRule],
        conditions: Mapping[Exemption, CompiledExpression],
        engine: Engine,
    ) -> None:
        live = [(index, rule) for index, rule in enumerate(compiled) if not rule.constant_outcome]
        # The initial outcomes. `decide` copies them, and replaces those of rules that it runs.
        self.outcomes = [rule.constant_outcome or rule.skipped for rule in compiled]
        self.enforced = any(rule.mode == "deny" for _, rule in live)
        # Rules are joined only if they take the same inputs, and they stay in order.
        runs = [list(run) for _, run in groupby(live, lambda each: each[1].judges_subjects)]
        groups = (
            run[at : at + _FUSED_RULES] for run in runs for at in range(0, len(run), _FUSED_RULES)
        )
        self.groups = [(group, _fuse([rule for _, rule in group], engine)) for group in groups]
        names = {rule.name for _, rule in live}
        by_rule = defaultdict(list)
        for exemption, condition in conditions.items():
            for name in exemption.rules & names:
                by_rule[name].append((exemption, condition))
        self.exemptions = {name: ExemptionIndex(found) for name, found in by_rule.items()}
        used = [condition for e, condition in conditions.items() if e.rules & names]
        readers: list[CompiledRule | CompiledExpression] = [
            *(rule for _, rule in live),
            *used,
        ]
        self.needs = frozenset(p for reader in readers for p in reader.needs) if live else None


def make_plans(
    targets: Iterable[Target],
    rules: Sequence[Rule],
    exemptions: Sequence[Exemption],
    engine: Engine,
) -> dict[tuple[str, str], Plan]:
    """Most operations have the same rules as some other, and share its plan."""
    plans: dict[tuple[str, str], Plan] = {}
    made: dict[object, Plan] = {}
    for target in targets:
        compiled = tuple(rule.steps[target] for rule in rules if target in rule.steps)
        conditions = {e: e.conditions[target] for e in exemptions if target in e.conditions}
        key = compiled, tuple(conditions.values())
        if key not in made:
            made[key] = Plan(compiled, conditions, engine)
        plans[target] = made[key]
    return plans


def _fuse(compiled: list[CompiledRule], engine: Engine) -> CompiledExpression | None:
    """Join rules into one list expression, since a call into an engine costs more than a rule."""
    node = Node("list", args=tuple(rule.code.node for rule in compiled))
    try:
        return CompiledExpression(node, engine)
    except EvaluationError:
        return None
