"""A flavor create that takes Nova more than one call, finished or undone as a whole."""

import json
from collections import Counter
from contextlib import suppress
from functools import partial
from urllib.parse import quote

from webhook.facts.cloud import Cloud
from webhook.model import Json
from webhook.resources.base.cloud import CloudError, Headers, RefusedError
from webhook.resources.base.ids import is_addressable
from webhook.resources.flavor import LOCAL_DISKS_SPEC
from webhook.server.events import events
from webhook.server.proxy.headers import for_follow_up
from webhook.server.proxy.upstream import Outgoing, Reply, Upstream, UpstreamError

MARK = {LOCAL_DISKS_SPEC: "false"}


class ProxyError(Exception):
    """The proxy answers by itself, with this status and message."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def translate(call: Outgoing) -> tuple[Outgoing, bool]:
    """The call without `local_disks`, and whether that was false."""
    try:
        body = json.loads(call.body.decode()) if isinstance(call.body, bytes) else {}
        flavor = body["flavor"]
        local_disks = flavor.pop("local_disks")
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        return call, False
    if not isinstance(local_disks, bool):
        raise ProxyError(400, "flavor.local_disks must be true or false.")
    if not local_disks:
        flavor.setdefault("disk", 0)
        if flavor.get("id") and not is_addressable(str(flavor["id"])):
            raise ProxyError(
                400, "No URL can name this flavor.id, so its local_disks cannot be set."
            )
    return call._replace(body=json.dumps(body).encode()), not local_disks


class Creation:
    """One create. Later steps use the caller's token, or else the service account's."""

    def __init__(
        self, upstream: Upstream, cloud: Cloud | None, stats: Counter[str], call: Outgoing
    ) -> None:
        self._upstream = upstream
        self._cloud = cloud
        self._stats = stats
        self._call = call
        self._caller = for_follow_up(call.headers)

    async def run(self, token: str, *, mark: bool) -> Reply:
        try:
            reply = await self._upstream.exchange(self._call)
        except UpstreamError as error:
            if mark and error.was_sent:
                raise self._in_doubt(504 if error.timed_out else 502, str(error)) from None
            raise
        if not reply.succeeded:
            return reply
        flavor = reply.json().get("flavor")
        if not isinstance(flavor, dict) or not isinstance(flavor.get("id"), str):
            if mark:
                raise self._in_doubt(502, "the answer names no flavor")
            return reply
        path = f"/v2.1/flavors/{quote(flavor['id'], safe='')}"
        step = f"set its extra spec {LOCAL_DISKS_SPEC}=false"
        try:
            # Mark it before granting access, so that its project never boots it unmarked.
            if mark:
                await self._send("POST", f"{path}/os-extra_specs", {"extra_specs": MARK})
            step = "give your project access to it"
            if flavor.get("os-flavor-access:is_public") is False:
                await self._grant(path, token)
        except (CloudError, UpstreamError) as error:
            raise await self._undo(path, flavor["id"], step, error) from None
        return reply

    async def _grant(self, path: str, token: str) -> None:
        """Give the caller's project access to its new private flavor, if it needs that.

        Nova hides a private flavor even from its creator, unless the creator is an admin.
        """
        identity = await self._cloud.identify(token) if self._cloud else None
        if not identity or not identity.caller.project_id or "admin" in identity.caller.roles:
            return
        shown = await self._upstream.exchange(Outgoing("GET", path, self._caller, is_read=True))
        if not shown.succeeded:
            access = {"addTenantAccess": {"tenant": identity.caller.project_id}}
            await self._as_service("POST", f"{path}/action", access, ok_status=409)

    async def _undo(self, path: str, flavor_id: str, step: str, cause: Exception) -> ProxyError:
        reason = cause.reason if isinstance(cause, CloudError) else "Nova did not answer"
        status = 403 if isinstance(cause, RefusedError) and cause.status == 403 else 502
        failed = f"Nova created flavor {flavor_id}, but the proxy could not {step}: {reason}."
        try:
            await self._send("DELETE", path, None, ok_status=404)
        except (CloudError, UpstreamError) as error:
            self._stats["undo_failed"] += 1
            events.error("flavor_left_behind", flavor=flavor_id, cause=str(cause), error=str(error))
            return ProxyError(502, f"{failed} Nor could it be removed: ask an admin to delete it.")
        self._stats["undone"] += 1
        events.warning("flavor_undone", flavor=flavor_id, cause=str(cause))
        return ProxyError(status, f"{failed} The flavor was removed.")

    def _in_doubt(self, status: int, cause: str) -> ProxyError:
        # A flavor of that name may be someone else's, so it is not ours to remove.
        self._stats["undo_failed"] += 1
        events.error("flavor_in_doubt", cause=cause)
        return ProxyError(
            status,
            "Nova did not say whether it created the flavor. If it did, the flavor lacks the "
            f"extra spec {LOCAL_DISKS_SPEC}=false: set that, or delete the flavor.",
        )

    async def _send(self, method: str, path: str, body: Json, ok_status: int = 0) -> None:
        """Try as the caller, and if Nova refuses, as the service account.

        Sending it again is safe, because a call that Nova refused has changed nothing.
        """
        if not self._cloud:
            return await self._step(method, path, body, self._caller)
        with suppress(RefusedError):
            return await self._step(method, path, body, self._caller)
        return await self._as_service(method, path, body, ok_status)

    async def _as_service(self, method: str, path: str, body: Json, ok_status: int) -> None:
        assert self._cloud
        await self._cloud.login.ask(partial(self._step, method, path, body, ok_status=ok_status))

    async def _step(
        self, method: str, path: str, body: Json, headers: Headers, ok_status: int = 0
    ) -> None:
        raw = b"" if body is None else json.dumps(body).encode()
        headers = {**headers, "Accept": "application/json", "Content-Type": "application/json"}
        reply = await self._upstream.exchange(Outgoing(method, path, headers, raw))
        if reply.succeeded or reply.status == ok_status:
            return
        if reply.status in (401, 403, 404):  # 404 is how Nova hides a private flavor
            raise RefusedError("Nova", reply.status, f"{method} {path}")
        raise CloudError(f"Nova answered {reply.status}", f"{method} {path}")
