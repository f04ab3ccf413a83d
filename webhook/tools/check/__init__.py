"""What `check` finds in a set that loads: rules that cannot work, and advice."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime

from webhook.calls import Redaction
from webhook.documents import Document
from webhook.facts.inventory import Inventory
from webhook.model import Diagnostic, did_you_mean
from webhook.policy import PolicySet, Rule
from webhook.policy.files import in_pack
from webhook.tools.check import advice, defaults, exceptions, expressions, new_flavors, schemas
from webhook.tools.check.finding import CODES, LintFinding
from webhook.tools.diff import has_solver


def lint(
    policies: PolicySet,
    inventory: Inventory,
    redaction: Redaction,
    now: datetime,
    dead: Mapping[str, str] | None = None,
) -> Iterator[Diagnostic]:
    """`dead` stands in for the answer of `find_dead_rules`, which is the slow part."""
    yield from policies.warnings(now)
    dead = find_dead_rules(policies, now) if dead is None else dead
    for policy in policies.policies:
        document = policy.document
        yield from _unknown_codes(document)
        rules = [policies.rule(each.name) for each in policy.rules]
        for rule in rules:
            if rule.mode == "off":
                continue
            written = document.data["rules"][rule.index]
            silenced = {*document.data.get("silence", ()), *written.get("silence", ())}
            findings = (
                *expressions.findings(rule, redaction),
                *schemas.findings(rule),
                *new_flavors.findings(rule, now),
                *advice.findings(rule, rules),
            )
            # The solver leaves masks out, and a rule that needs a spec already has its reason.
            if {"masked-value", "needs-extra-spec"}.isdisjoint(each.code for each in findings):
                findings += tuple(_if_dead(rule, dead.get(rule.name, "")))
            yield from (each.diagnostic() for each in findings if each.code not in silenced)
        for default in (each for each in policy.defaults if each.is_live):
            written = document.data["defaults"][default.index]
            silenced = {*document.data.get("silence", ()), *written.get("silence", ())}
            findings = tuple(defaults.findings(default, policies, redaction))
            yield from (each.diagnostic() for each in findings if each.code not in silenced)
    for exception in policies.exceptions:
        yield from _unknown_codes(exception.document)
        silenced = set(exception.document.data.get("silence", ()))
        findings = tuple(exceptions.findings(exception, inventory, redaction))
        yield from (each.diagnostic() for each in findings if each.code not in silenced)


def find_dead_rules(
    policies: PolicySet, now: datetime, is_shipped: Callable[[str], bool] = in_pack
) -> Mapping[str, str]:
    """By a rule's name, "never-fails", "never-passes" or "". `is_shipped` is asked of files."""
    # The pack's own tests make each of its rules pass and fail, with its own params.
    tuned = (p for p in policies.policies if p.config["params"] or not is_shipped(p.document.file))
    # The set's own copy of a rule also guards the calls that can end an Exception to it.
    rules = [policies.rule(r.name) for policy in tuned for r in policy.rules if r.mode != "off"]
    if not (rules and has_solver()):
        return {}
    from webhook.tools.diff.dead_rules import dead_rules  # the solver is optional

    return dead_rules(rules, now)


def _if_dead(rule: Rule, code: str) -> Iterator[LintFinding]:
    document, where = rule.scope.spec.document, (*rule.path, "id")
    if code == "never-passes":
        hint = "It denies every call that it judges. If that is meant, write `require: false`."
        yield LintFinding(code, document, where, f"no request can pass {rule.name}", hint)
    elif code and not in_pack(document.file):  # a Config may well leave a shipped rule idle
        hint = "Either `when` is never true, or `require` then always is."
        yield LintFinding(code, document, where, f"no request can fail {rule.name}", hint)


def _unknown_codes(document: Document) -> Iterator[Diagnostic]:
    keys = ("rules", "defaults") if document.data["kind"] == "Policy" else ()
    inner = (
        ((key, at), each) for key in keys for at, each in enumerate(document.data.get(key, ()))
    )
    parts = [((), document.data), *inner]
    for path, part in parts:
        for code in part.get("silence", {}).keys() - CODES.keys():
            message = f"there is no finding {code} to silence"
            where = (*path, "silence", code)
            yield LintFinding(
                "unknown-code", document, where, message, did_you_mean(code, CODES)
            ).diagnostic()
