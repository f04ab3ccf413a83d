"""Judge what already exists.

A `resource` rule judges each thing as it is. A rule with `operations` judges the calls that would
create a flavor or a server again today.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple, cast

from webhook.calls import NO_REDACTION
from webhook.calls.gathering import as_new_server, gather_existing
from webhook.facts.inventory import Inventory
from webhook.judge import Judge
from webhook.model import Caller, Fact, Facts, Gap, Json, Outcome, Verdict, Violation
from webhook.model.facts import OF_SUBJECT
from webhook.model.request import ResourceType
from webhook.model.resources import Kind, Lookup, Resource
from webhook.policy import PolicySet, decide
from webhook.policy.compiled_rule import IN_ITS_TEXT
from webhook.policy.explain import explain_outcome
from webhook.policy.scope import Target, existing
from webhook.policy.withholding import withheld
from webhook.resources.flavor import FLAVOR, Flavor, with_extra_specs
from webhook.resources.image import IMAGE, NO_IMAGE
from webhook.resources.root_volume import ROOT_VOLUME
from webhook.resources.security_group import SECURITY_GROUP
from webhook.resources.server import SERVER, Server
from webhook.resources.volume import VOLUME, read_volume
from webhook.services.registry import DEFAULT_SERVICE, SERVICES
from webhook.services.service import Service
from webhook.tools.report.outcomes import (
    REQUEST,
    Reason,
    RuleOutcome,
    one_for_each_rule,
    reason_for,
)
from webhook.tools.scan.calls import (
    PLACEHOLDER_ID,
    Recreation,
    boot_call,
    flavor_calls,
)
from webhook.tools.scan.schemas import reads_only
from webhook.variables.lookups import GapError, Lookups

Result = Literal["denied", "undecidable", "warned", "allowed"]

# Lookups are made as an admin. Whatever a server uses was visible to its owner at its boot.
_ADMIN = Caller(roles=("admin",))
_FLAVOR_KINDS = {DEFAULT_SERVICE: FLAVOR} | {
    each: each.kinds[FLAVOR] for each in SERVICES.values() if FLAVOR in each.kinds
}
_PARTS: dict[ResourceType, Lookup[Resource]] = {"volume": VOLUME, "security-group": SECURITY_GROUP}
_AFTER_THE_BOOT = ("new_server", "usage")  # taken from the server itself, not from its made-up boot
_FROM_THE_ROOT = ("image", "boot.disks.image", "boot.disks.size_gb")  # unknown if it is deleted


class Scanned(NamedTuple):
    kind: ResourceType
    id: str
    name: str
    project_id: str
    result: Result
    violations: tuple[Violation, ...]
    warnings: tuple[Violation, ...]  # of rules in warn or audit mode
    unchecked: tuple[str, ...]  # rules that need what the inventory does not hold
    outcomes: tuple[Reason, ...]  # of each rule that did not pass; reports count these

    def to_json(self) -> dict[str, Json]:
        return self._asdict() | {
            "outcomes": [reason.to_json() for reason in self.outcomes],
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
        if kind in _FLAVOR_KINDS.values() and self._flavor:
            return self._flavor
        if found := self._inventory.look(kind, key, _ADMIN):
            return found
        if kind not in (IMAGE, VOLUME):
            return _unknown(f"{kind} {key}")
        # Images are often deleted after use. Whether the root is local is still known.
        self.lacks_root = True
        return NO_IMAGE if kind == IMAGE else read_volume({"id": key})


class Scanner:
    def __init__(self, policies: PolicySet, inventory: Inventory, now: datetime) -> None:
        self._judge = Judge(policies, redaction=NO_REDACTION)  # the inventory is redacted
        self._inventory, self._now = inventory, now

    def flavors(self, roles: tuple[str, ...]) -> Iterator[Scanned]:
        caller = Caller(roles=roles)
        for service, flavor in self._flavors():
            # Nova makes a flavor without extra specs, which a second call then sets.
            bare = None if service.dialect else with_extra_specs(flavor, {})
            source = _BeforeCreation(self._inventory, caller, bare)
            outcomes = [o for c in flavor_calls(flavor, service) for o in self._of_call(c, source)]
            outcomes += self._as_it_is(service, "flavor", flavor["id"])
            unseen = () if "extra_specs" in flavor else ("(its extra specs are hidden)",)
            yield _scanned("flavor", flavor, outcomes, unseen)

    def servers(self, roles: tuple[str, ...]) -> Iterator[Scanned]:
        service_of = {flavor["id"]: service for service, flavor in self._flavors()}
        for server in self._inventory.all(SERVER):
            flavor = server.get("flavor", Flavor(id=""))
            caller = Caller(project_id=server.get("project_id", ""), roles=roles)
            source = _BeforeCreation(self._inventory, caller, flavor if "vcpus" in flavor else None)
            service = service_of.get(flavor["id"], DEFAULT_SERVICE)
            boot = boot_call(server, self._root_volume(server), service)
            if service is DEFAULT_SERVICE:  # only its servers have variables
                outcomes = self._of_call(boot, source, server["id"])
                outcomes += self._as_it_is(service, "server", server["id"])
            else:
                outcomes = self._of_call(boot, source)
            yield _scanned("server", server, outcomes)

    def parts(self) -> Iterator[Scanned]:
        """Volumes and the like. A kind that no `resource` rule is about is left out."""
        rules = self._judge.policies.rules
        for resource, kind in _PARTS.items():
            if any(rule.resource == resource and rule.steps for rule in rules):
                for fact in self._inventory.all(kind):
                    reasons = self._as_it_is(DEFAULT_SERVICE, resource, fact["id"])
                    yield _scanned(resource, fact, reasons)

    def _flavors(self) -> Iterator[tuple[Service, Flavor]]:
        for service, kind in _FLAVOR_KINDS.items():
            yield from (
                (service, flavor) for flavor in cast(Iterable[Flavor], self._inventory.all(kind))
            )

    def _root_volume(self, server: Server) -> str | None:
        """The id of a server's root volume: "" if its root is local, None if that is not known."""
        root = self._lookups().get(ROOT_VOLUME, server["id"])
        if "volume_id" in root:
            return root["volume_id"]
        if not server.get("volume_backed"):
            return "" if "volume_backed" in server else None
        # With no device names, take the only volume, or the only one that was made from an image.
        attached = server.get("volume_ids", ())
        if len(attached) > 1:
            attached = [key for key in attached if self._is_from_an_image(key)]
        return attached[0] if len(attached) == 1 else PLACEHOLDER_ID

    def _is_from_an_image(self, volume_id: str) -> bool:
        try:
            return self._lookups().get(VOLUME, volume_id).get("image", NO_IMAGE)["present"]
        except GapError:
            return False

    def _lookups(self) -> Lookups:
        return Lookups(_ADMIN, self._inventory, {})

    def _as_it_is(self, service: Service, resource: ResourceType, key: str) -> list[Reason]:
        verdict, facts = self._judge.judge_existing(
            service.name, resource, key, _ADMIN, self._inventory, self._now
        )
        return list(self._reasons(verdict, existing(service.name, resource), None, facts))

    def _reasons(
        self, verdict: Verdict, target: Target, body: Json, facts: Facts
    ) -> Iterator[Reason]:
        for outcome in verdict.outcomes:
            if outcome.result in ("passed", "skipped"):
                continue
            reason = reason_for(outcome, verdict.exceptions, is_unknown=_is_unknown(outcome))
            if reason.outcome.effect != "undecidable":
                policies = self._judge.policies
                told = explain_outcome(policies, outcome, target, body, facts, self._now)
                reason = reason.explained(told)
            yield reason

    def _of_call(
        self, recreation: Recreation, source: _BeforeCreation, server_id: str = ""
    ) -> list[Reason]:
        policies = self._judge.policies
        decision = self._judge.judge(recreation.call, source, self._now)
        verdict, facts = decision.verdict, decision.facts
        if not verdict.allowed and not verdict.outcomes:
            return [Reason(RuleOutcome(REQUEST, "deny", "undecidable"), verdict.violations)]
        facts = self._with_server(facts, server_id) if server_id else facts
        unknown = recreation.unknown + (_FROM_THE_ROOT if source.lacks_root else ())
        if facts is not decision.facts or unknown:
            facts = withheld(facts, {path: _unknown(path) for path in unknown})
            verdict = decide(policies, decision.request, facts, self._now)
        outcomes = tuple(
            outcome
            if outcome.result == "skipped" or reads_only(rule.schema, recreation.known_keys)
            else outcome._replace(result="errored", violations=(), gap="unrecorded")
            for outcome in verdict.outcomes
            if not (rule := policies.rule(outcome.rule)).resource
        )
        request = decision.request
        target = Target(request.service, request.operation)
        return list(self._reasons(verdict._replace(outcomes=outcomes), target, request.body, facts))

    def _with_server(self, facts: Facts, server_id: str) -> Facts:
        needs = self._judge.policies.needs(DEFAULT_SERVICE.name, "boot") or ()
        after = [path for path in needs if path.startswith(_AFTER_THE_BOOT)]
        if not after:
            return facts
        reads = frozenset(OF_SUBJECT + path.removeprefix("new_") for path in after)
        found = gather_existing(
            DEFAULT_SERVICE.name, "server", server_id, _ADMIN, reads, self._inventory
        )
        real = as_new_server(found.subjects[0].after)
        values = {name: v for name, v in facts.values.items() if name not in _AFTER_THE_BOOT}
        values |= {name: v for name, v in real.values.items() if name in _AFTER_THE_BOOT}
        gaps = {at: gap for at, gap in facts.gaps.items() if not at.startswith(_AFTER_THE_BOOT)}
        return facts._replace(values=values, gaps=gaps | dict(real.gaps), choices=())


