"""A loaded set of policies: frozen, and named by the hash of its content."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from operator import itemgetter
from pathlib import Path

from webhook.calls.catalog import BY_NAME, RESOURCE_VARIABLES, SERVICE_NAMES, operations_of
from webhook.cel import open_engine
from webhook.documents import Document
from webhook.model import Diagnostic, Json, LoadError, Request, did_you_mean
from webhook.model.facts import OF_KIND
from webhook.policy.defaults.filling import Defaults
from webhook.policy.dependencies import Dependencies
from webhook.policy.exemptions import Exemption
from webhook.policy.pending.counts import reads_counts
from webhook.policy.plan import make_plans
from webhook.policy.policies import Policy, compile_policy
from webhook.policy.rules import Rule
from webhook.policy.scope import Shared, Target, existing
from webhook.policy.spec import Spec

SNAPSHOT_FORMAT = 1


class PolicySet:
    """The compiled policies and Exceptions that are loaded together. It never changes.

    Its `hash` covers all that affects a verdict, and so leaves out the revision, file names and
    Tests.
    """

    def __init__(
        self,
        engine: str,
        policies: Iterable[Policy],
        exceptions: Iterable[Exemption] = (),
        tests: Iterable[Document] = (),
        schema_files: Iterable[Path] = (),
        shared: Shared | None = None,
        revision: str = "",
    ) -> None:
        self.revision = revision
        self.shared = shared or Shared()
        self.engine = engine
        self.policies = tuple(sorted(policies, key=lambda policy: policy.name))
        self.exceptions = tuple(sorted(exceptions, key=lambda exception: exception.name))
        self.tests = tuple(tests)
        self.schema_files = tuple(schema_files)  # they may lie outside the policy folders
        self._exceptions_to: dict[str, list[Exemption]] = defaultdict(list)
        for exception in self.exceptions:
            for name in exception.rules:
                self._exceptions_to[name].append(exception)
        self.rules = tuple(self._guarding(rule) for each in self.policies for rule in each.rules)
        self._rules_by_name = {rule.name: rule for rule in self.rules}
        self.defaults = tuple(default for each in self.policies for default in each.defaults)
        self.filling = Defaults(self.defaults, self._exceptions_to)
        content = json.dumps(self.snapshot(), sort_keys=True, separators=(",", ":"))
        self.hash = hashlib.sha256(content.encode()).hexdigest()[:32]
        targets = [Target(each, name) for each in SERVICE_NAMES for name in operations_of(each)]
        targets += [
            existing(service, kind) for service in SERVICE_NAMES for kind in RESOURCE_VARIABLES
        ]
        self.plans = make_plans(targets, self.rules, self._exceptions_to, open_engine(engine))

    def _guarding(self, rule: Rule) -> Rule:
        """The rule, extended to the calls that could take a thing out of one of its Exceptions."""
        exceptions = self._exceptions_to[rule.name] if rule.resource else ()
        return rule.also_guarding([path for e in exceptions for path in e.reads_of_subject(rule)])

    def needs(self, service: str, operation: str) -> frozenset[str] | None:
        """The dotted paths that its rules may read; None if no rule governs the operation."""
        plan = self.plans.get((service, operation))
        return plan.needs if plan else None

    def needs_of(self, request: Request) -> frozenset[str] | None:
        """The same for one well-formed request, whose body may leave some rules unaffected."""
        key = request.service, request.operation
        plan, operation = self.plans.get(key), BY_NAME.get(key)
        if not (plan and plan.needs and operation):
            return plan.needs if plan else None
        return plan.needs_if(operation.variables.creates_in(request), operation.changes_in(request))

    @cached_property
    def needs_store(self) -> bool:
        """Whether parallel calls could break an enforced rule, were it not for reservations."""
        needs = {need for plan in self.plans.values() for need in plan.enforced_needs}
        return any(need.startswith(OF_KIND) for need in needs) or reads_counts(needs)

    def enforced_rules(self, service: str, operation: str) -> list[str]:
        """The names of the rules that can deny an operation."""
        target = Target(service, operation)
        return [rule.name for rule in self.rules if rule.mode == "deny" and target in rule.steps]

    def rule(self, name: str) -> Rule:
        return self._rules_by_name[name]

    def denial_status(self, rule: str) -> int:
        return self._rules_by_name[rule].clauses.status

    def dependencies(self, rule: str, request: Request, now: datetime) -> Dependencies:
        """What a rule that judges this request may read."""
        found, target = (
            self._rules_by_name[rule],
            Target(request.service, request.operation),
        )
        in_force = [each for each in self._exceptions_to[rule] if now < each.expires]
        return Dependencies(
            found.steps[target].code.node,
            tuple(each.condition(target, found.resource).node for each in in_force),
            found.schema,
        )

    def warnings(self, now: datetime) -> list[Diagnostic]:
        return [exception.expired() for exception in self.exceptions if exception.expires <= now]

    def snapshot(self) -> Json:
        """Everything that affects its verdicts, as JSON that `restore` takes."""
        documents = [part for p in self.policies for part in (p.document.data, p.config)]
        documents += [exception.document.data for exception in self.exceptions]
        documents += sorted((each.data for each in self.shared.documents), key=itemgetter("name"))
        return {"format": SNAPSHOT_FORMAT, "documents": documents}

    def describe(self) -> Json:
        return {
            "policy_set": self.hash,
            "revision": self.revision,
            "engine": self.engine,
            "policies": [
                {
                    "name": policy.name,
                    "description": policy.description,
                    "file": policy.document.file,
                    "params": policy.params,
                    "rules": [
                        {
                            "name": rule.name,
                            "description": rule.description,
                            "mode": rule.mode,
                            "resource": rule.resource,
                            "operations": list(rule.operations),
                            "changed_elsewhere": rule.changed_elsewhere,
                            "services": list(rule.judged_services),
                        }
                        for rule in (self.rule(each.name) for each in policy.rules)
                    ],
                    "defaults": [
                        {
                            "name": default.name,
                            "description": default.description,
                            "mode": default.mode if default.is_live else "off",
                            "fields": [setting.field for setting in default.settings],
                        }
                        for default in policy.defaults
                    ],
                }
                for policy in self.policies
            ],
            "exceptions": [
                {
                    "name": e.name,
                    "rules": sorted(e.rules),
                    "reason": e.reason,
                    "expires": e.expires_text,
                }
                for e in self.exceptions
            ],
        }

    def only(self, names: Iterable[str]) -> PolicySet:
        """The set with just these policies."""
        chosen = set(names)
        return self._with([policy for policy in self.policies if policy.name in chosen])

    def with_params(self, params: Mapping[str, Mapping[str, Json]]) -> PolicySet:
        """The set with these params in place of what its Configs say. Raises LoadError."""
        policies = {policy.name: policy for policy in self.policies}
        diagnostics: list[Diagnostic] = []
        for name, values in params.items():
            if name not in policies:
                hint = did_you_mean(name, policies)
                diagnostics.append(
                    Diagnostic(
                        "params", 1, 1, f"there is no policy {name}", hint, code="unknown-policy"
                    )
                )
                continue
            old = policies[name]
            data = {**old.config, "params": {**old.config["params"], **values}}
            config = Spec(Document("params", data), "Config", diagnostics)
            spec = Spec(old.document, "Policy", diagnostics)
            policies[name] = compile_policy(
                spec, [config], open_engine(self.engine), None, self.shared
            )
        if diagnostics:
            raise LoadError(diagnostics)
        return self._with(list(policies.values()))

    def _with(self, policies: Sequence[Policy]) -> PolicySet:
        return PolicySet(
            self.engine, policies, self.exceptions, self.tests, self.schema_files, self.shared
        )
