"""Ask Nova for its newest microversion."""

import asyncio
import ssl
from time import monotonic

from yarl import URL

from webhook.facts.cloud import Cloud
from webhook.facts.cloud.api import Api
from webhook.facts.cloud.endpoints import service_root
from webhook.resources.base.cloud import CloudError
from webhook.server.events import events
from webhook.services.nova.microversions import minor_version

_TIMEOUT_SECONDS = 2.0
_CACHE_SECONDS = 60.0  # a failure is kept too, so that a hung Nova delays few answers


class VersionDiscovery:
    """Reads the version document at the root of the cloud's Nova, or else of `upstream`."""

    def __init__(self, cloud: Cloud | None, upstream: str) -> None:
        self._cloud = cloud
        self._upstream = upstream
        self._answer: asyncio.Task[int | None] | None = None
        self._expires = 0.0

    async def newest(self) -> int | None:
        if self._answer is None or monotonic() > self._expires:
            self._answer = asyncio.create_task(self._ask())
            self._expires = monotonic() + _CACHE_SECONDS
        return await asyncio.shield(self._answer)

    async def _ask(self) -> int | None:
        cloud = self._cloud
        tls = cloud.account.tls() if cloud else ssl.create_default_context()
        nova = Api("Nova", tls, _TIMEOUT_SECONDS)
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                endpoint = await cloud.login.url("compute") if cloud else URL(self._upstream)
                versions = await nova.listing(service_root(endpoint) / "", {}, "versions")
        except (CloudError, TimeoutError) as error:
            events.warning("lookup_failed", kind="versions", error=str(error) or "timed out")
            return None
        finally:
            await nova.close()
        named = (str(entry.get("version")) for entry in versions if isinstance(entry, dict))
        return max(filter(None, map(minor_version, named)), default=None)
