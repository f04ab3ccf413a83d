"""Judge the texts that are on the page."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from webhook import documents
from webhook.calls import EVERYTHING, gather, read
from webhook.calls.envelope import NotJsonError, ServerRequiredError, from_payload
from webhook.facts.inventory import Inventory
from webhook.judge import Judge
from webhook.model import Call, Caller, Diagnostic, Json, LoadError, UserError
from webhook.policy import PolicySet, explain, load_texts
from webhook.tools.request_text import read_call, within_limit
from webhook.tools.test import as_test

MAX_PROBLEMS = 100  # in one pane; text that is no policy at all can have thousands

_ENVELOPE_KEYS = (b"service", b"method", b"path", b"headers", b"body")
_FIRST_KEY = re.compile(rb'\s*\{\s*"([\w-]+)"')


class Trials:
    """Holds the last set that it compiled, since most edits to a request leave that as it is."""

    def __init__(self, inventory: Inventory, engine: str | None) -> None:
        self._inventory, self._engine = inventory, engine
        self._last: tuple[Mapping[str, str], PolicySet | None, list[Diagnostic]] | None = None

    def answer(
        self, files: Mapping[str, str], request: str, facts: str, caller: Caller, server: str = ""
    ) -> Json:
        """The problems in each pane, and the decision if none of them is an error."""
        now = datetime.now(UTC).replace(microsecond=0)
        policies, in_policy = self._policies(files)
        call, in_request = _call(request, server.strip())
        if call and not (call.caller or call.token):  # an envelope's own caller or token wins
            call = call._replace(caller=caller)
        inventory, in_facts = self._facts(facts)
        problems = [
            *_problems("policy", policies.warnings(now) if policies else in_policy),
            *_problems("request", in_request),
            *_problems("facts", in_facts),
        ]
        if call is None or in_facts:
            return {"problems": problems}
        if policies is None:  # still show the input, which helps to fix a misspelt field
            return {"problems": problems, "normal_form": _normal_form(call, inventory)}
        decision = Judge(policies, gather_all=True).judge(call, inventory, now)
        explanations = explain(policies, decision.request, decision.facts, now)
        operation = decision.request.operation
        return {
            "problems": problems,
            "verdict": decision.verdict.to_json(decision.id),
            "explanation": [explanation.to_json() for explanation in explanations],
            "places": {r.name: {"file": r.file, "line": r.line} for r in policies.rules},
            "normal_form": _normal_form(call, inventory),
            "test": as_test(
                f"{operation} is {'allowed' if decision.verdict.allowed else 'denied'}", decision
            ),
        }

    def _policies(self, files: Mapping[str, str]) -> tuple[PolicySet | None, list[Diagnostic]]:
        if self._last is None or self._last[0] != files:
            # The page cannot remove a file, so emptying one does.
            written = {name: text for name, text in files.items() if text.strip()}
            try:
                self._last = files, load_texts(written or files, self._engine), []
            except LoadError as error:
                self._last = files, None, list(error.diagnostics)
        return self._last[1:]

    def _facts(self, text: str) -> tuple[Inventory, list[Diagnostic]]:
        inventory = self._inventory
        found, faults = documents.parse(text, "facts")
        for document in found:
            try:
                inventory = inventory.extended(document.data)
            except UserError as error:
                faults.append(document.diagnostic("", (), str(error)))
        return inventory, faults


def _call(text: str, server: str) -> tuple[Call | None, list[Diagnostic]]:
    raw = text.encode(errors="surrogatepass")
    try:
        return read_call(raw, "request", server), []
    except LoadError as error:
        return None, list(error.diagnostics)
    except NotJsonError as error:
        return _as_sent(raw, server), [Diagnostic("request", *error.place, str(error))]
    except ServerRequiredError as error:
        return None, [Diagnostic("request", 1, 1, str(error), "Fill in Server, above the request.")]
    except UserError as error:
        hint = "Write one payload or envelope, or pick an example."
        return None, [Diagnostic("request", 1, 1, str(error), hint)]


def _as_sent(raw: bytes, server: str) -> Call | None:
    """Broken JSON as the body of the call that its first key suggests, to get a verdict."""
    if (key := _FIRST_KEY.match(raw)) and key[1] not in _ENVELOPE_KEYS:
        with suppress(UserError):
            call = from_payload({key[1].decode(): {}}, server=server)
            return within_limit(call._replace(body=raw), raw)
    return None


def _problems(pane: str, diagnostics: Iterable[Diagnostic]) -> list[Json]:
    return [{"pane": pane, **each._asdict()} for each in sorted(diagnostics)[:MAX_PROBLEMS]]


def _normal_form(call: Call, inventory: Inventory) -> str:
    """As text, because JavaScript would round large integers."""
    request = read(call)
    facts = gather(request, call.caller or inventory.identify(call.token), EVERYTHING, inventory)
    values = dict(facts.values)
    values.pop("standard_resource_classes", None)  # long, and the same for every call
    values["request"] = values.pop("request")  # last, as it repeats the body
    gaps = [f"# {path} has no value: {gap.message}" for path, gap in facts.gaps.items()]
    return "\n".join([*gaps, json.dumps(values, indent=2, ensure_ascii=False)])
