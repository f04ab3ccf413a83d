"""A replay's rows as CSV."""

from collections.abc import Iterable

from webhook.model import Json
from webhook.tools.replay.report.rows import answer, reasons
from webhook.tools.report.spreadsheet import Sheet

COLUMNS = (
    "result", "time", "id", "operation", "project_id", "user_id", "name", "before", "after",
    "rules", "messages", "note", "method", "path", "file", "line",
    "project_name", "user_name", "host", "revision", "dry_run", "shadow", "shadow_change",
    "nova_status", "server_id",
)  # fmt: skip


def write_request(sheet: Sheet, row: Json) -> None:
    shadow = row["shadow"]
    shown = {
        "before": answer(row["before"], dry_run=row["dry_run"]),
        "after": answer(row["after"], dry_run=row["dry_run"]),
        "rules": " ".join(row["rules"]),
        "messages": " ".join(reason["message"] for reason in reasons(row)),
        "dry_run": "true" if row["dry_run"] else "false",
        "shadow": shadow and answer(shadow),
        "shadow_change": shadow and shadow["change"],
    }
    sheet.write(row | shown)


def write_damage(sheet: Sheet, damage: Iterable[Json]) -> None:
    for line in damage:
        sheet.write({**line, "result": "damaged", "note": line["message"]})
