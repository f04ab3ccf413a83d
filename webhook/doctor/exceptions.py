"""The projects, users, zones and flavors that Exceptions name and the cloud lacks."""

import re
import shlex
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from webhook.cel import Node
from webhook.doctor.finding import Finding
from webhook.doctor.session import Session
from webhook.model import Json
from webhook.policy import PolicySet
from webhook.policy.defaults.default import BOOT
from webhook.policy.exemptions import Exemption
from webhook.resources.base.cloud import CloudError
from webhook.resources.base.ids import is_addressable

# What a variable holds, by the end of its path: the kind of thing, and its `id` or `name`.
_HOLDS = (
    (re.compile(r"\bproject[._](id|name)$"), "project"),
    (re.compile(r"\buser_(id|name)$"), "user"),
    (re.compile(r"flavor\.(id|name)$"), "flavor"),
    (re.compile(r"volume\.availability_zone()$"), "volume zone"),
    (re.compile(r"\.availability_zone()$"), "zone"),
)
_SERVICES = {"project": "identity", "user": "identity", "volume zone": "block-storage"}
_LIST_COMMANDS = {
    "project": "openstack project list",
    "user": "openstack user list",
    "flavor": "openstack flavor list --all",
    "zone": "openstack availability zone list --compute",
    "volume zone": "openstack availability zone list --volume",
}


class Mention(NamedTuple):
    exception: Exemption
    kind: str
    key: str  # "id" or "name"
    text: str

    @property
    def place(self) -> str:
        document = self.exception.document
        listed = document.data.get(f"{self.kind}s", ()) if self.key == "id" else ()
        path = (f"{self.kind}s", listed.index(self.text)) if self.text in listed else ("when",)
        found = document.diagnostic("", path, "")
        return f"{found.file}:{found.line}"


def mentions_in(policies: PolicySet, now: datetime) -> list[Mention]:
    """They are read from the compiled conditions, in which shared data are constants."""
    mentions: dict[Mention, None] = {}
    for exception in policies.exceptions:
        if exception.expires <= now:
            continue
        rules = (rule for rule in policies.rules if rule.name in exception.rules)
        conditions = [exception.condition(t, rule.resource) for rule in rules for t in rule.steps]
        if not exception.rules.isdisjoint(policies.filling.exceptions):
            conditions.append(exception.condition(BOOT, None))
        for condition in {id(each): each for each in conditions}.values():
            for path, text in _comparisons(condition.node):
                for pattern, kind in _HOLDS:
                    if found := pattern.search(path):
                        mentions[Mention(exception, kind, found[1] or "name", text)] = None
                        break
    return list(mentions)


def _comparisons(condition: Node) -> Iterator[tuple[str, str]]:
    """The path of a variable and a string, wherever the one is compared with the other."""
    for node in condition.walk():
        if node.kind == "operator" and node.name in ("==", "!=", "in"):
            for variable, other in (node.args, node.args[::-1]):
                is_within = node.name == "in" and variable is node.args[1]
                if variable.kind == "input" and not is_within:
                    yield from ((variable.name, text) for text in _strings(other) if text)


def _strings(node: Node) -> list[str]:
    if node.kind == "list":
        return [text for each in node.args for text in _strings(each)]
    value = node.value if node.kind == "value" else None
    values = value if isinstance(value, list | tuple | dict) else [value]
    return [each for each in values if isinstance(each, str)]


async def check_exceptions(session: Session, mentions: Sequence[Mention]) -> AsyncIterator[Finding]:
    directory, found, unseen = _Directory(session), 0, dict[str, str]()
    for mention in mentions:
        if mention.kind in unseen:
            continue
        try:
            things = await directory.like(mention)
        except CloudError as error:
            unseen[mention.kind] = str(error)
            continue
        if any(thing.get(mention.key) == mention.text for thing in things):
            found += 1
        else:
            yield _lacking(mention, things)
    if found:
        yield Finding("exceptions", "ok", f"The cloud has {found} of the things that they name.")
    for kind, reason in unseen.items():
        yield Finding("exceptions", "note", f"The {kind}s in them were not checked: {reason}.")


def _lacking(mention: Mention, similar: Sequence[Json]) -> Finding:
    exception, kind, key, text = mention
    start = f"{mention.place}: the Exception {exception.name}"
    values = sorted({str(thing[key]) for thing in similar if key in thing})
    if key == "id" and values:
        message = f"{start} has `{text}` for the id of a {kind}, and that matches nothing."
        fix = f"Write {' or '.join(values)}. To see which {kind} that is:"
        command = shlex.join(["openstack", kind, "show", values[0]])
        return Finding("exceptions", "error", message, "name-for-id", fix, command)
    # Only a warning, since the thing may have been deleted, or be about to be made.
    message = f"{start} names the {kind} `{text}`, and the cloud has none with that {key}."
    hint = f"Write {' or '.join(values)}" if values else "Correct it"
    fix = f"{hint}, or remove it. To list them:"
    return Finding("exceptions", "warning", message, "unknown-name", fix, _LIST_COMMANDS[kind])


class _Directory:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._flavors: list[Json] | None = None

    async def like(self, mention: Mention) -> list[Json]:
        """The things whose id or name is the text, whatever its case. Raises CloudError."""
        kind, text = mention.kind, mention.text
        service = _SERVICES.get(kind, "compute")
        if service not in self._session.working:
            raise CloudError(f"{self._session.title(service)} is not in use")
        if service == "identity":
            things = await self._in_keystone(mention)
        elif kind == "flavor":
            things = await self._all_flavors()
        else:
            zones = await self._list(service, "os-availability-zone", "availabilityZoneInfo")
            things = [{"name": zone.get("zoneName")} for zone in zones]
        wanted = text.strip().casefold()
        return [t for t in things if wanted in (str(t.get(k)).casefold() for k in ("id", "name"))]

    async def _in_keystone(self, mention: Mention) -> list[Json]:
        path, text = f"{mention.kind}s", mention.text.strip()
        if is_addressable(text):
            shown = await self._session.get("identity", path, text)
            if shown.is_refused and mention.key == "id":
                raise CloudError(f"the account lacks Keystone's identity:get_{mention.kind}")
            if isinstance(thing := shown.data.get(mention.kind), dict):
                return [thing]
        return await self._list("identity", path, path, name=text)

    async def _all_flavors(self) -> list[Json]:
        if self._flavors is None:
            services = self._session.services
            await services.require_admin("list private flavors")
            filters = {"is_public": "None"}
            self._flavors = await services.listing("compute", "flavors", "flavors", filters)
        return self._flavors

    async def _list(self, service: str, path: str, key: str, **query: str) -> list[Json]:
        answer = await self._session.get(service, path, headers=None, **query)
        if answer.status != 200:
            raise CloudError(f"{self._session.title(service)} answered {answer.status} to a list")
        return answer.items(key)
