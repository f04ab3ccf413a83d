"""All the rules of one operation, arranged to be evaluated together."""

from collections.abc import Sequence

from webhook.cel import Engine, EvaluationError, Node
from webhook.policy.compiled_expression import CompiledExpression
from webhook.policy.compiled_rule import CompiledRule
from webhook.policy.exemptions import Exemption
from webhook.policy.rules import Rule
from webhook.policy.scope import Target

_FUSED_STEPS = 50  # keeps each fused expression well within an engine's limits


class Plan:
    def __init__(
        self, target: Target, rules: Sequence[Rule], exemptions: Sequence[Exemption], engine: Engine
    ) -> None:
        steps = [rule.steps[target] for rule in rules if target in rule.steps]
        live = [(index, step) for index, step in enumerate(steps) if not step.constant_outcome]
        # Each rule's outcome, until evaluation says otherwise.
        self.outcomes = [step.constant_outcome or step.skipped for step in steps]
        self.enforced = any(step.mode == "deny" for _, step in live)
        groups = (live[start : start + _FUSED_STEPS] for start in range(0, len(live), _FUSED_STEPS))
        self.groups = [(group, _fuse([step for _, step in group], engine)) for group in groups]
        self.exemptions = {
            step.name: [(e, e.conditions[target]) for e in exemptions if step.name in e.rules]
            for _, step in live
        }
        conditions = [condition for found in self.exemptions.values() for _, condition in found]
        readers: list[CompiledRule | CompiledExpression] = [
            *(step for _, step in live),
            *conditions,
        ]
        self.needs = frozenset(p for reader in readers for p in reader.needs) if live else None


def _fuse(steps: list[CompiledRule], engine: Engine) -> CompiledExpression | None:
    """One expression that gives every step's code: entering an engine costs more than a rule."""
    try:
        return CompiledExpression(
            Node("list", args=tuple(step.code.node for step in steps)), engine
        )
    except EvaluationError:
        return None
