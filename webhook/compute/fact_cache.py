"""Facts that are gathered once for boots that are alike.

Boots differ in their names, but mostly repeat a flavor, an image and a layout of disks. So what no
rule reads is taken out of the body, and the rest is both the cache's key and all that `gather` is
given. One call's values therefore cannot reach another.

Nothing gets stale here: each use makes the same lookups again, and needs the same answers.
"""

from functools import lru_cache
from typing import NamedTuple, TypeAlias

import orjson

from webhook.compute.catalog import BY_NAME, variables_from
from webhook.compute.gathering import gather
from webhook.model import Caller, Fact, Facts, Gap, Json, Request, Source
from webhook.model.facts import OF_SUBJECT
from webhook.model.repeat_cache import MAX_ENTRY_BYTES, RepeatCache
from webhook.model.resources import Kind
from webhook.model.variables import overlaps

_KINDS = {kind.value: kind for kind in Kind}
_Key: TypeAlias = tuple[frozenset[str], Caller, bytes]  # the needs, the caller and the call


class _Entry(NamedTuple):
    facts: Facts
    lookups: list[tuple[Kind, str, Fact]]  # in the order that they were made


class FactCache:
    def __init__(self) -> None:
        self._entries: RepeatCache[_Key, _Entry] = RepeatCache()

    def gather(
        self, request: Request, caller: Caller | Gap, needs: frozenset[str], source: Source
    ) -> Facts:
        """What `gather` gives, for a request that has no fault. The result must not be changed."""
        unread = _unread_keys(request.service, request.request_operation, needs)
        if not unread or isinstance(caller, Gap):
            return gather(request, caller, needs, source)
        server = request.body["server"].copy()
        for name in unread:
            server.pop(name, None)
        body, call = {**request.body, "server": server}, request.call
        key = needs, caller, orjson.dumps((call.method, call.path, call.headers, body))
        if (facts := self._find(key, source)) is None:
            facts = gather(request._replace(body=body), caller, needs, source)
            if self._entries.count_miss(key) > 1:
                self._keep(key, facts)
        return _with_body(facts, request.body)

    def _find(self, key: _Key, source: Source) -> Facts | None:
        if (entry := self._entries.get(key)) is None:
            return None
        for kind, id_, answer in entry.lookups:
            if source.look(kind, id_, key[1]) != answer:
                return None
        return entry.facts

    def _keep(self, key: _Key, facts: Facts) -> None:
        try:
            answers = orjson.dumps(facts.answers)
            values = orjson.dumps([facts.values, *(each.after.values for each in facts.subjects)])
        except TypeError:  # an answer is a Gap
            return
        if len(key[2]) + len(answers) + len(values) > MAX_ENTRY_BYTES:
            return
        # The answers to compare with are copies, since a source may edit its own.
        named = ((name.partition("/"), answer) for name, answer in orjson.loads(answers).items())
        lookups = [(_KINDS[kind], id_, answer) for (kind, _, id_), answer in named]
        self._entries.keep(key, _Entry(facts, lookups))


def _with_body(facts: Facts, body: Json) -> Facts:
    """`request.body` is the whole body, as it was sent."""
    values = facts.values
    if "body" not in values.get("request", ()):
        return facts
    return facts._replace(values={**values, "request": {**values["request"], "body": body}})


@lru_cache(maxsize=256)
def _unread_keys(service: str, operation: str, needs: frozenset[str]) -> tuple[str, ...]:
    """The incidental keys that these variables do not come from.

    There are none if they read the name, since no two such calls would be alike.
    """
    # The server that a `resource` rule judges at a boot is the call's `new_server`.
    paths = [path.replace(f"{OF_SUBJECT}server", "new_server") for path in needs]
    paths = [path.removeprefix(OF_SUBJECT) for path in paths]

    def is_read(key: str) -> bool:
        readers = [".".join(map(str, found)) for found in variables_from(("server", key))]
        return any(overlaps(path, reader) for path in paths for reader in readers)

    incidental = BY_NAME[service, operation].variables.incidental
    return () if is_read("name") else tuple(key for key in incidental if not is_read(key))
