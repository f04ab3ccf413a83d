"""One decision, told in full."""

from collections.abc import Iterable, Iterator

from webhook.audit.batches import Batch, Entry
from webhook.audit.importers.imported import Imported
from webhook.audit.inputs import Damage
from webhook.audit.record import dumps
from webhook.audit.recorded import Record
from webhook.audit.replay import Replayer, Unreplayable
from webhook.audit.report.summary import answer, plural
from webhook.audit.results import Replayed
from webhook.compute.envelope import to_envelope
from webhook.model import Gap, Json, UserError
from webhook.policy import Explanation, explain


def find(batches: Iterable[Batch], replayer: Replayer, request_id: str) -> tuple[Replayed, Entry]:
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
    """Of the rules for its operation."""
    policies, decision = replayed.policies, replayed.decision
    operation = decision.request.operation
    others = {rule.name for rule in policies.rules if operation not in rule.operations}
    every = explain(policies, decision.request, decision.facts, decision.time)
    return [explanation for explanation in every if explanation.rule not in others]


def to_json(replayed: Replayed, entry: Entry) -> dict[str, Json]:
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
        "exceptions": [use._asdict() for use in decision.verdict.exceptions],
        "explanations": [explanation.to_json() for explanation in explanations(replayed)],
    }


def lines(story: Json) -> Iterator[str]:
    """All but the explanations. Escape each line before printing it."""
    caller, recorded = story["caller"], story["recorded"]
    yield f"{story['id']}  {story['time'] or ''}  {story['file']}:{story['line']}"
    yield f"Call      {story['method']} {story['path']} ({story['operation']})"
    if "body" in story["call"]:
        yield f"          {dumps(story['call']['body']).decode()}"
    if caller:
        roles = ", ".join(caller["roles"]) or "none"
        yield f"Caller    user {caller['user_id']}, project {caller['project_id']}, roles {roles}"
    for name, fact in story["facts"].items():
        yield f"Fact      {name}: {dumps(fact).decode()}"
    for name, gap in story["gaps"].items():
        yield f"Gap       {name}: {gap['message']}"
    if recorded:
        dry_run = "; a dry run, so it was let through" if recorded["dry_run"] else ""
        by = f"{recorded['policy_set']} (version {recorded['version']}, {recorded['engine']})"
        yield f"Then      {answer(story['before'])} by {by}{dry_run}"
        yield from _reasons(story["before"])
    elif story["before"]:
        yield f"Then      Nova answered {story['before']['status']}"
    result = story["result"].replace("_", " ")
    yield f"Replayed  {result}: {answer(story['after'])} by {story['policy_set']}"
    if story["after"] and story["after"] != story["before"]:
        yield from _reasons(story["after"])
    for use in story["exceptions"]:
        yield f"          {use['rule']} was lifted by {use['name']}: {use['reason']}"
    if story["note"]:
        yield f"          {story['note']}"


def _reasons(verdict: Json) -> Iterator[str]:
    for label, key in (("", "violations"), ("warning: ", "warnings")):
        for reason in verdict[key]:
            yield f"          {label}{reason['rule']}: {reason['message']}"
