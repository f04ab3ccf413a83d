"""What the rules ask of a cloud, which follows from the lookups that their variables declare."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from webhook.calls.catalog import VARIABLES
from webhook.doctor.finding import Level
from webhook.model.facts import OF_SUBJECT
from webhook.model.resources import Kind
from webhook.model.variables import Field, overlaps
from webhook.policy import PolicySet, Rule
from webhook.policy.defaults.default import BOOT
from webhook.reservations.needs import with_companions
from webhook.resources.resize_origin import RESIZE_ORIGIN
from webhook.services.registry import SERVICES

_NAMED_RULES = 3  # in one message


class Read(NamedTuple):
    """A variable, and the lookups that it or the objects around it declare."""

    path: str
    lookups: frozenset[Kind]


class RuleNeeds(NamedTuple):
    name: str
    is_enforced: bool
    services: tuple[str, ...]  # whose calls it judges
    reads: frozenset[Read]


class Needers(NamedTuple):
    """The rules that need one thing. It is false if there are none."""

    rules: tuple[RuleNeeds, ...]

    def __bool__(self) -> bool:
        return bool(self.rules)

    def level(self, worst: Level = "error") -> Level:
        """A rule that is not enforced never changes an answer, so its lack is only a warning."""
        is_enforced = any(rule.is_enforced for rule in self.rules)
        return "warning" if worst == "error" and not is_enforced else worst

    def where(self, wanted: Callable[[RuleNeeds], bool]) -> "Needers":
        return Needers(tuple(filter(wanted, self.rules)))

    def judging(self, service: str) -> "Needers":
        return self.where(lambda rule: service in rule.services)

    def reading(self, wanted: Callable[[Read], bool]) -> "Needers":
        return self.where(lambda rule: any(map(wanted, rule.reads)))

    def looking_up(self, kinds: Collection[Kind], fields: Collection[str] = ()) -> "Needers":
        """With `fields`, only a read of a variable with one of those names counts."""
        return self.reading(
            lambda read: (
                not read.lookups.isdisjoint(kinds)
                and (not fields or any(name in fields for name in read.path.split(".")))
            )
        )

    def __str__(self) -> str:
        names = list(dict.fromkeys(rule.name for rule in self.rules))
        more = f" and {len(names) - _NAMED_RULES} more" if len(names) > _NAMED_RULES else ""
        return ", ".join(names[:_NAMED_RULES]) + more


def needs_of(policies: PolicySet, shadow: PolicySet | None = None) -> Needers:
    """Every rule and default that is on, with the enforced ones first."""
    rules = [*_rules(policies, is_live=True), *(_rules(shadow, is_live=False) if shadow else ())]
    return Needers(tuple(sorted(rules, key=lambda rule: not rule.is_enforced)))


def _rules(policies: PolicySet, *, is_live: bool) -> Iterator[RuleNeeds]:
    for rule in policies.rules:
        if not rule.steps:
            continue
        paths = {path for step in set(rule.steps.values()) for path in step.needs}
        plans = {policies.plans[target] for target in rule.steps if target in policies.plans}
        exemptions = (plan.exemptions.get(rule.name) for plan in plans)
        paths.update(path for each in exemptions if each for path in each.needs)
        is_enforced = is_live and rule.mode == "deny"
        needs = with_companions(frozenset(paths)) if is_enforced else paths
        reads = _as_made_by(rule, {read for path in needs for read in _reads_at(path)})
        yield RuleNeeds(rule.name, is_enforced, rule.judged_services, reads)
    for default in policies.filling.live:
        reads = frozenset(r for path in policies.filling.needs([default]) for r in _reads_at(path))
        yield RuleNeeds(default.name, is_live and default.mode == "deny", (BOOT.service,), reads)


def _as_made_by(rule: Rule, reads: Iterable[Read]) -> frozenset[Read]:
    """A service may have lookups of its own, and only a revert asks where a server came from."""
    own = [SERVICES[name].kinds for name in rule.judged_services]
    unused = () if "resize-revert" in rule.operations else (RESIZE_ORIGIN,)
    return frozenset(
        Read(path, frozenset(o.get(k, k) for o in own for k in lookups).difference(unused))
        for path, lookups in reads
    )


@cache
def _reads_at(need: str) -> list[Read]:
    path = need.removeprefix(OF_SUBJECT)
    if path.endswith(".[]"):  # a list's items, with none of their fields
        return [read for read in _ALL if read.path == path.removesuffix(".[]")]
    return [read for read in _ALL if overlaps(read.path, path)]


def _walk(fields: Mapping[str, Field], prefix: str, above: Iterable[Kind]) -> Iterator[Read]:
    for name, field in fields.items():
        read = Read(prefix + name, frozenset((*above, *field.lookups)))
        yield read
        yield from _walk(field.children, f"{read.path}.", read.lookups)


_ALL = list(_walk(VARIABLES, "", ()))
