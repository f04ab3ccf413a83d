"""Which rules and Exceptions differ between two policy sets."""

from collections.abc import Mapping

from webhook.calls.catalog import SERVICE_NAMES
from webhook.cel.syntax import fingerprint
from webhook.policy.exemptions import Exemption
from webhook.policy.policy_set import PolicySet
from webhook.policy.rules import Rule
from webhook.policy.scope import Expression, Target


def changes(old: PolicySet, new: PolicySet) -> dict[str, list[str]]:
    """The names of what differs, under keys such as `rules_added` and `exceptions_changed`."""
    rules = [{rule.name: _rule_meaning(rule) for rule in each.rules} for each in (old, new)]
    for meanings, each in zip(rules, (old, new), strict=True):
        meanings.update((default.name, default.meaning) for default in each.defaults)
    exceptions = [{e.name: _exception_meaning(e) for e in each.exceptions} for each in (old, new)]
    return _compare("rules", *rules) | _compare("exceptions", *exceptions)


def changed_defaults(old: PolicySet, new: PolicySet) -> list[str]:
    """The names of the enforced defaults that differ, in themselves or in their Exceptions."""
    meanings = [
        {
            d.name: (d.meaning, [(e.expires, fingerprint(c.node)) for e, c in exceptions[d.name]])
            for d in live
            if d.mode == "deny"
        }
        for live, exceptions in ((s.filling.live, s.filling.exceptions) for s in (old, new))
    ]
    return sorted(name for names in _compare("defaults", *meanings).values() for name in names)


def _compare(
    noun: str, old: Mapping[str, object], new: Mapping[str, object]
) -> dict[str, list[str]]:
    return {
        f"{noun}_added": sorted(new.keys() - old),
        f"{noun}_removed": sorted(old.keys() - new),
        f"{noun}_changed": sorted(name for name in old.keys() & new if old[name] != new[name]),
    }


def _rule_meaning(rule: Rule) -> object:
    """A value that is equal for two rules if they behave alike.

    Expressions are compared with their params filled in, so a new value for a param changes only
    the rules that read it.
    """
    clauses, target = rule.clauses, Target(rule.services[0], "")

    def lowered(part: str | Expression | None) -> str | None:
        return fingerprint(rule.scope.lower(part, target)) if isinstance(part, Expression) else part

    code = clauses.over, clauses.when, clauses.require
    texts = clauses.message, clauses.hint, clauses.field
    parts = [[lowered(part) for part in group] for group in (code, *texts)]
    return rule.mode, rule.resource, set(rule.targets), rule.schema, clauses.status, parts


def _exception_meaning(exception: Exemption) -> object:
    conditions = [fingerprint(exception.condition(Target(s, ""), None).node) for s in SERVICE_NAMES]
    return exception.rules, exception.expires, exception.reason, conditions
