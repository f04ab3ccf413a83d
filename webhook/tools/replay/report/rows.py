"""One replayed request in words. A row is what `Replayed.to_json` gives."""

import json
from collections.abc import Iterator

from webhook.model import Json


def answer(verdict: Json, *, dry_run: bool = False) -> str:
    """The `before` or `after` of a row, in a word or two."""
    if verdict is None:
        return "unknown"
    if verdict["allowed"]:
        return "allowed"
    return f"would deny {verdict['status']} (dry run)" if dry_run else f"denied {verdict['status']}"


def answers(row: Json) -> str:
    """Such as "denied 400", or "allowed -> denied 400" for a change."""
    is_change = row["before"] and row["result"] != "unchanged"
    sides = ("before", "after") if is_change else ("after",)
    return " -> ".join(answer(row[side], dry_run=row["dry_run"]) for side in sides)


def notes(row: Json, *, shadow_reasons: bool = True) -> Iterator[str]:
    """Sentences on the row's note, Nova's answer and the shadow set's verdict."""
    if row["note"]:
        yield row["note"]
    if row["result"] == "other_defaults":
        old, new = (row[side].get("patch", []) for side in ("before", "after"))
        for label, steps, others in (("No longer", old, new), ("Now", new, old)):
            for step in (each for each in steps if each not in others):
                yield f"{label} filled in: {step['path']} = {json.dumps(step['value'])}"
    if row["nova_status"]:
        server = f", for the server {row['server_id']}" if row["server_id"] else ""
        yield f"Nova answered {row['nova_status']}{server}."
    if (shadow := row["shadow"]) and shadow["change"]:
        yield f"The shadow set said {answer(shadow)}: {shadow['change'].replace('_', ' ')}."
        for reason in shadow["violations"] + shadow["warnings"] if shadow_reasons else ():
            yield f"shadow {reason['rule']}: {reason['message']}"
