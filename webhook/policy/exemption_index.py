"""Index a rule's Exceptions by the projects or users that they name.

A rule may have thousands of Exceptions. With the index, a call evaluates only those that could
apply to it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, TypeAlias

from webhook.cel import EvaluationError
from webhook.cel.syntax import Node, terms_of
from webhook.model import Facts, Gap, Json
from webhook.model.variables import overlaps
from webhook.policy.compiled_expression import CompiledExpression, gap_among
from webhook.policy.exemptions import Exemption

Candidate: TypeAlias = tuple[Exemption, CompiledExpression]


class Tried(NamedTuple):
    """An Exception that holds or, if `error` is set, that could not be evaluated."""

    exemption: Exemption
    needs: tuple[str, ...]
    error: EvaluationError | None = None
    gap: Gap | None = None

    def reads_any(self, paths: Sequence[str]) -> bool:
        return any(overlaps(need, path) for need in self.needs for path in paths)


class ExemptionIndex:
    def __init__(self, every: Sequence[Candidate]) -> None:
        self._every = every
        self.needs = tuple({path: None for _, condition in every for path in condition.needs})
        # Both hold positions in `every`. An Exception that requires a variable to have one of some
        # values is filed under that variable and each value. The rest are in `_others`.
        self._by_value: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._others: list[int] = []
        for position, (_, condition) in enumerate(every):
            if required := next(filter(None, map(_required, terms_of(condition.node))), None):
                for value in set(required[1]):
                    self._by_value[required[0]][value].append(position)
            else:
                self._others.append(position)

    def __bool__(self) -> bool:
        return bool(self._every)

    def results(self, facts: Facts, now: datetime) -> Iterator[Tried]:
        """Each Exception in force that holds or cannot be evaluated, in order."""
        for exemption, condition in self._candidates(facts):
            try:
                if now < exemption.expires and condition(facts, now) is True:
                    yield Tried(exemption, condition.needs)
            except EvaluationError as error:
                yield Tried(exemption, condition.needs, error, gap_among(condition.needs, facts))

    def _candidates(self, facts: Facts) -> Sequence[Candidate]:
        """The Exceptions that could apply to these facts, in their original order."""
        positions = self._others.copy()
        for path, by_value in self._by_value.items():
            value: Json = facts.values
            for step in path.split("."):
                value = value.get(step) if isinstance(value, dict) else None
            if not isinstance(value, str):  # unavailable: try all, so that each reports the error
                return self._every
            positions += by_value.get(value, ())
        return [self._every[position] for position in sorted(positions)]


def _required(term: Node) -> tuple[str, list[str]] | None:
    """For a term like `x == 'a'` or `x in ['a', 'b']`, the variable and the strings. Else None."""
    if term.kind != "operator" or term.name not in ("in", "=="):
        return None
    variable, other = term.args
    if term.name == "==" and other.kind == "input":
        variable, other = other, variable
    values = other.value if term.name == "in" else [other.value]
    if (variable.kind, other.kind) != ("input", "value") or not isinstance(values, list):
        return None
    return (variable.name, values) if all(isinstance(each, str) for each in values) else None
