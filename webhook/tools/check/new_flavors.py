"""Rules that ask a new flavor for an extra spec, which Nova cannot give it until a later call."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Literal, TypeAlias

from webhook.cel import Engine, EvaluationError, Node
from webhook.cel.printer import local_name
from webhook.cel.syntax import operator
from webhook.model import Facts, Json
from webhook.model.variables import overlaps
from webhook.policy import Rule
from webhook.policy.compiled_expression import CompiledExpression
from webhook.policy.scope import Target
from webhook.resources.flavor import sized_flavor, with_extra_specs
from webhook.services.nova.service import SERVICE as NOVA
from webhook.tools.check.finding import LintFinding

# What a check does on a new flavor: it fails for lack of specs, always passes, or depends on more.
_OnNewFlavor: TypeAlias = Literal["lacks specs", "passes", "depends"]

_CREATE = Target(NOVA.name, "flavor-create")
_SIZES = ((1, 512, 0), (4, 8192, 40), (4096, 2**24, 2**16))  # vCPUs, memory and disk
_PROJECT = {
    "id": "p",
    "name": "p",
    "domain_id": "default",
    "tags": [],
    "properties": {},
    "ancestors": [],
}


def findings(rule: Rule, now: datetime) -> Iterator[LintFinding]:
    if _CREATE not in rule.steps:
        return
    over, when, require = rule.clauses.lowered(rule.scope, _CREATE)
    if require is None:
        return
    whole = operator("||", operator("!", when), require)
    if over:
        whole = Node("macro", "all", (over, whole), rule.clauses.item)
    if _NewFlavors(rule.scope.engine, now).outcome(whole, True, {}) != "lacks specs":
        return
    key = "resource" if rule.resource else "operations"
    message = (
        f"{rule.name} refuses a new flavor for lack of an extra spec, "
        "but Nova creates every flavor without any"
    )
    hint = (
        f"Write `operations: [boot, resize]` in place of this `{key}`. "
        "The flavor can then be created, but no server gets it until it has the spec."
    )
    yield LintFinding(
        "needs-extra-spec", rule.scope.spec.document, (*rule.path, key), message, hint
    )


class _NewFlavors:
    """Takes a rule apart into its checks, and tries those that read specs on some new flavors."""

    def __init__(self, engine: Engine, now: datetime) -> None:
        self._engine, self._now = engine, now
        sized = ({"name": "new", "vcpus": v, "ram": ram, "disk": disk} for v, ram, disk in _SIZES)
        flavors = [with_extra_specs(sized_flavor(s, ""), {}) for s in sized]
        self._sized_classes = {name for flavor in flavors for name in flavor["resources"]}
        self._samples = [
            Facts(None, {"flavor": {**each, "in_use": False}, "project": _PROJECT}, {}, {})
            for each in flavors
        ]

    def outcome(self, node: Node, wanted: bool, local: Mapping[str, Json]) -> _OnNewFlavor:
        """`wanted` is the value of the node that makes the rule pass."""
        match node.kind, node.name:
            case "value", _:
                return "passes" if node.value is wanted else "depends"
            case "operator", "!":
                return self.outcome(node.args[0], not wanted, local)
            case "operator", "&&" | "||":
                terms = {self.outcome(term, wanted, local) for term in node.args}
                return _joined(terms, needs_all=(node.name == "&&") is wanted)
            case "operator", "?:":
                test, yes, no = node.args
                sides = {
                    _joined(
                        {self.outcome(test, not taken, local), self.outcome(branch, wanted, local)},
                        needs_all=False,
                    )
                    for taken, branch in ((True, yes), (False, no))
                }
                return _joined(sides, needs_all=True)
            case "macro", "all" | "exists" if node.args[0].kind == "value":
                name, (over, body) = local_name(node.value), node.args
                items = {self.outcome(body, wanted, {**local, name: each}) for each in over.value}
                return _joined(items, needs_all=(node.name == "all") is wanted)
        return self._tried(node, wanted, local)

    def _tried(self, node: Node, wanted: bool, local: Mapping[str, Json]) -> _OnNewFlavor:
        check = CompiledExpression(node, self._engine)
        is_of_thing = all(path.startswith(("flavor", "project")) for path in check.needs)
        if not (is_of_thing and self._reads_specs(check, local)):
            return "depends"
        passes = {self._value(check, facts, local) is wanted for facts in self._samples}
        return "depends" if len(passes) > 1 else "passes" if True in passes else "lacks specs"

    def _reads_specs(self, check: CompiledExpression, local: Mapping[str, Json]) -> bool:
        """Of `flavor.resources`, each class but those of the flavor's sizes comes from a spec."""
        if any(overlaps(path, "flavor.extra_specs") for path in check.needs):
            return True
        words = [word for part in check.node.walk() for word in (part.name, part.value)]
        words += [local[local_name(name)] for name in check.node.free_locals()]
        names_a_size = any(name in words for name in self._sized_classes)
        return "flavor.resources" in check.needs and not names_a_size

    def _value(self, check: CompiledExpression, facts: Facts, local: Mapping[str, Json]) -> object:
        try:
            return check(facts, self._now, local)
        except EvaluationError:
            return None


def _joined(parts: set[_OnNewFlavor], *, needs_all: bool) -> _OnNewFlavor:
    if "passes" in parts and not needs_all:
        return "passes"
    if "lacks specs" in parts:
        return "lacks specs"
    return "passes" if needs_all and "depends" not in parts else "depends"