def _unknown(what: str) -> Gap:
    return Gap("unrecorded", 503, f"The inventory does not hold {what}.")


def _is_unknown(outcome: Outcome) -> bool:
    """Whether the rule's result depends on something that the inventory does not hold."""
    lacks_a_fact = outcome.gap in ("unrecorded", "unavailable")
    return lacks_a_fact and not (outcome.exception or _has_failed(outcome))


def _has_failed(outcome: Outcome) -> bool:
    """Whether the rule did fail, and the unknown value was needed only for its message."""
    return outcome.result == "failed" and outcome.error.startswith(IN_ITS_TEXT)


def _scanned(
    kind: ResourceType,
    fact: Resource,
    reasons: list[Reason],
    unchecked: tuple[str, ...] = (),
) -> Scanned:
    violations: tuple[Violation, ...] = ()
    warnings: tuple[Violation, ...] = ()
    is_sure = not unchecked
    for reason in reasons:
        outcome = reason.outcome
        if outcome.effect == "undecidable":
            is_rule = outcome.rule != REQUEST
            unchecked += (outcome.rule if is_rule else f"({reason.violations[0].message})",)
            is_sure = is_sure and outcome.mode != "deny"
        elif outcome.effect == "denied":
            violations += reason.violations
        elif outcome.effect != "exempt":
            warnings += reason.violations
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
        str(fact.get("name", "")),
        str(fact.get("project_id", "")),
        result,
        tuple(dict.fromkeys(violations)),
        tuple(dict.fromkeys(warnings)),
        tuple(dict.fromkeys(unchecked)),
        one_for_each_rule(reasons),
    )
