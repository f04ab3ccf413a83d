"""A lowered expression that an engine has compiled, and the facts that it takes as inputs."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

from webhook.cel import Engine, EvaluationError, Node
from webhook.cel.engine import Program
from webhook.cel.indexing import indexed, is_narrowed
from webhook.cel.mask_guards import length_of_mask
from webhook.cel.masking import guarded
from webhook.cel.printer import input_name, local_name
from webhook.model import Facts, Gap, Json
from webhook.model.gap import NotRecorded
from webhook.model.limits import MAX_EXPRESSION_NODES
from webhook.model.masks import ValuePath, holds_mask, masks_in
from webhook.model.variables import Struct, overlaps
from webhook.policy.masked_reads import MaskedValueError, values_read
from webhook.policy.needs import needs_of

# A guard against reading a masked secret repeats its operands (see cel/masking.py), so nested
# guards could grow an expression without bound.
_MAX_GUARDED_NODES = 10 * MAX_EXPRESSION_NODES


class CompiledExpression:
    def __init__(self, node: Node, engine: Engine) -> None:
        self.node, self._engine = node, engine
        inputs = {part.name: part for part in node.walk() if part.kind == "input"}
        self._reads_now = inputs.pop("now", None) is not None
        self._inputs = [(input_name(path), path.split(".")) for path in inputs]
        self._whole_objects = [
            path for path, part in inputs.items() if isinstance(part.type, Struct)
        ]
        self._path = _plain_path(node)
        self.runs_as = indexed(node, engine)
        self._program = self._compile(engine.compile)
        self.needs = needs_of(node)

    def __call__(self, facts: Facts, now: datetime, item: Mapping[str, Json] | None = None) -> Any:
        """Evaluate the expression. Raises EvaluationError.

        In a rule with `each`, `item` holds the current item, under its `local_name`.
        """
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
        if holds_mask(inputs) and (masks := self._masks_read(inputs)):
            return self._run_guarded(inputs, masks)
        return self._program(inputs)

    def _compile(self, compile_node: Callable[[Node], Program]) -> Program:
        program = compile_node(self.runs_as)
        if is_narrowed(self.runs_as):
            return _or_else(program, compile_node(indexed(self.node, self._engine, narrow=False)))
        return program

    @cached_property
    def _guarded_program(self) -> Program | None:
        """A slower form that refuses to read a masked secret.

        None if it is too large to compile.
        """

        def compile_guarded(node: Node) -> Program:
            if (node := guarded(node)).size > _MAX_GUARDED_NODES:
                raise EvaluationError("the expression is too large")
            return self._engine.compile(node)

        try:
            return self._compile(compile_guarded)
        except EvaluationError:
            return None

    @cached_property
    def _values_read(self) -> set[tuple[str, ValuePath, tuple[str, ...]]]:
        """For each value that is read: its input's name, its name in the rule, and its keys."""
        return {
            ((input_name if part.kind == "input" else local_name)(part.name), (part.name,), keys)
            for part, keys in values_read(self.node)
        }

    def _masks_read(self, inputs: dict[str, Json]) -> list[tuple[ValuePath, str]]:
        masks: list[tuple[ValuePath, str]] = []
        for name, path, keys in self._values_read:
            value = inputs.get(name)
            for key in keys:
                value = value.get(key) if isinstance(value, dict) else None
            if holds_mask(value):
                masks += masks_in(value, (*path, *keys))
        return masks

    def _run_guarded(self, inputs: dict[str, Json], masks: list[tuple[ValuePath, str]]) -> Any:
        if self._guarded_program is None:
            raise MaskedValueError([path for path, _ in masks])
        try:
            return self._guarded_program(inputs)
        except EvaluationError as error:
            if (length := length_of_mask(error)) is None:
                raise
        alike = [path for path, mask in masks if len(mask) == length]
        raise MaskedValueError(alike or [path for path, _ in masks])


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
