"""What a row of a report gains from outside its record: names, and Nova's response."""

import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from webhook.audit.format import DECISION_FILES
from webhook.audit.inputs import is_rereadable, read_blocks
from webhook.audit.lines import parts
from webhook.facts.inventory import Inventory
from webhook.model import Json
from webhook.resources.project import PROJECT


class Responses:
    """Nova's responses by decision, from whichever host logged them. They are kept on disk."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._database = sqlite3.connect("")  # a temporary file
        self._database.execute("CREATE TABLE responses (id TEXT PRIMARY KEY, status, server TEXT)")
        insert = "INSERT OR IGNORE INTO responses VALUES (?, ?, ?)"
        self._has_any = self._database.executemany(insert, _read(files)).rowcount > 0

    def close(self) -> None:
        self._database.close()

    def about(self, server_ids: Iterable[str]) -> frozenset[str]:
        """The ids of the decisions whose response names one of these servers."""
        query = "SELECT id FROM responses WHERE server = ?"
        found = (self._database.execute(query, (_plain(server),)) for server in server_ids)
        return frozenset(id_ for rows in found for (id_,) in rows)

    def join(self, row: dict[str, Json]) -> None:
        query = "SELECT status, server FROM responses WHERE id = ?"
        if self._has_any and (
            found := self._database.execute(query, (_plain(row["id"]),)).fetchone()
        ):
            row["nova_status"], row["server_id"] = found[0], row["server_id"] or found[1]


def _read(files: Iterable[Path]) -> Iterator[tuple[str, int, str]]:
    wanted = (f for f in files if is_rereadable(f) and not f.name.startswith(f"{DECISION_FILES}-2"))
    blocks = (block for file in wanted for block in read_blocks(file) if b"response" in block.data)
    lines = (line for block in blocks for _, line in block.lines() if b"response" in line)
    for kind, _, data in (part for line in lines for part in parts(line)):
        match kind, data:
            case "response", {"id": str(id_), "status": int(status), "server_id": str(server)}:
                yield _plain(id_), status % 1000, _plain(server)


def _plain(text: str) -> str:
    return text.encode(errors="replace").decode()  # SQLite takes no lone surrogate


def names_in(inventory: Inventory) -> tuple[dict[str, str], dict[str, str]]:
    """The names of projects and of users, by id, for records that do not say them."""
    callers = inventory.tokens.values()
    projects = {each.project_id: each.project_name for each in callers if each.project_name}
    listed: Iterable[Json] = inventory.all(PROJECT)
    projects |= {each["id"]: each["name"] for each in listed if each.get("name")}
    return projects, {each.user_id: each.user_name for each in callers if each.user_name}
