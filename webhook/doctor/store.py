"""Whether the reservation store can be used. Each worker of `serve` tests that by itself."""

import shlex
from contextlib import closing
from pathlib import Path

from webhook.doctor.finding import Finding
from webhook.model import UserError
from webhook.policy import PolicySet
from webhook.reservations.database import Database
from webhook.reservations.store import Store, StoreError

_CODE = "store-failing"


def check_store(database: Database, policies: PolicySet, timeout: float) -> Finding:
    """Blocks. It makes no SQLite file, which would belong to whoever runs the check."""
    if not policies.needs_store:
        return Finding("store", "ok", "These rules need no reservation store.")
    file = Path(str(database.url.database))
    try:
        database.require_folder()
        if database.is_default:
            message = "No --database is given, so only servers on one host share reservations."
            return Finding("store", "note", message)
        if database.is_sqlite and not file.exists():
            return Finding("store", "ok", f"{database} does not exist yet, and can be made.")
        with closing(Store(database, timeout)) as store:
            return Finding("store", "ok", f"{database} can be written. Its id is {store.check()}.")
    except UserError as error:
        folder = shlex.quote(str(file.parent))
        fix = "Or make the folder, for the user that runs `serve`:"
        return Finding("store", "error", str(error), _CODE, fix, f"install -d -o USER {folder}")
    except StoreError as error:
        return Finding("store", "error", f"{str(error).rstrip('.')}.", _CODE, *_mend(database))


def _mend(database: Database) -> tuple[str, str]:
    url = database.url
    if database.is_sqlite:
        fix = "Check that --database names the right file, and that `serve`'s user can write it:"
        return fix, shlex.join(["ls", "-l", str(url.database)])
    account = f"'{url.username}'@'%'"
    statements = (
        f"CREATE DATABASE IF NOT EXISTS `{url.database}`; "
        f"GRANT ALL ON `{url.database}`.* TO {account} IDENTIFIED BY 'PASSWORD'"
    )
    fix = (
        "Start MariaDB, or mend the URL. To make the database and its user, put the URL's password "
        "in this, and run it as MariaDB's admin:"
    )
    return fix, f'mariadb -e "{_for_double_quotes(statements)}"'


def _for_double_quotes(text: str) -> str:
    return text.translate({ord(each): f"\\{each}" for each in '\\"`$'})
