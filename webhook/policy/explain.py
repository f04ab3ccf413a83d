"""Why each rule did what it did."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from webhook.cel import EvaluationError, Node
from webhook.cel.lowering import in_order
from webhook.model import READ, Facts, Json, Outcome, Request, Violation
from webhook.model.text import cut, printable
from webhook.model.variables import overlaps
from webhook.policy import laws
from webhook.policy.choices import depends_on_choices
from webhook.policy.compiled_expression import CompiledExpression, gap_among
from webhook.policy.decide import decide
from webhook.policy.policy_set import PolicySet
from webhook.policy.rules import Rule
from webhook.policy.scope import Expression, Target, variable_uses
from webhook.policy.templates import shown


class Explanation(NamedTuple):
    rule: str
    mode: str
    result: str
    why: str
    # The values that the rule read, keyed by their text in it. Under `each`, one for each item.
    values: dict[str, Json]
    violations: tuple[Violation, ...] = ()

    def to_json(self) -> dict[str, Json]:
        return {**self._asdict(), "violations": [v._asdict() for v in self.violations]}


def explain(
    policies: PolicySet, request: Request, facts: Facts, now: datetime
) -> list[Explanation]:
    """One explanation for each rule of the set. The results are those of `decide` itself."""
    verdict = decide(policies, request, facts, now)
    outcomes = {outcome.rule: outcome for outcome in verdict.outcomes}
    target = Target(request.service, request.operation)
    return [
        explain_outcome(policies, outcomes[rule.name], target, request.body, facts, now)
        if rule.name in outcomes
        else Explanation(rule.name, rule.mode, "skipped", _why_not_asked(rule, target), {})
        for rule in policies.rules
    ]


def explain_outcome(
    policies: PolicySet, outcome: Outcome, target: Target, body: Json, facts: Facts, now: datetime
) -> Explanation:
    """Explain one outcome of a verdict that was reached on this body and these facts."""
    rule = policies.rule(outcome.rule)
    if (exceptions := policies.plans[target].exemptions.get(rule.name)) is not None:
        if rule.resource and not rule.steps[target].subjects_in(facts):
            why = f"the call makes no {rule.resource}, and changes nothing that it reads of one"
            return Explanation(rule.name, rule.mode, outcome.result, why, {})
        # Use the facts of the case that gave the rule its outcome, such as one server of a boot.
        facts = laws.finding(rule.steps[target], exceptions, None, body, facts, now).facts or facts
    return _explain(rule, outcome, target, facts, now)


def render_explanations(explanations: Sequence[Explanation]) -> str:
    """Text for a terminal. Failed and errored rules come last, nearest to the prompt."""
    lines = []
    order = ("skipped", "passed", "failed", "errored")
    for item in sorted(explanations, key=lambda e: order.index(e.result)):
        mode = "" if item.mode in ("deny", "off") else f" ({item.mode})"
        lines.append(f"{item.result:<7}  {item.rule}{mode}: {item.why}")
        lines += [
            f"           {text} = {cut(json.dumps(value, ensure_ascii=False), 200)}"
            for text, value in item.values.items()
        ]
    return "\n".join(map(printable, lines))


def _why_not_asked(rule: Rule, target: Target) -> str:
    if target.operation == READ:
        return "reads are not judged"
    if rule.mode == "off":
        return "its mode is off"
    if target.service not in rule.services:
        return f"it is for {', '.join(rule.services)}, not {target.service}"
    if rule.resource and target not in rule.targets:
        return f"{target.operation} changes nothing that it reads of a {rule.resource}"
    if target not in rule.targets:
        return f"it is for {', '.join(rule.operations)}, not {target.operation}"
    return "the call could not be judged"


def _explain(
    rule: Rule, outcome: Outcome, target: Target, facts: Facts, now: datetime
) -> Explanation:
    clauses = rule.clauses
    asked = ["when", "require"]
    if outcome.unchanged:
        why = f"the {rule.resource} broke it already, and the call makes that no worse"
    elif facts.is_on_no_host and depends_on_choices(facts, rule.steps[target].code.needs):
        why, asked = "it reads the server's host or zone, and the server is on no host", []
    elif outcome.result == "skipped":
        asked = ["when"]
        why = f"when is false: {_text(clauses.when)}" if clauses.when else "each has no items"
    elif outcome.result == "errored":
        why = outcome.error
    elif clauses.require is None:
        why = f"the body {'fits' if outcome.result == 'passed' else 'does not fit'} the schema"
    else:
        why = f"require is {str(outcome.result == 'passed').lower()}: {_text(clauses.require)}"
    if outcome.result == "failed" and outcome.error:
        why += f"; an error {outcome.error}"
    if outcome.exception:
        why += f"; lifted by the exception {outcome.exception}"
    values = {
        text: _value(compiled, facts, now)
        for clause in asked
        for text, compiled in _compiled_reads(rule, clause, target).items()
    }
    return Explanation(rule.name, rule.mode, outcome.result, why, values, outcome.violations)


def _text(expression: Expression) -> str:
    return " ".join(expression.text[expression.node.start : expression.node.end].split())


def _reads(rule: Rule, expression: Expression, item: str) -> Iterator[Expression]:
    """Each whole reference in an expression, such as `a.b.c`, then those in its variables."""
    stack = [expression.node]
    while stack:
        node = stack.pop()
        if _is_reference(node, item):
            yield expression._replace(node=node)
        else:
            stack.extend(reversed(node.args))
    own = (use for use in variable_uses(expression.node) if use.args[0].name == "variables")
    for name in dict.fromkeys(use.name for use in own):
        yield from _reads(rule, rule.scope.variables[name], "")


def _is_reference(node: Node, item: str) -> bool:
    is_index = node.kind == "operator" and node.name in ("[]", "[?]")
    if node.kind in ("select", "optional_select", "has") or is_index:
        keys_known = all(key.kind == "value" or _is_reference(key, item) for key in node.args[1:])
        return keys_known and _is_reference(node.args[0], item)
    return node.kind == "name" or (node.kind, node.name) == ("local", item)


@lru_cache(maxsize=256)  # a report explains the same few rules for each of its rows
def _compiled_reads(rule: Rule, clause: str, target: Target) -> dict[str, CompiledExpression]:
    """The references in `when` or `require` that the compiled rule reads, by their text."""
    expression, gathered = getattr(rule.clauses, clause), rule.steps[target].reads
    found = {}
    for read in _reads(rule, expression, rule.clauses.item) if expression else ():
        node = rule.scope.lower(read, target)
        if node.free_locals() and rule.clauses.over:
            over = in_order(rule.scope.lower(rule.clauses.over, target))
            node = Node("macro", "map", (over, node), rule.clauses.item)
        compiled = CompiledExpression(node, rule.scope.engine)
        if all(any(overlaps(path, other) for other in gathered) for path in compiled.needs):
            found[_text(read)] = compiled
    return found


def _value(compiled: CompiledExpression, facts: Facts, now: datetime) -> Json:
    try:
        return _as_json(compiled(facts, now))
    except EvaluationError as error:
        gap = gap_among(compiled.needs, facts)
        return f"(no value: {gap.message if gap else error})"


def _as_json(value: Any) -> Json:
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, dict):
        return {shown(key): _as_json(value[key]) for key in sorted(value, key=shown)}
    return value if value is None or isinstance(value, str | int | float) else shown(value)
