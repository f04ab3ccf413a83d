"""What `check` finds in a set that loads: rules that cannot work, and advice."""

from collections.abc import Iterator
from datetime import datetime

from webhook.compute import Redaction
from webhook.documents import Document
from webhook.facts.inventory import Inventory
from webhook.lint import advice, exceptions, expressions, schemas
from webhook.lint.finding import CODES, Finding
from webhook.model import Diagnostic, did_you_mean
from webhook.policy import PolicySet, Rule
from webhook.policy.files import in_pack
from webhook.prove import has_solver


def lint(
    policies: PolicySet,
    inventory: Inventory,
    redaction: Redaction,
    now: datetime,
) -> Iterator[Diagnostic]:
    yield from policies.warnings(now)
    for policy in policies.policies:
        document = policy.document
        # The pack's own tests make each of its rules pass and fail, with its own params.
        is_tuned = bool(policy.config["params"]) or not in_pack(document.file)
        yield from _unknown_codes(document)
        for rule in policy.rules:
            if rule.mode == "off":
                continue
            written = document.data["rules"][rule.index]
            silenced = {*document.data.get("silence", ()), *written.get("silence", ())}
            findings = (
                *expressions.findings(rule, redaction),
                *schemas.findings(rule),
                *advice.findings(rule, policy.rules),
                *(_if_dead(rule, now) if is_tuned and has_solver() else ()),
            )
            yield from (each.diagnostic() for each in findings if each.code not in silenced)
    for exception in policies.exceptions:
        yield from _unknown_codes(exception.document)
        silenced = set(exception.document.data.get("silence", ()))
        findings = tuple(exceptions.findings(exception, inventory, redaction))
        yield from (each.diagnostic() for each in findings if each.code not in silenced)


def _if_dead(rule: Rule, now: datetime) -> Iterator[Finding]:
    from webhook.prove.dead_rules import deadness  # the solver is optional

    code, document, where = deadness(rule, now), rule.scope.spec.document, (*rule.path, "id")
    if code == "never-passes":
        hint = "It denies every call that it judges. If that is meant, write `require: false`."
        yield Finding(code, document, where, f"no request can pass {rule.name}", hint)
    elif code and not in_pack(document.file):  # a Config may well leave a shipped rule idle
        hint = "Either `when` is never true, or `require` then always is."
        yield Finding(code, document, where, f"no request can fail {rule.name}", hint)


def _unknown_codes(document: Document) -> Iterator[Diagnostic]:
    rules = document.data["rules"] if document.data["kind"] == "Policy" else ()
    parts = [((), document.data), *((("rules", index), rule) for index, rule in enumerate(rules))]
    for path, part in parts:
        for code in part.get("silence", {}).keys() - CODES.keys():
            message = f"there is no finding {code} to silence"
            where = (*path, "silence", code)
            yield Finding(
                "unknown-code", document, where, message, did_you_mean(code, CODES)
            ).diagnostic()
