"""A lowered expression that an engine has compiled, and the facts that it takes as inputs."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from webhook.cel import Engine, EvaluationError, Node
from webhook.cel.engine import Program
from webhook.cel.indexing import indexed, is_narrowed
from webhook.cel.printer import input_name, local_name
from webhook.model import Facts, Gap, Json
from webhook.model.gap import NotRecorded
from webhook.model.variables import Struct, overlaps
from webhook.policy.needs import needs_of


class CompiledExpression:
    def __init__(self, node: Node, engine: Engine) -> None:
        self.node = node
        inputs = {part.name: part for part in node.walk() if part.kind == "input"}
        self._reads_now = inputs.pop("now", None) is not None
        self._inputs = [(input_name(path), path.split(".")) for path in inputs]
        self._whole_objects = [
            path for path, part in inputs.items() if isinstance(part.type, Struct)
        ]
        self._path = _plain_path(node)
        self.runs_as = indexed(node, engine)
        self._program = engine.compile(self.runs_as)
        if is_narrowed(self.runs_as):
            self._program = _or_else(
                self._program, engine.compile(indexed(node, engine, narrow=False))
            )
        self.needs = needs_of(node)

    def __call__(self, facts: Facts, now: datetime, item: Mapping[str, Json] | None = None) -> Any:
        """Raises EvaluationError. `item` binds the variable of `each`, by its `local_name`."""
        if self._path and not facts.gaps:  # a plain field, as in most messages, needs no engine
            value: Json = facts.values if self._inputs else item
            try:
                for step in self._path:
                    value = value[step]
                return value
            except KeyError:
                pass
        inputs = dict(item) if item else {}
        for name, steps in self._inputs:
            value = facts.values
            try:
                for step in steps:
                    value = value[step]
            except KeyError:
                continue
            inputs[name] = value
        # If any field of an object is unavailable, reading the whole object is an error.
        for path in self._whole_objects if facts.gaps else ():
            if gap_among([path], facts):
                inputs.pop(input_name(path), None)
        if self._reads_now:
            inputs[input_name("now")] = now.isoformat()
        return self._program(inputs)


def _or_else(first: Program, second: Program) -> Program:
    def run(inputs: dict[str, Json]) -> Any:
        try:
            return first(inputs)
        except EvaluationError:
            return second(inputs)

    return run


def gap_among(paths: Iterable[str], facts: Facts) -> Gap | None:
    """The gap that best explains why reading these paths failed."""
    gaps = [gap for path in paths for where, gap in facts.gaps.items() if overlaps(path, where)]
    return min(gaps, key=lambda gap: not isinstance(gap, NotRecorded), default=None)


def _plain_path(node: Node) -> list[str] | None:
    """The keys that lead to the value, if the expression only names a declared field."""
    steps: list[str] = []
    while node.kind == "select" and isinstance(node.args[0].type, Struct):
        steps, node = [node.name, *steps], node.args[0]
    if node.kind == "input":
        return [*node.name.split("."), *steps]
    return [local_name(node.name), *steps] if node.kind == "local" else None
