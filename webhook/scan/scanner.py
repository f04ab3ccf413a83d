"""Judge what already exists, by judging the calls that would create it again today."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from webhook.compute import NO_REDACTION, resources
from webhook.compute.lookups import GapError, Lookups
from webhook.compute.operations import mogan
from webhook.facts.inventory import Inventory
from webhook.judge import Judge
from webhook.model import Caller, Fact, Facts, Gap, Json, Verdict, Violation
from webhook.model.resources import NO_IMAGE, Flavor, Kind, Server
from webhook.policy import PolicySet, decide
from webhook.scan.calls import (
    PLACEHOLDER_ID,
    Recreation,
    boot_call,
    flavor_calls,
)

Result = Literal["denied", "undecidable", "warned", "allowed"]

_ADMIN = Caller(roles=("admin",))  # sees everything: what a server uses was visible at its boot
_FROM_THE_ROOT = ("image", "boot.disks.image", "boot.disks.size_gb")  # unknown if it is deleted


class Scanned(NamedTuple):
    kind: Literal["flavor", "server"]
    id: str
    name: str
    project_id: str
    result: Result
    violations: tuple[Violation, ...]
    warnings: tuple[Violation, ...]  # of rules in warn or audit mode
    unchecked: tuple[str, ...]  # rules that need what the inventory does not hold

    def to_json(self) -> dict[str, Json]:
        return self._asdict() | {
            "violations": [violation._asdict() for violation in self.violations],
            "warnings": [warning._asdict() for warning in self.warnings],
        }


class _BeforeCreation:
    """The inventory as it would be if one flavor or server were not yet in it."""

    def __init__(self, inventory: Inventory, caller: Caller, flavor: Flavor | None) -> None:
        self._inventory, self._caller, self._flavor = inventory, caller, flavor
        self.lacks_root = False

    def identify(self, token: str | None) -> Caller:
        return self._caller

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        if kind.asks_if_taken:
            return None
        if kind in (Kind.FLAVOR, Kind.MOGAN_FLAVOR) and self._flavor:
            return self._flavor
        if found := self._inventory.look(kind, key, _ADMIN):
            return found
        if kind not in (Kind.IMAGE, Kind.VOLUME):
            return _unknown(f"{kind} {key}")
        # Images are often deleted after use. Whether the root is local is still known.
        self.lacks_root = True
        return NO_IMAGE if kind == Kind.IMAGE else resources.volume({"id": key})


class Scanner:
    def __init__(self, policies: PolicySet, inventory: Inventory, now: datetime) -> None:
        self._judge = Judge(policies, redaction=NO_REDACTION)  # the inventory is redacted
        self._inventory, self._now = inventory, now

    def flavors(self, roles: tuple[str, ...]) -> Iterator[Scanned]:
        caller = Caller(roles=roles)
        for flavor in self._inventory.all(Kind.FLAVOR):
            source = _BeforeCreation(
                self._inventory, caller, resources.with_extra_specs(flavor, {})
            )
            verdicts = [self._verdict(call, source) for call in flavor_calls(flavor)]
            unseen = () if "extra_specs" in flavor else ("(its extra specs are hidden)",)
            yield _scanned("flavor", flavor, verdicts, unseen)
        for flavor in self._inventory.all(Kind.MOGAN_FLAVOR):
            source = _BeforeCreation(self._inventory, caller, None)
            create = Recreation(mogan.flavor_call(flavor))
            yield _scanned("flavor", flavor, [self._verdict(create, source)])

    def servers(self, roles: tuple[str, ...]) -> Iterator[Scanned]:
        bare_metal = {flavor["id"] for flavor in self._inventory.all(Kind.MOGAN_FLAVOR)}
        for server in self._inventory.all(Kind.SERVER):
            flavor = server.get("flavor", Flavor(id=""))
            caller = Caller(project_id=server.get("project_id", ""), roles=roles)
            source = _BeforeCreation(self._inventory, caller, flavor if "vcpus" in flavor else None)
            boot = boot_call(server, self._root_volume(server), on_mogan=flavor["id"] in bare_metal)
            yield _scanned("server", server, [self._verdict(boot, source)])

    def _root_volume(self, server: Server) -> str | None:
        """The id of a server's root volume: "" if its root is local, None if that is not known."""
        root = self._lookups().get(Kind.ROOT_VOLUME, server["id"])
        if "volume_id" in root:
            return root["volume_id"]
        if not server.get("volume_backed"):
            return "" if "volume_backed" in server else None
        # With no device names, take the only volume, or the only one that was made from an image.
        attached = self._inventory.volumes_of(server["id"])
        if len(attached) > 1:
            attached = [key for key in attached if self._is_from_an_image(key)]
        return attached[0] if len(attached) == 1 else PLACEHOLDER_ID

    def _is_from_an_image(self, volume_id: str) -> bool:
        try:
            return self._lookups().get(Kind.VOLUME, volume_id).get("image", NO_IMAGE)["present"]
        except GapError:
            return False

    def _lookups(self) -> Lookups:
        return Lookups(_ADMIN, self._inventory, {})

    def _verdict(self, recreation: Recreation, source: _BeforeCreation) -> Verdict:
        decision = self._judge.judge(recreation.call, source, self._now)
        unknown = recreation.unknown + (_FROM_THE_ROOT if source.lacks_root else ())
        if not unknown:
            return decision.verdict
        facts = _without(decision.facts, unknown)
        return decide(self._judge.policies, decision.request, facts, self._now)


def _unknown(what: str) -> Gap:
    return Gap("unrecorded", 503, f"The inventory does not hold {what}.")


def _without(facts: Facts, paths: tuple[str, ...]) -> Facts:
    values = dict(facts.values)
    for path in paths:
        values = _removed(values, path.split("."))
    return facts._replace(values=values, gaps={**{p: _unknown(p) for p in paths}, **facts.gaps})


def _removed(value: Json, names: list[str]) -> Json:
    if isinstance(value, list):
        return [_removed(item, names) for item in value]
    first, *rest = names
    if rest and first in value:
        return value | {first: _removed(value[first], rest)}
    return {name: item for name, item in value.items() if name != first}


def _scanned(
    kind: Literal["flavor", "server"],
    fact: Flavor | Server,
    verdicts: Iterable[Verdict],
    unchecked: tuple[str, ...] = (),
) -> Scanned:
    violations: tuple[Violation, ...] = ()
    warnings: tuple[Violation, ...] = ()
    is_sure = not unchecked
    for verdict in verdicts:
        if not verdict.allowed and not verdict.outcomes:
            unchecked, is_sure = (*unchecked, f"({verdict.violations[0].message})"), False
        for outcome in verdict.outcomes:
            if outcome.result in ("passed", "skipped") or outcome.exception:
                continue
            if outcome.gap in ("unrecorded", "unavailable"):
                unchecked += (outcome.rule,)
                is_sure = is_sure and outcome.mode != "deny"
            elif outcome.mode == "deny":
                violations += outcome.violations
            else:
                warnings += outcome.violations
    result: Result = "allowed"
    if violations:
        result = "denied"
    elif not is_sure:
        result = "undecidable"
    elif warnings:
        result = "warned"
    return Scanned(
        kind,
        fact["id"],
        fact.get("name", ""),
        str(fact.get("project_id", "")),
        result,
        tuple(dict.fromkeys(violations)),
        tuple(dict.fromkeys(warnings)),
        tuple(dict.fromkeys(unchecked)),
    )
