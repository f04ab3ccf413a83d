"""GET requests to one OpenStack service: pooled, bounded, and never led to another place."""

import re
import ssl
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from urllib.request import getproxies

import aiohttp
import orjson
from yarl import URL

from webhook import __version__
from webhook.model import Json
from webhook.resources.base.cloud import (
    CloudError,
    Headers,
    NoSuchVersionError,
    RefusedError,
    TruncatedError,
)

MAX_CONNECTIONS = 32  # to one service from one worker; more lookups wait their turn
MAX_REPLY_BYTES = 16 * 1024 * 1024  # a list that is longer is asked for in smaller pages
USUAL_PAGE_ITEMS = 1000  # what the services send unless they are asked for fewer
USER_AGENT = f"nova-admission/{__version__}"

_TOKEN = re.compile(r"[!-~]{1,8000}")


# Tried in turn while Nova answers 406. Each shows something that those after it do not: 2.96 a
# pinned zone, 2.90 a hostname, 2.71 a server's groups and down cells, 2.61 a flavor's extra specs,
# 2.47 a server's flavor, and 2.26 its tags and lock.
NOVA_VERSIONS = ("2.96", "2.90", "2.71", "2.61", "2.47", "2.26", "2.1")
VERSION_SECONDS = 300  # after which an old Nova is offered the newest again


class TooLargeError(CloudError):
    """The reply is longer than a worker should hold in memory."""


