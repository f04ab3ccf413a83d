"""Judge what already exists.

A `resource` rule judges each thing as it is. A rule with `operations` judges the calls that would
create a flavor or a server again today.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Literal, NamedTuple, cast

from webhook.calls import NO_REDACTION, gather, read
from webhook.calls.gathering import as_new_server, gather_existing
from webhook.facts.inventory import Inventory
from webhook.judge import Judge
from webhook.model import Caller, Facts, Json, Outcome, Verdict, Violation
from webhook.model.facts import OF_SUBJECT
from webhook.model.request import ResourceType
from webhook.model.resources import Lookup, Resource
from webhook.policy import PolicySet, decide
from webhook.policy.compiled_rule import IN_ITS_TEXT
from webhook.policy.explain import explain_outcome
from webhook.policy.masked_reads import MaskedValueError
from webhook.policy.scope import Target, existing
from webhook.policy.withholding import withheld
from webhook.resources.flavor import FLAVOR, Flavor, with_extra_specs
from webhook.resources.image import NO_IMAGE
from webhook.resources.project import PROJECT
from webhook.resources.root_volume import ROOT_VOLUME
from webhook.resources.security_group import SECURITY_GROUP
from webhook.resources.server import SERVER, Server
from webhook.resources.volume import VOLUME
from webhook.services.registry import DEFAULT_SERVICE
from webhook.services.service import Service
from webhook.tools.report.outcomes import (
    REQUEST,
    Reason,
    RuleOutcome,
    RuleType,
    one_for_each_rule,
    reason_for,
)
from webhook.tools.report.words import plural
from webhook.tools.scan.calls import (
    PLACEHOLDER_ID,
    Recreation,
    boot_call,
    flavor_calls,
)
from webhook.tools.scan.schemas import reads_only
from webhook.tools.scan.sources import ADMIN, FLAVOR_KINDS, BeforeCreation, Noting, not_held
from webhook.variables.lookups import GapError, Lookups

Result = Literal["denied", "undecidable", "warned", "exempt", "allowed"]

_PARTS: dict[ResourceType, Lookup[Resource]] = {"volume": VOLUME, "security-group": SECURITY_GROUP}
_MADE_BY_CALLS: list[tuple[Lookup[Resource], ResourceType, tuple[str, ...]]] = [
    (FLAVOR, "flavor", ("flavor-create", "flavor-update")),
    (SERVER, "server", ("boot",)),
]
_AFTER_THE_BOOT = ("new_server", "usage")  # taken from the server itself, not from its made-up boot
_UNJUDGED = RuleOutcome(REQUEST, "deny", "undecidable", rule_type="operations")
_HIDDEN_SPECS = Reason(_UNJUDGED, (Violation(REQUEST, "its extra specs are hidden"),))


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


class Scanner:
    def __init__(
        self, policies: PolicySet, inventory: Inventory, now: datetime, *, explains: bool = False
    ) -> None:
        """With `explains`, each outcome also has the values that its rule read."""
        self._judge = Judge(policies)
        self._inventory, self._now, self._explains = inventory, now, explains
        self._source = Noting(inventory)
        self._bare_servers = 0  # that were listed without their details

    def incomplete(self) -> list[str]:
        """Why the scan may have missed something. Ask after it: only the lists it used count."""
        inventory, policies = self._inventory, self._judge.policies
        judged = [kind for _, kind in self._judged_parts()]
        for kind, resource, operations in _MADE_BY_CALLS:
            is_called = any(policies.needs(DEFAULT_SERVICE.name, o) is not None for o in operations)
            judged += [kind] * (is_called or self._has_rule(resource))
        used = self._source.collections | {kind.collection for kind in judged}
        reasons = {key: inventory.why_incomplete(key) for key in sorted(used)}
        for kind in judged:
            if not (reasons[key := kind.collection] or inventory.has_list(kind)):
                reasons[key] = f"The inventory has no list of {key}. Write [] if there are none."
        if self._bare_servers and SERVER in judged and not reasons[SERVER.collection]:
            what = plural(self._bare_servers, "server")
            reasons[SERVER.collection] = f"There are no details of {what}, as when a cell is down."
        return list(dict.fromkeys(filter(None, reasons.values())))

    def flavors(self, roles: tuple[str, ...]) -> Iterator[Scanned]:
        caller = Caller(roles=roles)
        for service, flavor in self._flavors():
            # Nova makes a flavor without extra specs, which a second call then sets.
            bare = None if service.dialect else with_extra_specs(flavor, {})
            source = BeforeCreation(self._source, caller, bare)
            outcomes = [o for c in flavor_calls(flavor, service) for o in self._of_call(c, source)]
            outcomes += self._as_it_is(service, "flavor", flavor["id"])
            outcomes += [] if "extra_specs" in flavor else [_HIDDEN_SPECS]
            yield _scanned("flavor", flavor, outcomes)

    def servers(self, roles: tuple[str, ...]) -> Iterator[Scanned]:
        service_of = {flavor["id"]: service for service, flavor in self._flavors()}
        for server in self._inventory.all(SERVER):
            self._bare_servers += "name" not in server
            flavor = server.get("flavor", Flavor(id=""))
            caller, root = self._owner(server, roles), self._root_volume(server)
            source = BeforeCreation(
                self._source, caller, flavor if "vcpus" in flavor else None, root
            )
            service = service_of.get(flavor["id"], DEFAULT_SERVICE)
            boot = boot_call(server, root, service)
            if service is DEFAULT_SERVICE:  # only its servers have variables
                outcomes = self._of_call(boot, source, server["id"])
                outcomes += self._as_it_is(service, "server", server["id"])
            else:
                outcomes = self._of_call(boot, source)
            yield _scanned("server", server, outcomes)

    def parts(self) -> Iterator[Scanned]:
        """Volumes and the like. A kind that no `resource` rule is about is left out."""
        for resource, kind in self._judged_parts():
            for fact in self._inventory.all(kind):
                reasons = self._as_it_is(DEFAULT_SERVICE, resource, fact["id"])
                yield _scanned(resource, fact, reasons)

    def _judged_parts(self) -> list[tuple[ResourceType, Lookup[Resource]]]:
        return [(resource, kind) for resource, kind in _PARTS.items() if self._has_rule(resource)]

    def _has_rule(self, resource: ResourceType) -> bool:
        return any(rule.resource == resource and rule.steps for rule in self._judge.policies.rules)

    def _owner(self, server: Server, roles: tuple[str, ...]) -> Caller:
        """The caller who would boot it again. A field that is not known is empty."""
        project_id = server.get("project_id", "")
        found = self._inventory.look(PROJECT, project_id, ADMIN)
        project = found if isinstance(found, Mapping) else {}
        return Caller(
            user_id=server.get("user_id", ""),
            project_id=project_id,
            project_name=str(project.get("name", "")),
            domain_id=str(project.get("domain_id", "")),
            roles=roles,
        )

    def _flavors(self) -> Iterator[tuple[Service, Flavor]]:
        for service, kind in FLAVOR_KINDS.items():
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
        return Lookups(ADMIN, self._inventory, {})

    def _as_it_is(self, service: Service, resource: ResourceType, key: str) -> list[Reason]:
        target = existing(service.name, resource)
        if self._judge.policies.needs(*target) is None:
            return []
        verdict, facts = self._judge.judge_existing(
            service.name, resource, key, ADMIN, self._source, self._now
        )
        return list(self._reasons(verdict, target, None, facts))

    def _reasons(
        self, verdict: Verdict, target: Target, body: Json, facts: Facts
    ) -> Iterator[Reason]:
        for outcome in verdict.outcomes:
            if outcome.result in ("passed", "skipped"):
                continue
            policies = self._judge.policies
            rule_type: RuleType = (
                "resource" if policies.rule(outcome.rule).resource else "operations"
            )
            is_unknown = _is_unknown(outcome, rule_type)
            reason = reason_for(outcome, verdict.exceptions, is_unknown=is_unknown)
            reason = reason._replace(outcome=reason.outcome._replace(rule_type=rule_type))
            if self._explains and not is_unknown:
                told = explain_outcome(policies, outcome, target, body, facts, self._now)
                reason = reason.explained(told)
            yield reason

    def _of_call(
        self, recreation: Recreation, source: BeforeCreation, server_id: str = ""
    ) -> list[Reason]:
        """Judge a made-up call by the rules with `operations`."""
        policies = self._judge.policies
        request = read(recreation.call, NO_REDACTION)  # the inventory is redacted
        needs = None if request.fault else policies.needs_of(request)
        facts = gather(request, source.caller, needs or frozenset(), source)
        facts = facts._replace(subjects=())  # `resource` rules judge the thing itself instead
        facts = self._with_server(facts, server_id) if server_id and needs else facts
        unknown = (*recreation.unknown, *source.unknown)
        facts = withheld(facts, {path: not_held(path) for path in unknown})
        verdict = decide(policies, request, facts, self._now)
        if not verdict.allowed and not verdict.outcomes:
            return [Reason(_UNJUDGED, verdict.violations)]
        outcomes = tuple(
            outcome
            if outcome.result == "skipped" or reads_only(rule.schema, recreation.known_keys)
            else outcome._replace(result="errored", violations=(), gap="unrecorded")
            for outcome in verdict.outcomes
            if not (rule := policies.rule(outcome.rule)).resource
        )
        target = Target(request.service, request.operation)
        return list(self._reasons(verdict._replace(outcomes=outcomes), target, request.body, facts))

    def _with_server(self, facts: Facts, server_id: str) -> Facts:
        needs = self._judge.policies.needs(DEFAULT_SERVICE.name, "boot") or ()
        after = [path for path in needs if path.startswith(_AFTER_THE_BOOT)]
        if not after:
            return facts
        reads = frozenset(OF_SUBJECT + path.removeprefix("new_") for path in after)
        found = gather_existing(
            DEFAULT_SERVICE.name, "server", server_id, ADMIN, reads, self._source
        )
        real = as_new_server(found.subjects[0].after)
        values = {name: v for name, v in facts.values.items() if name not in _AFTER_THE_BOOT}
        values |= {name: v for name, v in real.values.items() if name in _AFTER_THE_BOOT}
        gaps = {at: gap for at, gap in facts.gaps.items() if not at.startswith(_AFTER_THE_BOOT)}
        return facts._replace(values=values, gaps=gaps | dict(real.gaps), choices=())


def _is_unknown(outcome: Outcome, rule_type: RuleType) -> bool:
    """Whether the rule's result depends on something that the inventory does not hold.

    Any other gap, such as a masked value, refuses a call. It does not show that a thing is broken.
    """
    if rule_type == "resource":
        is_masked = any(each.hint == MaskedValueError.hint for each in outcome.violations)
        lacks_a_fact = bool(outcome.gap) or is_masked
    else:
        lacks_a_fact = outcome.gap in ("unrecorded", "unavailable")
    return lacks_a_fact and not (outcome.exception or _has_failed(outcome))


def _has_failed(outcome: Outcome) -> bool:
    """Whether the rule did fail, and the unknown value was needed only for its message."""
    return outcome.result == "failed" and outcome.error.startswith(IN_ITS_TEXT)


def _scanned(kind: ResourceType, fact: Resource, reasons: list[Reason]) -> Scanned:
    unchecked: tuple[str, ...] = ()
    violations: tuple[Violation, ...] = ()
    warnings: tuple[Violation, ...] = ()
    is_sure = True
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
    elif any(reason.outcome.effect == "exempt" for reason in reasons):
        result = "exempt"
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
