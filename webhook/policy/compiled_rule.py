"""A rule compiled for one operation, and the conversion of its result to an Outcome."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple, TypeAlias

from webhook.cel import EvaluationError, Node
from webhook.cel.lowering import choose, in_order
from webhook.cel.printer import local_name
from webhook.cel.syntax import all_of, constant, terms_of
from webhook.model import ExceptionUse, Facts, Gap, Json, Outcome, Violation
from webhook.model.facts import Subject
from webhook.model.limits import MAX_MESSAGE_CHARS, MAX_VIOLATIONS_PER_RULE
from webhook.model.request import ResourceType
from webhook.model.text import cut, path_text, printable
from webhook.model.verdict import Mode
from webhook.policy.compiled_expression import CompiledExpression, gap_among
from webhook.policy.masked_reads import MaskedValueError
from webhook.policy.needs import needs_of
from webhook.policy.rule_schema import RuleSchema
from webhook.policy.scope import Expression, Scope, Target
from webhook.policy.templates import render

# A rule compiles to one expression that gives one of these codes; with `each`, a list of them.
SKIPPED, PASSED, FAILED, ASK_SCHEMA = range(4)
Code: TypeAlias = int | list[int]
# Starts the error that is logged when a rule failed and its message could not be rendered.
IN_ITS_TEXT = "in its text"


class Clauses(NamedTuple):
    """The parts of a rule. For `each: {NAME: LIST}`, `item` is the name and `over` is the list."""

    item: str
    over: Expression | None
    when: Expression | None
    require: Expression | None
    schema: Json
    message: tuple[str | Expression, ...]
    hint: tuple[str | Expression, ...]
    field: tuple[str | Expression, ...]
    status: int

    @property
    def expressions(self) -> list[Expression]:
        parts = self.over, self.when, self.require, *self.message, *self.hint, *self.field
        return [part for part in parts if isinstance(part, Expression)]

    def reachable(self, scope: Scope, target: Target) -> Iterator[Expression]:
        """The expressions that can be evaluated once the operation and the params are known."""
        for expression, stops_at in ((self.when, False), (self.over, None), (self.require, True)):
            if expression:
                yield expression
                if stops_at is not None and scope.lower(expression, target).is_value(stops_at):
                    return
        for part in (*self.message, *self.hint, *self.field):
            if isinstance(part, Expression):
                yield part

    def lowered(self, scope: Scope, target: Target) -> tuple[Node | None, Node, Node | None]:
        """The lowered expressions of `each`'s list, `when` and `require`, in that order."""
        return (
            in_order(scope.lower(self.over, target)) if self.over else None,
            scope.lower(self.when, target) if self.when else constant(True),
            scope.lower(self.require, target) if self.require else None,
        )


class Finding(NamedTuple):
    """An outcome, with the status that its violations would give."""

    outcome: Outcome
    status: int
    gap: Gap | None = None
    facts: Facts | None = None  # the case that gave this outcome, for `explain`
    uses: tuple[ExceptionUse, ...] = ()
    told: tuple[Violation, ...] = ()  # what the caller gets, if not the outcome's violations


