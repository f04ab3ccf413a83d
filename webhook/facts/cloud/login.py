"""The service account's token and catalog, by keystoneauth."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from yarl import URL

from webhook.facts.cloud.account import Account
from webhook.facts.cloud.api import USER_AGENT, CloudError, Headers, RefusedError, is_token
from webhook.facts.cloud.endpoints import api_root, http_url

T = TypeVar("T")

RENEW_SECONDS = 120  # before the token expires; or half its life, if that is less
CATALOG_SECONDS = 30  # a catalog that lacks a service is fetched again when it is older than this

_CATALOG_TYPES = {
    "compute": ("compute",),
    "image": ("image",),
    "block-storage": ("block-storage", "volumev3", "block-store", "volume"),
}


class NotInCatalogError(CloudError):
    pass


@dataclass(frozen=True)
class Grant:
    """What one login gave."""

    token: str = field(repr=False)
    project_id: str
    is_admin: bool
    endpoints: dict[str, URL]
    made_at: float
    renew_at: float


class Login:
    """Logs in when first asked, and again when the token is old or was refused."""

    def __init__(self, account: Account, timeout: float) -> None:
        self._account = account
        self._timeout = timeout
        self._grant: Grant | None = None
        self._attempt: Future[Grant | CloudError] | None = None
        self._attempt_ends = 0.0

    async def grant(self) -> Grant:
        if self._grant and time.time() < self._grant.renew_at:
            return self._grant
        if not self._attempt or self._attempt.done() or time.monotonic() > self._attempt_ends:
            self._attempt = _in_thread(self._log_in)
            self._attempt_ends = time.monotonic() + self._timeout
        outcome = await asyncio.wrap_future(self._attempt)
        if isinstance(outcome, CloudError):
            raise outcome
        self._grant = outcome
        return outcome

    async def url(self, service: str, project_id: str | None = None) -> URL:
        """The service's API for a project: by default, the service account's."""
        grant = await self.grant()
        if service not in grant.endpoints and time.time() > grant.made_at + CATALOG_SECONDS:
            self._grant = None
            grant = await self.grant()
        if service not in grant.endpoints:
            region = self._account.regions.get(service) or "any"
            where = f"region {region}, interface {', '.join(self._interfaces(service))}"
            detail = where if grant.project_id else "the account names no project"
            raise NotInCatalogError(f"the catalog has no {service} service", detail)
        project_id = grant.project_id if project_id is None else project_id
        return api_root(service, grant.endpoints[service], project_id)

    async def ask(self, question: Callable[[Headers], Awaitable[T]]) -> T:
        """Put a question as the service account. A refusal is our fault, never the caller's."""
        try:
            grant = await self.grant()
            try:
                return await question({"X-Auth-Token": grant.token})
            except RefusedError as error:
                if error.status != 401:
                    raise
            if self._grant is grant:
                self._grant = None
            return await question({"X-Auth-Token": (await self.grant()).token})
        except RefusedError as error:
            raise CloudError(f"{error.service} refused the service account", str(error)) from None

    def _interfaces(self, service: str) -> list[str]:
        return list(self._account.interfaces.get(service, ["public"]))

    def _log_in(self) -> Grant | CloudError:
        try:
            access = self._authenticate()
            if not is_token(access.auth_token):
                raise ValueError("the answer holds no token")
            now = time.time()
            life = access.expires.timestamp() - now
            return Grant(
                access.auth_token,
                access.project_id or "",
                "admin" in map(str.lower, access.role_names),
                self._endpoints(access.service_catalog),
                made_at=now,
                renew_at=now + max(life - RENEW_SECONDS, life / 2),
            )
        except Exception as error:  # keystoneauth passes on whatever a nonsense answer causes
            return CloudError("the service account could not log in to Keystone", str(error))

    def _authenticate(self) -> Any:
        from keystoneauth1 import loading, session

        account = self._account
        keystone = api_root("identity", URL(account.auth["auth_url"].strip()))
        options = {**account.auth, "auth_url": str(keystone)}
        plugin: Any = loading.get_plugin_loader(account.auth_type).load_from_options(**options)
        files = account.cert_files
        http = session.Session(
            verify=account.ca_file or False,
            cert=(files[0], files[-1]) if files else None,
            timeout=self._timeout,
            redirect=False,  # the password goes to `auth_url` alone
            user_agent=USER_AGENT,
        )
        with http.session:
            return plugin.get_auth_ref(http)

    def _endpoints(self, catalog: Any) -> dict[str, URL]:
        account = self._account
        found = {"identity": account.auth["auth_url"]}
        for service, types in _CATALOG_TYPES.items():
            where = {"region_name": account.regions.get(service) or None}
            urls = (
                url
                for name in types
                for url in catalog.get_urls(name, self._interfaces(service), **where)
            )
            found[service] = next(urls, None)
        found.update(account.overrides)
        return {service: url for service, text in found.items() if (url := http_url(text))}


def _in_thread(work: Callable[[], T]) -> Future[T]:
    """A thread of its own: one that Keystone keeps waiting must not hold up a pool, or our exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # so that one waiter's deadline does not cancel it
    threading.Thread(target=lambda: future.set_result(work()), name="login", daemon=True).start()
    return future
