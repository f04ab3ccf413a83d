"""Judge what already exists, by the calls that would make it again today."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple
from urllib.parse import quote

from webhook.compute import NO_REDACTION, resources
from webhook.compute.microversions import LATEST_MICROVERSION, VERSION_HEADER
from webhook.facts.inventory import Inventory
from webhook.judge import Judge
from webhook.model import Call, Caller, Fact, Facts, Gap, Json, Verdict, Violation
from webhook.model.resources import NO_IMAGE
from webhook.policy import PolicySet, decide

_HEADERS = {VERSION_HEADER: f"compute 2.{LATEST_MICROVERSION}"}
_SEES_ALL = Caller(roles=("admin",))  # what exists was visible when it was made
_UNKNOWN = "00000000-0000-0000-0000-000000000000"

# An inventory does not say how a server was asked for. Rules that read these are not checked.
_NOT_KEPT = ("request.body", "boot.networks")
_FROM_THE_ROOT = ("image", "boot.disks.image", "boot.disks.size_gb")


class Scanned(NamedTuple):
    kind: Literal["flavor", "server"]
    id: str
    name: str
    project_id: str
    result: Literal["denied", "undecidable", "warned", "allowed"]
    violations: tuple[Violation, ...]
    warnings: tuple[Violation, ...]  # of rules in warn or audit mode
    unchecked: tuple[str, ...]  # rules that need what the inventory does not hold

    def to_json(self) -> dict[str, Json]:
        return self._asdict() | {
            "violations": [violation._asdict() for violation in self.violations],
            "warnings": [warning._asdict() for warning in self.warnings],
        }


class _Remaking:
    """The inventory as it would be if one flavor or server were not yet in it."""

    def __init__(self, inventory: Inventory, caller: Caller, flavor: Fact | None) -> None:
        self._inventory, self._caller, self._flavor = inventory, caller, flavor
        self.lacks_root = False

    def identify(self, token: str | None) -> Caller:
        return self._caller

    def look(self, kind: str, key: str, caller: Caller) -> Fact | Gap | None:
        if kind.endswith(("-name", "-id")):
            return None
        if kind in ("flavor", "mogan-flavor") and self._flavor:
            return self._flavor
        if found := self._inventory.look(kind, key, _SEES_ALL):
            return found
        if kind not in ("image", "volume"):
            return _unknown(f"{kind} {key}")
        # Images are often deleted after use. Where the root lives is known all the same.
        self.lacks_root = True
        return NO_IMAGE if kind == "image" else resources.volume({"id": key})


class Scanner:
    def __init__(self, policies: PolicySet, inventory: Inventory, now: datetime) -> None:
        self._judge = Judge(policies, redaction=NO_REDACTION)  # the inventory is redacted
        self._inventory, self._now = inventory, now

    def flavors(self, roles: tuple[str, ...]) -> Iterator[Scanned]:
        caller = Caller(roles=roles)
        for flavor in self._inventory.all("flavor"):
            bare = resources.with_extra_specs(flavor, {})
            source = _Remaking(self._inventory, caller, bare)
            verdicts = [self._verdict(call, source) for call in _flavor_calls(flavor)]
            unseen = () if "extra_specs" in flavor else ("(its extra specs are hidden)",)
            yield _scanned("flavor", flavor, verdicts, unseen)
        for flavor in self._inventory.all("mogan-flavor"):
            body = {key: flavor[key] for key in ("name", "resources", "is_public", "disabled")}
            call = Call("POST", "/v1/flavors", {}, body | {"description": flavor["name"]})
            source = _Remaking(self._inventory, caller, None)
            yield _scanned("flavor", flavor, [self._verdict(call, source)])

    def servers(self, roles: tuple[str, ...]) -> Iterator[Scanned]:
        bare_metal = {flavor["id"] for flavor in self._inventory.all("mogan-flavor")}
        for server in self._inventory.all("server"):
            flavor = server.get("flavor", {})
            caller = Caller(project_id=server["project_id"], roles=roles)
            source = _Remaking(self._inventory, caller, flavor if "vcpus" in flavor else None)
            call = self._boot(server, flavor.get("id") or _UNKNOWN, flavor.get("id") in bare_metal)
            yield _scanned("server", server, [self._verdict(call, source, _NOT_KEPT)])

    def _boot(self, server: Fact, flavor_id: str, on_mogan: bool) -> Call:
        asked = {"name": server["name"] or server["id"], "metadata": server["metadata"]}
        if server["availability_zone"]:
            asked["availability_zone"] = server["availability_zone"]
        image_id = server["image_id"] or _UNKNOWN
        if on_mogan:
            asked |= {"flavor_uuid": flavor_id, "image_uuid": image_id}
            return Call("POST", "/v1/servers", {}, {"server": asked})
        asked["flavorRef"] = flavor_id
        if server["volume_backed"]:
            root = {"source_type": "volume", "destination_type": "volume", "boot_index": 0}
            asked["block_device_mapping_v2"] = [root | {"uuid": self._root_volume(server)}]
        else:
            asked["imageRef"] = image_id
        return Call("POST", "/v2.1/servers", _HEADERS, {"server": asked})

    def _root_volume(self, server: Fact) -> str:
        """Nova does not say which it is: it is the only one, or the only one made from an image."""
        attached = self._inventory.volumes_of(server["id"])
        if len(attached) > 1:
            volumes = [self._inventory.look("volume", key, _SEES_ALL) for key in attached]
            attached = [
                volume["id"]
                for volume in volumes
                if isinstance(volume, dict) and volume["image"]["present"]
            ]
        return attached[0] if len(attached) == 1 else _UNKNOWN

    def _verdict(self, call: Call, source: _Remaking, unknown: tuple[str, ...] = ()) -> Verdict:
        decision = self._judge.judge(call, source, self._now)
        unknown += _FROM_THE_ROOT if source.lacks_root else ()
        if not unknown:
            return decision.verdict
        facts = _without(decision.facts, unknown)
        return decide(self._judge.policies, decision.request, facts, self._now)


def _flavor_calls(flavor: Fact) -> Iterator[Call]:
    body = {
        "name": flavor["name"],
        "id": flavor["id"],
        "vcpus": flavor["vcpus"],
        "ram": flavor["ram_mb"],
        "disk": flavor["disk_gb"],
        "swap": flavor["swap_mb"],
        "rxtx_factor": flavor["rxtx_factor"],
        "OS-FLV-EXT-DATA:ephemeral": flavor["ephemeral_gb"],
        "os-flavor-access:is_public": flavor["is_public"],
    }
    if resources.is_marked_by_key(flavor):
        body["local_disks"] = False
    yield Call("POST", "/v2.1/flavors", _HEADERS, {"flavor": body})
    if specs := flavor.get("extra_specs"):
        path = f"/v2.1/flavors/{quote(flavor['id'], safe='')}/os-extra_specs"
        yield Call("POST", path, _HEADERS, {"extra_specs": specs})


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
    fact: Fact,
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
    return Scanned(
        kind,
        fact["id"],
        fact["name"],
        fact.get("project_id", ""),
        "denied"
        if violations
        else "undecidable"
        if not is_sure
        else "warned"
        if warnings
        else "allowed",
        tuple(dict.fromkeys(violations)),
        tuple(dict.fromkeys(warnings)),
        tuple(dict.fromkeys(unchecked)),
    )
