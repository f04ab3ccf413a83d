"""Keeps the service account logged in: renewal, and backing off while logins fail."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeVar

import structlog
from yarl import URL

from webhook.facts.cloud.account import Account
from webhook.facts.cloud.endpoints import api_root
from webhook.facts.cloud.grant import Grant, LoginRefusedError, log_in
from webhook.resources.base.cloud import CloudError, Headers, NotInCatalogError, RefusedError

T = TypeVar("T")

log = structlog.get_logger()

CATALOG_SECONDS = 30  # a catalog that lacks a service is fetched again when it is older than this
# Seconds before the next login, after the first, second... failure in a row. Refusals wait longer,
# since each costs Keystone a password hash and can count towards locking the account.
BACKOFF_AFTER_REFUSAL = (1, 2, 4, 8, 15, 30)
BACKOFF_AFTER_OUTAGE = (0, 0.25, 0.5, 1, 2)
RECENT_SECONDS = 1
RELOGIN_SECONDS = 5  # between logins, while a service refuses even a new token


class Login:
    """Logs in when first asked, and again when the token is old or was refused.

    Only a successful login replaces the token and the catalog, so a failed one takes neither away.
    """

    def __init__(
        self, account: Account, timeout: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._account = account
        self._timeout = timeout
        self._clock = clock
        self._grant: Grant | None = None
        self._attempt: asyncio.Task[Grant | CloudError] | None = None
        self._failures = 0
        self._retry_at = self._logged_in_at = 0.0

    def close(self) -> None:
        if self._attempt:
            self._attempt.cancel()

    async def grant(self) -> Grant:
        """A token that has not expired. One that soon will is renewed in the background."""
        if self._grant and time.time() < self._grant.expires_at:
            self._renew_if_due(self._grant)
            return self._grant
        return await self._new_grant()

    async def recent_grant(self) -> Grant:
        """One that shows the password, the roles and the catalog as they are now."""
        if self._grant and time.time() < self._grant.made_at + RECENT_SECONDS:
            return self._grant
        return await self._new_grant()

    async def url(self, service: str, project_id: str | None = None) -> URL:
        """The service's API for a project: by default, the service account's."""
        grant = self._grant or await self._new_grant()  # a catalog outlives its token
        self._renew_if_due(grant)
        is_usable = service in grant.endpoints and not grant.region_problem
        if not is_usable and time.time() > grant.made_at + CATALOG_SECONDS:
            grant = await self._new_grant()
        if grant.region_problem:
            raise CloudError(grant.region_problem)
        if service not in grant.endpoints:
            region = self._account.regions.get(service) or "any"
            where = f"region {region}, interface {', '.join(self._account.interfaces_of(service))}"
            detail = where if grant.project_id else "the account names no project"
            raise NotInCatalogError(f"the catalog has no {service} service", detail)
        project_id = grant.project_id if project_id is None else project_id
        return api_root(service, grant.endpoints[service], project_id)

    async def ask(self, request: Callable[[Headers], Awaitable[T]]) -> T:
        """Make a request as the service account, and once more with a new token after a 401.

        A refusal becomes a plain CloudError, so that it is not taken for the caller's.
        """
        grant = await self.grant()
        try:
            try:
                return await request({"X-Auth-Token": grant.token})
            except RefusedError as error:
                if error.status != 401:
                    raise
            grant = await (self._new_grant() if self._grant is grant else self.grant())
            return await request({"X-Auth-Token": grant.token})
        except RefusedError as error:
            if error.status == 401:  # a new token did not help, so do not get one for every request
                self._retry_at = max(self._retry_at, self._logged_in_at + RELOGIN_SECONDS)
            raise CloudError(f"{error.service} refused the service account", str(error)) from None

    def _renew_if_due(self, grant: Grant) -> None:
        if time.time() >= grant.renew_at:
            self._latest_attempt()

    async def _new_grant(self) -> Grant:
        """While backing off, this repeats the outcome of the last login."""
        outcome = await asyncio.shield(self._latest_attempt())
        if isinstance(outcome, CloudError):
            raise outcome.with_traceback(None)  # or the traceback would grow with each raise
        return outcome

    def _latest_attempt(self) -> asyncio.Task[Grant | CloudError]:
        """Starts a login, unless one is running or it is too soon."""
        if not self._attempt or (self._attempt.done() and self._clock() >= self._retry_at):
            self._attempt = asyncio.create_task(self._log_in())
        return self._attempt

    async def _log_in(self) -> Grant | CloudError:
        # If the cloud gains a region while we run, stay in the one that was the only one.
        regions = self._grant.regions if self._grant else ()
        region = regions[0] if len(regions) == 1 else None
        try:
            future = _in_thread(lambda: log_in(self._account, self._timeout, region))
            self._grant = await asyncio.wait_for(asyncio.wrap_future(future), self._timeout)
        except TimeoutError:
            return self._back_off(CloudError("Keystone did not answer the login in time"))
        except CloudError as error:
            return self._back_off(error)
        self._failures = 0
        self._logged_in_at = self._clock()
        return self._grant

    def _back_off(self, error: CloudError) -> CloudError:
        is_refusal = isinstance(error, LoginRefusedError)
        delays = BACKOFF_AFTER_REFUSAL if is_refusal else BACKOFF_AFTER_OUTAGE
        self._retry_at = self._clock() + delays[min(self._failures, len(delays) - 1)]
        self._failures += 1
        if self._grant:  # requests go on with the old token, and so do not report this
            log.warning("lookup_failed", kind="login", error=str(error))
        return error


def _in_thread(work: Callable[[], T]) -> Future[T]:
    """A daemon thread. An executor's would delay the exit for as long as Keystone hangs."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="login", daemon=True).start()
    return future