class Api:
    """Each service has a pool of its own, so that one that hangs cannot starve the others."""

    def __init__(
        self, name: str, tls: ssl.SSLContext, timeout: float, versions: Sequence[str] = ("",)
    ) -> None:
        self.name = name
        self._versions = self._accepted = versions
        self._accepted_until = 0.0
        self._date = "", 0.0  # the last reply's Date header, and when it came
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls, limit=MAX_CONNECTIONS),
            headers={"Accept": "application/json", "User-Agent": USER_AGENT},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=timeout, ceil_threshold=float("inf")),
            trust_env=uses_proxy(),
        )

    async def close(self) -> None:
        await self._session.close()

    @property
    def version(self) -> str:
        """The microversion that the next request asks for first."""
        return self._usable_versions()[0]

    def now(self) -> float:
        """Seconds since 1970 by the service's clock, or by ours if its replies do not tell it."""
        header, received = self._date
        shown = parsedate_tz(header)
        return mktime_tz(shown) + time.monotonic() - received if shown else time.time()

    def nonsense(self, detail: str) -> CloudError:
        return CloudError(f"{self.name} gave an answer that makes no sense", detail)

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """While a reply is made into facts: a value that has no meaning is the service's fault."""
        try:
            yield
        except ValueError as error:
            raise self.nonsense(f"{what}: {error}") from None

    def require(self, items: Iterable[Json], keys: Sequence[str]) -> None:
        for item in items:
            if lacking := [key for key in keys if key not in item]:
                raise self.nonsense(f"{item.get('id', 'an item')} has no {lacking[0]}")

    async def get(self, url: URL, headers: Headers, wrapper: str = "") -> dict[str, Json] | None:
        """The JSON object at `url`, or the one under its key `wrapper`. None if there is none."""
        status, raw = await self._negotiate(url, headers)
        asked = f"GET {url}"
        if status in (401, 403):
            raise RefusedError(self.name, status, asked)
        data = _parse(raw)
        # A gateway that has lost its backend says 404 too, with a page that knows of no id.
        if status == 404 and (data is not None or not raw or url.name.encode() in raw):
            return None
        if status not in (200, 203):
            error = NoSuchVersionError if status == 406 else CloudError
            raise error(f"{self.name} answered {status}", asked)
        if wrapper and isinstance(data, dict):
            data = data.get(wrapper)
        if not isinstance(data, dict):
            raise self.nonsense(f"{asked}: no {wrapper or 'JSON'} object")
        return data

    async def probe(self, url: URL, headers: Headers) -> tuple[int, Json]:
        """The status and the JSON of the answer, whatever they are."""
        status, raw = await self._negotiate(url, headers)
        return status, _parse(raw)

    async def page(self, url: URL, headers: Headers) -> tuple[dict[str, Json] | None, URL]:
        """A page of a list and its URL, whose `limit` is lowered until the page fits."""
        while True:
            try:
                return await self.get(url, headers), url
            except TooLargeError:
                limit = int(url.query.get("limit", USUAL_PAGE_ITEMS))
                if limit == 1:
                    raise
                url = url.update_query(limit=max(limit // 4, 1))

    def items(self, page: Json, key: str) -> list[Json]:
        """The list of objects under `key` in a reply."""
        items = (page or {}).get(key)
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise self.nonsense(f"no list of {key}")
        return items

    async def pages(self, url: URL, headers: Headers, key: str) -> AsyncIterator[list[Json]]:
        """Each page of the list `key`.

        Only the marker is taken from the link to the next page, so no token goes to another host.
        """
        markers: set[str] = set()
        while True:
            page, url = await self.page(url, headers)
            items = self.items(page, key)
            try:
                marker = _next_marker(page, key)
            except (AttributeError, LookupError, TypeError, ValueError):
                raise self.nonsense(f"GET {url}: the link to the next page has no marker") from None
            if marker is None and page and page.get("truncated"):  # a Keystone that cannot page
                raise TruncatedError(
                    f"{self.name} cut its list of {key} short", "see its list_limit"
                )
            yield items
            if marker is None:
                return
            if marker in markers:
                raise self.nonsense(f"GET {url}: the pages repeat")
            markers.add(marker)
            url = url.update_query(marker=marker)

    async def listing(self, url: URL, headers: Headers, key: str) -> list[Json]:
        return [item async for page in self.pages(url, headers, key) for item in page]

    def _usable_versions(self) -> Sequence[str]:
        return self._accepted if time.monotonic() < self._accepted_until else self._versions

    async def _negotiate(self, url: URL, headers: Headers) -> tuple[int, bytes]:
        versions = self._usable_versions()
        for tried, version in enumerate(versions):
            asked = {
                "OpenStack-API-Version": f"compute {version}",
                "X-OpenStack-Nova-API-Version": version,  # all that Nova knows before 2.27
            }
            status, raw = await self._send(url, {**headers, **asked} if version else headers)
            if status == 200 and tried:
                self._accepted = versions[tried:]
                self._accepted_until = time.monotonic() + VERSION_SECONDS
            if status != 406:
                break
        return status, raw

    async def _send(self, url: URL, headers: Headers) -> tuple[int, bytes]:
        raw = bytearray()
        try:
            async with self._session.get(url, headers=headers, allow_redirects=False) as reply:
                self._date = reply.headers.get("Date", ""), time.monotonic()
                async for chunk in reply.content.iter_any():
                    raw += chunk
                    if len(raw) > MAX_REPLY_BYTES:
                        detail = f"GET {url}: over {MAX_REPLY_BYTES} bytes"
                        raise TooLargeError(f"{self.name} gave too long an answer", detail)
                return reply.status, bytes(raw)
        except TimeoutError:
            raise CloudError(f"{self.name} did not answer in time", f"GET {url}") from None
        except aiohttp.ClientError as error:
            detail = f"GET {url}: {describe(error)}"
            raise CloudError(f"{self.name} could not be reached", detail) from None


def uses_proxy() -> bool:
    """Whether the environment names an HTTP proxy."""
    return bool({"http", "https"} & getproxies().keys())


def is_token(text: Json) -> bool:
    """Whether it could be sent in a header."""
    return isinstance(text, str) and _TOKEN.fullmatch(text) is not None


def describe(error: Exception) -> str:
    """What went wrong with a connection. Other errors may quote the headers that were sent."""
    return str(error) if isinstance(error, OSError) and str(error) else type(error).__name__


def _parse(raw: bytes) -> Json:
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        return None


def _next_marker(page: Json, key: str) -> str | None:
    # Cinder's list `volume_types` has its links under the singular, `volume_type_links`.
    shown = page.get(f"{key}_links") or page.get(f"{key.removesuffix('s')}_links") or ()
    links = [link["href"] for link in shown if link["rel"] == "next"]
    # The other two forms are Glance's and Keystone's.
    link = links[0] if links else page.get("next") or (page.get("links") or {}).get("next")
    return URL(link).query["marker"] if link else None
