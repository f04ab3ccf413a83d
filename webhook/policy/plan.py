"""All the rules of one operation, arranged to be evaluated together."""

from collections.abc import Sequence

from webhook.cel import Engine, EvaluationError, Node
from webhook.policy.compiled_expression import CompiledExpression
from webhook.policy.compiled_rule import CompiledRule
from webhook.policy.exemptions import Exemption
from webhook.policy.rules import Rule
from webhook.policy.scope import Target

_FUSED_RULES = 50  # keeps each fused expression well within an engine's limits


class Plan:
    def __init__(
        self, target: Target, rules: Sequence[Rule], exemptions: Sequence[Exemption], engine: Engine
    ) -> None:
        compiled = [rule.steps[target] for rule in rules if target in rule.steps]
        live = [(index, rule) for index, rule in enumerate(compiled) if not rule.constant_outcome]
        # The initial outcomes. `decide` copies them, and replaces those of rules that it runs.
        self.outcomes = [rule.constant_outcome or rule.skipped for rule in compiled]
        self.enforced = any(rule.mode == "deny" for _, rule in live)
        groups = (live[start : start + _FUSED_RULES] for start in range(0, len(live), _FUSED_RULES))
        self.groups = [(group, _fuse([rule for _, rule in group], engine)) for group in groups]
        self.exemptions = {
            rule.name: [(e, e.conditions[target]) for e in exemptions if rule.name in e.rules]
            for _, rule in live
        }
        conditions = [condition for found in self.exemptions.values() for _, condition in found]
        readers: list[CompiledRule | CompiledExpression] = [
            *(rule for _, rule in live),
            *conditions,
        ]
        self.needs = frozenset(p for reader in readers for p in reader.needs) if live else None


def _fuse(compiled: list[CompiledRule], engine: Engine) -> CompiledExpression | None:
    """Join rules into one list expression, since a call into an engine costs more than a rule."""
    try:
        return CompiledExpression(
            Node("list", args=tuple(rule.code.node for rule in compiled)), engine
        )
    except EvaluationError:
        return None
