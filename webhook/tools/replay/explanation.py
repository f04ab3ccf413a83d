"""Explain one logged decision: its call, facts, old verdict and new verdict."""

from collections.abc import Iterable, Iterator

from webhook.audit.inputs import Damage
from webhook.audit.reader import Record
from webhook.audit.writer import dumps
from webhook.calls.envelope import to_envelope
from webhook.model import Gap, Json, UserError
from webhook.model.pending import Edit, PendingCall
from webhook.model.text import path_text
from webhook.policy import Explanation, explain
from webhook.tools.replay.batches import Batch, LogEntry
from webhook.tools.replay.importers.imported import Imported
from webhook.tools.replay.replayer import Replayer, Unreplayable
from webhook.tools.replay.report.rows import answer, notes
from webhook.tools.replay.results import Replayed
from webhook.tools.report.words import named, plural


def find(
    batches: Iterable[Batch], replayer: Replayer, request_id: str
) -> tuple[Replayed, LogEntry]:
    """Replay the first request that has this id."""
    damaged: list[Damage] = []
    for batch in batches:
        if not batch.imported and request_id.encode(errors="replace") not in batch.block.data:
            continue
        for entry in batch.entries():
            found: Replayed | Unreplayable | Damage | None = None
            if isinstance(entry, Damage):
                damaged.append(entry)
            elif isinstance(entry, Record) and entry.id == request_id:
                found = replayer.record(entry, batch.sets)
            elif isinstance(entry, Imported) and entry.id == request_id:
                found = replayer.imported(entry)
            if isinstance(found, Replayed):
                return found, entry
            if found:
                why = found if isinstance(found, Damage) else found.why
                raise UserError(f"{found.place}: {why.message}")
    message = f"No request in the log has the id {request_id} and passes the filters."
    if damaged:
        message += f" It may be in {plural(len(damaged), 'damaged line')}, from {damaged[0].place}."
    raise UserError(message)


def explanations(replayed: Replayed) -> list[Explanation]:
    """An explanation for each rule that selects the request's operation."""
    policies, decision = replayed.policies, replayed.decision
    operation = decision.request.operation
    others = {rule.name for rule in policies.rules if operation not in rule.operations}
    every = explain(policies, decision.request, decision.facts, decision.time)
    return [explanation for explanation in every if explanation.rule not in others]


def to_json(replayed: Replayed, entry: LogEntry) -> dict[str, Json]:
    decision, caller = replayed.decision, replayed.caller
    recorded = None
    if isinstance(entry, Record):
        recorded = {
            "policy_set": entry.verdict.policy_set,
            "engine": entry.engine,
            "version": entry.version,
            "dry_run": entry.dry_run,
        }
    return replayed.to_json() | {
        "recorded": recorded,
        "policy_set": replayed.policies.hash,
        "caller": caller and caller._asdict(),
        "call": to_envelope(decision.request.call),
        "facts": {k: v for k, v in decision.facts.answers.items() if not isinstance(v, Gap)},
        "gaps": {k: v._asdict() for k, v in decision.facts.answers.items() if isinstance(v, Gap)},
        "pending": [] if isinstance(pending := decision.facts.pending, Gap) else list(pending),
        "exceptions": [use._asdict() for use in decision.verdict.exceptions],
        "explanations": [explanation.to_json() for explanation in explanations(replayed)],
    }


def lines(details: Json) -> Iterator[str]:
    """The output of `to_json` as text, without the rules. Escape each line before printing it."""
    caller, recorded = details["caller"], details["recorded"]
    yield f"{details['id']}  {details['time'] or ''}  {details['file']}:{details['line']}"
    yield f"Call      {details['method']} {details['path']} ({details['operation']})"
    if "body" in details["call"]:
        yield f"          {dumps(details['call']['body']).decode()}"
    if caller:
        roles = ", ".join(caller["roles"]) or "none"
        user, project = (
            named(caller[f"{of}_name"], caller[f"{of}_id"]) for of in ("user", "project")
        )
        yield f"Caller    user {user}, project {project}, roles {roles}"
    for name, fact in details["facts"].items():
        yield f"Fact      {name}: {dumps(fact).decode()}"
    for name, gap in details["gaps"].items():
        yield f"Gap       {name}: {gap['message']}"
    for call in details["pending"]:
        yield f"Pending   {call['id']} ({call['operation']})"
        yield from (f"          {line}" for line in _effects(call))
    if recorded:
        dry_run = "; a dry run, so it was let through" if recorded["dry_run"] else ""
        by = f"{recorded['policy_set']} (version {recorded['version']}, {recorded['engine']})"
        by += f", revision {details['revision']}" if details["revision"] else ""
        by += f", on {details['host']}" if details["host"] else ""
        yield f"Then      {answer(details['before'], dry_run=recorded['dry_run'])} by {by}{dry_run}"
        yield from _reasons(details["before"])
    elif details["before"]:
        yield f"Then      Nova answered {details['before']['status']}"
    result = details["result"].replace("_", " ")
    after = answer(details["after"], dry_run=details["dry_run"])
    yield f"Replayed  {result}: {after} by {details['policy_set']}"
    if details["after"] and details["after"] != details["before"]:
        yield from _reasons(details["after"])
    for use in details["exceptions"]:
        yield f"          {use['rule']} was lifted by {use['name']}: {use['reason']}"
    yield from (f"          {note}" for note in notes(details))


def _effects(call: PendingCall) -> Iterator[str]:
    for counter, totals in call.get("counts", {}).items():
        yield f"adds to {counter}: {dumps(totals).decode()}"
    if names := [each["name"] for each in call.get("names", ())]:
        yield f"takes the names {dumps(names).decode()}"
    for holder in call.get("holders", ()):
        server = f"server/{holder['server_id']}" if holder["server_id"] else "a new server"
        yield f"gives {server} what this call changes: {dumps(holder['values']).decode()}"
    for change in call.get("changes", ()):
        for number, edits in enumerate(change["outcomes"]):
            verb = "or changes" if number else "changes"
            yield f"{verb} {change['thing']}: {', '.join(map(_edit, edits))}"


def _edit(edit: Edit) -> str:
    place = path_text([step if isinstance(step, str) else "new" for step in edit["place"]])
    return (
        f"removes {place}"
        if edit["value"] is None
        else f"{place} = {dumps(edit['value']).decode()}"
    )


def _reasons(verdict: Json) -> Iterator[str]:
    for label, key in (("", "violations"), ("warning: ", "warnings")):
        for reason in verdict[key]:
            yield f"          {label}{reason['rule']}: {reason['message']}"
    if "patch" in verdict:
        names = ", ".join(verdict["defaults"])
        yield f"          patch by {names}: {dumps(verdict['patch']).decode()}"