class CompiledRule:
    # If set, the rule reads the things of this kind in Facts.subjects, not the call's own facts.
    resource: ResourceType | None = None

    def __init__(
        self, name: str, mode: Mode, clauses: Clauses, scope: Scope, target: Target
    ) -> None:
        self.name, self.mode, self.status = name, mode, clauses.status
        self.skipped, self.passed = Outcome(name, mode, "skipped"), Outcome(name, mode, "passed")
        self.code = CompiledExpression(
            code_of(*clauses.lowered(scope, target), clauses.item), scope.engine
        )
        # Set if the params and the operation alone determine the outcome.
        self.constant_outcome = (
            self.outcome_unless_failed(self.code.node.value)
            if self.code.node.kind == "value"
            else None
        )
        if self.constant_outcome:
            self.reads: tuple[str, ...] = ()
            return

        def compiled(node: Node) -> CompiledExpression:
            return CompiledExpression(node, scope.engine)

        def template(parts: tuple[str | Expression, ...]) -> tuple[str | CompiledExpression, ...]:
            return tuple(
                p if isinstance(p, str) else compiled(scope.lower(p, target)) for p in parts
            )

        self._item = local_name(clauses.item)
        self._over = compiled(in_order(scope.lower(clauses.over, target))) if clauses.over else None
        self._schema = None if clauses.schema is None else RuleSchema(clauses.schema)
        self._texts = [template(parts) for parts in (clauses.message, clauses.hint, clauses.field)]
        shown = [p.node for text in self._texts for p in text if isinstance(p, CompiledExpression)]
        # A message may read fields of the item, so wrap it in a loop over the item's list.
        if self._over:
            shown = [Node("macro", "map", (self._over.node, node), clauses.item) for node in shown]
        needs = (*self.code.needs, *(path for node in shown for path in needs_of(node)))
        self.reads = tuple(dict.fromkeys(needs))

    @property
    def needs(self) -> tuple[str, ...]:
        """The dotted paths of the variables that the rule and its messages read."""
        return self.reads

    def is_affected(self, creates: Sequence[ResourceType], changes: Sequence[str]) -> bool:
        """Whether it judges a call of its operation that makes and changes only these."""
        return True

    def subjects_in(self, facts: Facts) -> list[Subject]:
        """The things that it judges."""
        return []

    def evaluate(self, code: Code | None, body: Json, facts: Facts, now: datetime) -> Finding:
        """Judge a call. Pass `code` if the rule's expression has been evaluated already."""
        try:
            code = self.code(facts, now) if code is None else code
            outcome = self.outcome_unless_failed(code) or self.failed(code, body, facts, now)
        except EvaluationError as error:
            return self.errored(error, gap_among(self.code.needs, facts))
        except RecursionError:  # Python's own words for it depend on the depth of the stack
            return self.errored(RecursionError("the schema refers to itself without end"), None)
        return Finding(outcome, self.status)

    def outcome_unless_failed(self, code: Code) -> Outcome | None:
        """The outcome for a code that means passed or skipped, else None."""
        if isinstance(code, int):
            return self.skipped if code == SKIPPED else self.passed if code == PASSED else None
        if FAILED in code:
            return None
        return self.passed if PASSED in code or not code else self.skipped

    def failed(self, code: Code, body: Json, facts: Facts, now: datetime) -> Outcome:
        """The outcome for a code that means failed, or that asks for the schema to be checked.

        A violation is kept even if its message cannot be rendered.
        """
        errors: list[EvaluationError] = []
        if self._schema:
            found = self._schema_violations(body, self._violation(facts, now, None, errors))
        else:
            found = (
                self._violation(facts, now, item, errors) for item in self._items(code, facts, now)
            )
        violations = list(islice(found, MAX_VIOLATIONS_PER_RULE + 1))
        if not violations:
            return self.passed
        if len(violations) > MAX_VIOLATIONS_PER_RULE:
            more = f"Only the first {MAX_VIOLATIONS_PER_RULE} violations of {self.name} are shown."
            violations[-1] = Violation(self.name, more)
        outcome = Outcome(self.name, self.mode, "failed", tuple(violations))
        if errors:
            gap = gap_among(self.reads, facts)
            return outcome._replace(
                gap=gap.kind if gap else "", error=f"{IN_ITS_TEXT}: {errors[0]}"
            )
        return outcome

    def errored(self, error: Exception, gap: Gap | None) -> Finding:
        """This is the only place where a rule's error becomes an outcome."""
        if isinstance(error, MaskedValueError):
            violation = Violation(self.name, error.message(self.name), error.hint)
            outcome = Outcome(self.name, self.mode, "errored", (violation,), error=str(error))
            return Finding(outcome, error.status)
        if gap:
            violation = Violation(self.name, gap.message, "", gap.field)
            return Finding(
                Outcome(self.name, self.mode, "errored", (violation,), "", gap.kind, gap.message),
                gap.status,
                gap,
            )
        # The engine's words differ between engines and releases, so the verdict leaves them out.
        violation = Violation(
            self.name,
            f"The rule {self.name} could not be evaluated for this request.",
            "Check that the values it reads are there and have the right form, or ask an operator.",
        )
        outcome = Outcome(self.name, self.mode, "errored", (violation,), error=str(error)[:200])
        return Finding(outcome, self.status)

    def _items(
        self, code: Code, facts: Facts, now: datetime
    ) -> Iterator[Mapping[str, Json] | None]:
        if self._over is None or isinstance(code, int):
            yield None
            return
        for item, result in zip(self._over(facts, now), code, strict=True):
            if result == FAILED:
                yield {self._item: item}

    def _violation(
        self,
        facts: Facts,
        now: datetime,
        item: Mapping[str, Json] | None,
        errors: list[EvaluationError],
    ) -> Violation:
        texts = []
        for parts in self._texts:
            try:
                texts.append(render(parts, facts, now, item))
            except EvaluationError as error:
                errors.append(error)
                texts.append("")
        if not (texts[0] or self._schema):
            texts[0] = f"The request breaks the rule {self.name}."
        return Violation(self.name, *texts)

    def _schema_violations(self, body: Json, own: Violation) -> Iterator[Violation]:
        assert self._schema is not None
        for problem in self._schema.problems_in_body(body):
            texts = (
                f"{own.message} {problem.message}.".lstrip(),
                f"{problem.hint} {own.hint}".strip(),
                path_text(problem.path) or own.field,
            )
            yield Violation(self.name, *(printable(cut(t, MAX_MESSAGE_CHARS)) for t in texts))


def code_of(over: Node | None, when: Node, require: Node | None, item: str) -> Node:
    """The whole rule as one expression, which gives a code such as PASSED, or a list of codes."""
    if require is None:
        return choose(when, constant(ASK_SCHEMA), constant(SKIPPED))
    code = choose(require, constant(PASSED), constant(FAILED))
    if over is None:
        return choose(when, code, constant(SKIPPED))
    # Test the terms of `when` that do not read the item first, so a skipped rule needs no list.
    terms = list(terms_of(when))
    on_item = [term for term in terms if term.free_locals()]
    code = choose(all_of(on_item), code, constant(SKIPPED))
    code = Node("macro", "map", (over, code), item)
    if over.kind == "value" and over.value == []:
        code = constant(SKIPPED)
    return choose(all_of([term for term in terms if term not in on_item]), code, constant(SKIPPED))
