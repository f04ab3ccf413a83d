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
from webhook.model import Call, Caller, Diagnostic, Gap, Json, LoadError, UserError
from webhook.policy import explain
from webhook.policy.exemptions import Liftable
from webhook.resources.server import SERVER
from webhook.tools.playground.page_set import PageSet
from webhook.tools.request_text import read_call, within_limit
from webhook.tools.test import as_test

MAX_PROBLEMS = 100  # in one pane; text that is no policy at all can have thousands

_MAX_NAMED_IDS = 5
_SEES_ALL = Caller(roles=("admin",))
_SEVERITIES = ("error", "warning", "note")
_ENVELOPE_KEYS = (b"service", b"method", b"path", b"headers", b"body")
_FIRST_KEY = re.compile(rb'\s*\{\s*"([\w-]+)"')


class Trials:
    """Holds the last set that it compiled, since most edits to a request leave that as it is."""

    def __init__(self, inventory: Inventory, engine: str | None) -> None:
        self._inventory, self._engine = inventory, engine
        self._last: PageSet | None = None

    def answer(
        self, files: Mapping[str, str], request: str, facts: str, caller: Caller, server: str = ""
    ) -> Json:
        """The problems in each pane, and the decision if none of them is an error."""
        now = datetime.now(UTC).replace(microsecond=0)
        if self._last is None or self._last.files != files:
            self._last = PageSet(files, self._inventory, self._engine)
        policies, is_unsolved = self._last.policies, self._last.is_unsolved
        inventory, in_facts = self._facts(facts)
        call, in_request = _call_on(request, server.strip(), caller, inventory)
        problems = [
            *_problems("policy", self._last.diagnostics(now)),
            *_problems("request", in_request),
            *_problems("facts", in_facts),
        ]
        answer = {"problems": problems, "is_unsolved": is_unsolved}
        if call is None or any(each.severity == "error" for each in in_facts):
            return answer
        if policies is None:  # still show the input, which helps to fix a misspelt field
            return answer | {"normal_form": _normal_form(call, inventory)}
        decision = Judge(policies, gather_all=True).judge(call, inventory, now)
        explanations = explain(policies, decision.request, decision.facts, now)
        operation = decision.request.operation
        named: list[Liftable] = [*policies.rules, *policies.defaults]
        return answer | {
            "verdict": decision.verdict.to_json(decision.id),
            "explanation": [explanation.to_json() for explanation in explanations],
            "places": {each.name: {"file": each.file, "line": each.line} for each in named},
            "normal_form": _normal_form(call, inventory),
            "test": as_test(
                f"{operation} is {'allowed' if decision.verdict.allowed else 'denied'}", decision
            ),
        }

    def solve(self) -> bool:
        """Look for dead rules in the last set. If there are any, later answers list them."""
        return self._last is not None and self._last.solve(datetime.now(UTC))

    def _facts(self, text: str) -> tuple[Inventory, list[Diagnostic]]:
        inventory = self._inventory
        found, diagnostics = documents.parse(text, "facts")
        for document in found:
            inventory, errors, warnings = inventory.overlaid(document.data)
            diagnostics += [document.diagnostic("", *each, key=True) for each in errors]
            diagnostics += [
                document.diagnostic("", *each, key=True, severity="warning") for each in warnings
            ]
        return inventory, diagnostics


def _call_on(
    text: str, server: str, caller: Caller, inventory: Inventory
) -> tuple[Call | None, list[Diagnostic]]:
    """The call with its caller. `server` is an id, or a name that the inventory has."""
    call, problems = _call(text, server)
    if call is None:
        return None, problems
    if not (call.caller or call.token):  # an envelope's own caller or token wins
        call = call._replace(caller=caller)
    ids = _ids_named(server, call.caller or inventory.identify(call.token), inventory)
    named = _call(text, ids[0])[0] if ids else None
    if named is None or named.path == call.path:  # no such name, or the call is not on a server
        return call, problems
    if len(ids) > 1:
        hint = f"Put an id in Server, such as {' or '.join(ids[:_MAX_NAMED_IDS])}."
        return None, [Diagnostic("request", 1, 1, f"{len(ids)} servers are named {server}.", hint)]
    return call._replace(path=named.path), problems


def _ids_named(name: str, caller: Caller | Gap, inventory: Inventory) -> list[str]:
    """An id wins over a name, and a server of the caller's project over those of others."""
    if not name or inventory.look(SERVER, name, _SEES_ALL):
        return []
    servers = inventory.named(SERVER, name, _SEES_ALL)
    project = caller.project_id if isinstance(caller, Caller) else ""
    own = [each for each in servers if each.get("project_id") == project]
    return sorted(each["id"] for each in own or servers)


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
    ordered = sorted(diagnostics, key=lambda each: (_SEVERITIES.index(each.severity), each))
    return [{"pane": pane, **each._asdict()} for each in ordered[:MAX_PROBLEMS]]


def _normal_form(call: Call, inventory: Inventory) -> str:
    """As text, because JavaScript would round large integers."""
    request = read(call)
    facts = gather(request, call.caller or inventory.identify(call.token), EVERYTHING, inventory)
    values = dict(facts.values)
    values.pop("standard_resource_classes", None)  # long, and the same for every call
    values["request"] = values.pop("request")  # last, as it repeats the body
    gaps = [f"# {path} has no value: {gap.message}" for path, gap in facts.gaps.items()]
    return "\n".join([*gaps, json.dumps(values, indent=2, ensure_ascii=False)])
