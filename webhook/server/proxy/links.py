"""Keep the links in a service's answers pointing at the proxy."""

import re
from collections.abc import AsyncIterator, Iterable

_HREF = b'"href": "'


class Links:
    """Replaces each root under which the service may have made a link with the proxy's own."""

    def __init__(self, wrong_roots: Iterable[str], root: str) -> None:
        self._root = root.encode()
        wrong = sorted({text.encode() for text in wrong_roots} - {self._root}, key=len)
        if any(self._root.startswith(text) for text in wrong):
            # A link that already has the mount point must not get it twice.
            wrong = sorted([*wrong, self._root], key=len)
        start = b"(?:%s)" % (b"|".join(map(re.escape, reversed(wrong))) or b"(?!)")
        self._url = re.compile(start + rb"(?=[/?]|\Z)")
        # A quote within a JSON string is escaped, so users' text cannot look like this. The
        # pattern begins with plain text, which makes the search fast.
        self._href = re.compile(rb'("href"(?<!\\"href"): ?")' + start + rb'(?=[/?"])')
        self._longest_match = len(_HREF) + max(map(len, wrong), default=0) + 1

    def in_url(self, url: str) -> str:
        match = self._url.match(url.encode(errors="replace"))
        return self._root.decode() + url[len(match[0].decode()) :] if match else url

    def in_json(self, raw: bytes) -> bytes:
        return self._href.sub(lambda match: match[1] + self._root, raw)

    async def in_stream(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """As `in_json`, holding back only what may be the start of a link."""
        held = b""
        async for chunk in chunks:
            held += chunk
            cut = self._undecided(held)
            if cut:
                yield self.in_json(held[:cut])
                held = held[cut:]
        if held:
            yield self.in_json(held)

    def _undecided(self, data: bytes) -> int:
        """Where the end of `data` begins to look like a link that may not be all there yet."""
        at = data.find(b'"', max(0, len(data) - self._longest_match))
        while at >= 0 and not b'"href":'.startswith(data[at : at + len(b'"href":')]):
            at = data.find(b'"', at + 1)
        at = len(data) if at < 0 else at
        return at - 1 if data[:at].endswith(b"\\") else at
