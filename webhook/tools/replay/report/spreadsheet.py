"""A replay's rows as CSV."""

from collections.abc import Iterable

from webhook.model import Json
from webhook.tools.replay.report.rows import answer
from webhook.tools.replay.stats import Row
from webhook.tools.report.spreadsheet import OUTCOME_COLUMNS, Sheet, outcome_cells

COLUMNS = (
    "result", "time", "id", "operation", "project_id", "user_id", "name", "before", "after",
    "rules", "messages", "note", "method", "path", "file", "line",
    "project_name", "user_name", "host", "revision", "dry_run", "shadow", "shadow_change",
    "nova_status", "server_id", "service", *OUTCOME_COLUMNS, "filters",
)  # fmt: skip


def write_request(sheet: Sheet, request: Row, filters: str) -> None:
    row, shadow = request.data, request.data["shadow"]
    messages = (each.message for reason in request.reasons for each in reason.violations)
    shown = {
        "before": answer(row["before"], dry_run=row["dry_run"]),
        "after": answer(row["after"], dry_run=row["dry_run"]),
        "rules": " ".join(row["rules"]),
        "messages": " ".join(dict.fromkeys(messages)),
        "dry_run": "true" if row["dry_run"] else "false",
        "shadow": shadow and answer(shadow),
        "shadow_change": shadow and shadow["change"],
        "filters": filters,
    }
    sheet.write(row | shown | outcome_cells(request.reasons))


def write_damage(sheet: Sheet, damage: Iterable[Json]) -> None:
    for line in damage:
        sheet.write({**line, "result": "damaged", "note": line["message"]})
