"""Convert a Decision to a log record. decision.schema.json describes the fields."""

import json
import zlib
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

import orjson

from webhook import __version__
from webhook.audit.format import CALLER, DECISION, FORMAT
from webhook.model import (
    Caller,
    Decision,
    Gap,
    Json,
    Outcome,
    Verdict,
)
from webhook.model.comparison import compare
from webhook.model.pending import PENDING
from webhook.model.verdict import as_objects
from webhook.policy import PolicySet
from webhook.resources.server import SERVER

_MAX_RENDERED_OUTCOMES = 10_000  # a few for each rule, over many reloads


def dumps(value: Json, option: int = orjson.OPT_UTC_Z) -> bytes:
    try:
        return orjson.dumps(value, option=option)
    except TypeError:  # orjson refuses lone surrogates and huge integers; json takes them
        return json.dumps(value, separators=(",", ":"), default=_plain).encode()


def _plain(value: object) -> Json:
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return json.loads(orjson.dumps(value))


def to_record(
    decision: Decision, policies: PolicySet, host: str, *, dry_run: bool
) -> dict[str, Json]:
    """The inputs and the verdict of a decision. The caller adds the hash chain's fields."""
    request, facts, verdict = decision.request, decision.facts, decision.verdict
    call, caller = request.call, facts.caller
    found, gaps = {}, {}
    for lookup, answer in facts.answers.items():
        if isinstance(answer, Gap):
            gaps[lookup] = answer._asdict()
        else:
            found[lookup] = answer
    if isinstance(caller, Gap):
        gaps[CALLER] = caller._asdict()
    if isinstance(pending := facts.pending, Gap):
        gaps[PENDING], pending = pending._asdict(), ()
    return {
        "event": DECISION,
        "format": FORMAT,
        "id": decision.id,
        "time": decision.time,
        "service": request.service,
        "operation": verdict.operation,
        "project_id": project_of(decision),
        "allowed": verdict.allowed,
        "status": verdict.status,
        "violations": as_objects(verdict.violations),
        "warnings": as_objects(verdict.warnings),
        "exceptions": as_objects(verdict.exceptions),
        "caller": _rendered_caller(caller) if isinstance(caller, Caller) else None,
        "call": {
            "method": call.method,
            "path": call.path,
            "headers": call.headers,
            "body": call.body,
            "fault": call.fault and call.fault._asdict(),
            **({"service": call.service} if call.service else {}),
            **({"can_patch": True} if call.can_patch else {}),
        },
        **(_filled(verdict) if verdict.defaults else {}),
        "facts": found,
        "gaps": gaps,
        **({"pending": pending} if pending else {}),
        "reading": reading_of(decision),
        "outcomes": orjson.Fragment(render_outcomes(verdict.outcomes)),
        "shadow": decision.shadow and _shadow(verdict, decision.shadow),
        "dry_run": dry_run,
        "policy_set": verdict.policy_set,
        "revision": policies.revision,
        "host": host,
        "engine": policies.engine,
        "version": __version__,
    }


@lru_cache(maxsize=1024)
def _rendered_caller(caller: Caller) -> orjson.Fragment:
    return orjson.Fragment(dumps(caller._asdict()))


def project_of(decision: Decision) -> str:
    """Whose request it is: the server's project when that is known, else the caller's."""
    facts, target = decision.facts, decision.request.target
    server = facts.answers.get(f"{SERVER}/{target}") if target else None
    if isinstance(server, dict) and isinstance(project_id := server.get("project_id"), str):
        return project_id
    return facts.caller.project_id if isinstance(facts.caller, Caller) else ""


def reading_of(decision: Decision) -> str:
    """A checksum of the variables, by which replay tells an edited call from an edited verdict."""
    subjects = (subject.after.values for subject in decision.facts.subjects)
    form = decision.request.operation, decision.facts.values, *subjects
    checksum = 0
    try:
        # It is that of one JSON list. Each item is written by itself, since orjson keeps the GIL.
        for number, item in enumerate(form):
            checksum = zlib.crc32(b"," if number else b"[", checksum)
            checksum = zlib.crc32(orjson.dumps(item, option=orjson.OPT_SORT_KEYS), checksum)
    except TypeError:
        return f"{zlib.crc32(dumps(form, orjson.OPT_SORT_KEYS)):08x}"
    return f"{zlib.crc32(b']', checksum):08x}"


def _shadow(verdict: Verdict, shadow: Verdict) -> Json:
    return {
        "policy_set": shadow.policy_set,
        "differs": compare(verdict, shadow) is not None,
        "allowed": shadow.allowed,
        "status": shadow.status,
        "violations": as_objects(shadow.violations),
        "warnings": as_objects(shadow.warnings),
        **(_filled(shadow) if shadow.defaults else {}),
    }


def _filled(verdict: Verdict) -> dict[str, Json]:
    uses = ({k: v for k, v in use._asdict().items() if v} for use in verdict.defaults)
    return {"patch": verdict.patch, "defaults": list(uses)}


class _Rendered(dict[Outcome, bytes]):
    """A cache of outcomes as JSON. Those with no message are kept, since they repeat."""

    def __missing__(self, outcome: Outcome) -> bytes:
        fields = {name: value for name, value in outcome._asdict().items() if value}
        if outcome.violations:
            return dumps({**fields, "violations": as_objects(outcome.violations)})
        if outcome.error:
            return dumps(fields)
        if len(self) >= _MAX_RENDERED_OUTCOMES:
            self.clear()
        return self.setdefault(outcome, dumps(fields))


_rendered = _Rendered()


def render_outcomes(outcomes: Iterable[Outcome]) -> bytes:
    """A rule that did not apply is left out. Most do not, and the policy set names them all."""
    told = [
        _rendered[each]
        for each in outcomes
        if each.result != "skipped" or each.unchanged or each.hidden_exceptions
    ]
    return b"[%b]" % b",".join(told)
