"""A rule's Exceptions, by whom they name, so that a call meets only those that may hold for it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from webhook.cel.syntax import Node, terms_of
from webhook.model import Facts, Json
from webhook.policy.compiled_expression import CompiledExpression
from webhook.policy.exemptions import Exemption

Candidate: TypeAlias = tuple[Exemption, CompiledExpression]


class ExemptionIndex:
    def __init__(self, every: Sequence[Candidate]) -> None:
        self._every = every
        # Positions in `every`: by a variable and the value that it must have, or neither.
        self._by_value: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._others: list[int] = []
        for position, (_, condition) in enumerate(every):
            if required := next(filter(None, map(_required, terms_of(condition.node))), None):
                for value in set(required[1]):
                    self._by_value[required[0]][value].append(position)
            else:
                self._others.append(position)

    def candidates(self, facts: Facts) -> Sequence[Candidate]:
        """In their order. The condition of each one that is left out is false."""
        positions = self._others.copy()
        for path, by_value in self._by_value.items():
            value: Json = facts.values
            for step in path.split("."):
                value = value.get(step) if isinstance(value, dict) else None
            if not isinstance(value, str):  # it is unavailable, which their errors will tell
                return self._every
            positions += by_value.get(value, ())
        return [self._every[position] for position in sorted(positions)]


def _required(term: Node) -> tuple[str, list[str]] | None:
    """A variable, and the strings of which it must be one for the term to be true."""
    if term.kind != "operator" or term.name not in ("in", "=="):
        return None
    variable, other = term.args
    if term.name == "==" and other.kind == "input":
        variable, other = other, variable
    values = other.value if term.name == "in" else [other.value]
    if (variable.kind, other.kind) != ("input", "value") or not isinstance(values, list):
        return None
    return (variable.name, values) if all(isinstance(each, str) for each in values) else None
