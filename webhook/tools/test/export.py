"""Writes a decision as a Test that needs no inventory."""

import io
import json

from ruamel.yaml import YAML
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import SafeRepresenter

from webhook import documents
from webhook.calls.envelope import to_envelope
from webhook.model import Caller, Decision, Gap, Json
from webhook.model.text import printable
from webhook.tools.test.expect import observed


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> ScalarNode:
        # Only double quotes keep every character, and keep "no" or "1e3" a string for any reader.
        plain = text.isascii() and text.replace("-", "_").isidentifier()
        quote = not plain or text.lower() in ("y", "n", "yes", "no", "on", "off")
        return self.represent_scalar("tag:yaml.org,2002:str", text, style='"' if quote else None)


_Representer.add_representer(str, _Representer.represent_text)


def as_test(name: str, decision: Decision) -> str:
    """A `kind: Test` document that gets the same verdict from the same policies."""
    call, facts = decision.request.call, decision.facts
    test: dict[str, Json] = {
        "apiVersion": "nova-admission/v2",
        "kind": "Test",
        "name": printable(name) or decision.id,
        "time": decision.time.isoformat(),
    }
    if isinstance(facts.caller, Caller):
        test["caller"] = _stated(facts.caller._asdict() | {"roles": list(facts.caller.roles)})
    test["request"] = to_envelope(call._replace(caller=None))

    answers = {**facts.answers, "caller": facts.caller}
    test["recorded"] = _stated(
        {
            "lookups": {key: a for key, a in facts.answers.items() if not isinstance(a, Gap)},
            "gaps": {key: _stated(a._asdict()) for key, a in answers.items() if isinstance(a, Gap)},
        }
    )
    seen = observed(decision.verdict)
    test["expect"] = {key: seen[key] for key in ("allowed", "status", "rules", "warnings")}
    test["expect"] |= _stated(
        {key: seen[key] for key in ("audited", "exceptions", "defaults", "patch")}
    )
    reasons = decision.verdict.violations + decision.verdict.warnings
    test["expect"] |= _stated({"message": [r.message for r in reasons if r.message.strip()]})

    text = _dump(test)
    if [document.data for document in documents.parse(text, "")[0]] != [test]:
        # The YAML loader refuses some JSON values, so such a body is written as a JSON string.
        test["request"]["body"] = json.dumps(call.body)
        text = _dump(test)
    return text


def _dump(test: Json) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.default_flow_style = False
    yaml.width = 1 << 30  # never fold a string
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = io.StringIO()
    yaml.dump(test, text)
    return text.getvalue()


def _stated(values: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in values.items() if value}
