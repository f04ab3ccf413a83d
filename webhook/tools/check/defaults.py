"""Defaults that load, and still cannot do what they say."""

from collections.abc import Iterator

from webhook.calls import Redaction
from webhook.model import Json
from webhook.policy import PolicySet
from webhook.policy.defaults.default import Default
from webhook.tools.check import expressions
from webhook.tools.check.finding import LintFinding
from webhook.tools.check.references import parts_of


def findings(default: Default, policies: PolicySet, redaction: Redaction) -> Iterator[LintFinding]:
    written = [default.when, *(e for setting in default.settings for e in setting.expressions)]
    parts = (part for each in written if each for part in parts_of(default.scope, each, {}))
    yield from expressions.of_parts(parts, redaction, is_nova=True)
    own, live = _certain(default, policies), policies.filling.live
    for other in live[: live.index(default)]:
        theirs = _certain(other, policies)
        for field, path, _ in default.settings:
            if own.get(field) and theirs.get(field) and own[field] != theirs[field]:
                message = f"{other.name} gives {field} another value, so such a boot is refused"
                hint = "Remove one, or give each a `when` that excludes the other."
                document = default.scope.spec.document
                yield LintFinding("conflicting-defaults", document, path, message, hint)


def _certain(default: Default, policies: PolicySet) -> dict[str, Json]:
    """The values that it gives every boot that leaves their fields out."""
    nodes = {expression: compiled.node for expression, compiled in default.compiled.items()}
    is_conditional = default.when and not nodes[default.when].is_value(True)
    if default.mode != "deny" or is_conditional or policies.filling.exceptions[default.name]:
        return {}
    return {
        setting.field: setting.value(lambda each: nodes[each].value)
        for setting in default.settings
        if all(nodes[each].kind == "value" for each in setting.expressions)
    }
