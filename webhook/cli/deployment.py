"""The cloud and the store that the flags of `serve` and `doctor` describe."""

from types import SimpleNamespace
from typing import TYPE_CHECKING

from webhook.documents.text import read_text
from webhook.model import UserError
from webhook.services.registry import DEFAULT_SERVICE, SERVICES
from webhook.services.service import Service

if TYPE_CHECKING:  # a server that has no cloud is smaller without these imports
    from webhook.facts.cloud import Account
    from webhook.reservations.database import Database


def upstream_service(flags: SimpleNamespace) -> Service:
    return SERVICES.get(flags.upstream_service, DEFAULT_SERVICE)


def upstream_urls(flags: SimpleNamespace) -> dict[str, str]:
    """By service type. The catalog names the proxy itself, and lookups need not pass through it."""
    return {upstream_service(flags).catalog_type: flags.upstream} if flags.upstream else {}


def service_token_roles(flags: SimpleNamespace) -> list[str]:
    return [role for role in flags.service_token_roles.split(",") if role.strip()]


def check_database_flags(flags: SimpleNamespace) -> None:
    if flags.database and flags.database_file:
        raise UserError("Give --database or --database-file, not both.")


def database(flags: SimpleNamespace, account: "Account") -> "Database":
    from webhook.reservations.database import Database

    url = read_text(flags.database_file) if flags.database_file else flags.database
    return Database.default(account.auth["auth_url"]) if url is None else Database.at(url)
