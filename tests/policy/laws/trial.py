"""Run one seed: draw rules and a cloud, make calls, and compare the product with the oracle."""

import json
import random
from collections import Counter
from datetime import UTC, datetime

from tests.policy.laws import oracle
from tests.policy.laws.calls import random_step
from tests.policy.laws.cloud import CALLERS, random_cloud
from tests.policy.laws.inventory import inventory_of
from tests.policy.laws.rules import policy_file, random_rules
from webhook.judge import Judge
from webhook.model import Call, Caller
from webhook.policy import load_texts
from webhook.tools.scan.scanner import Scanner

_NOW = datetime(2030, 1, 1, tzinfo=UTC)
_RULES, _STEPS = 4, 60


class Trial:
    """After `run`, `faults` describes each disagreement and `met` counts the situations met."""

    def __init__(self, seed, engine):
        self.seed, self.rng = seed, random.Random(seed)
        self.faults, self.met = [], Counter()
        self._enter(random_cloud(self.rng))
        self.rules = random_rules(self.rng, _RULES, self.cloud)
        self.judge = Judge(load_texts({"p.yaml": policy_file(self.rules)}, engine))
        enforced = [rule for rule in self.rules if rule.mode == "deny"]
        self.enforced_only = enforced and Judge(
            load_texts({"p.yaml": policy_file(enforced)}, engine)
        )

    def run(self):
        self._check_scan()
        for _ in range(_STEPS):
            step = self._next_step()
            allowed = self._check_call(step, self.rng.choice(CALLERS))
            real = [outcome for outcome in step.outcomes if outcome.is_real]
            # Some refused calls take effect too, as if they had been made before the rules were.
            if real and (allowed or self.rng.random() < 0.3):
                outcome = self.rng.choice(real)
                self._enter(outcome.cloud)
                for server in outcome.servers:
                    self._check_standing(server)
        self._check_scan()
        return self

    def _next_step(self):
        """Mostly a call that changes what a rule reads, since the others prove little."""
        reads = set().union(*(rule.reads for rule in self.rules)) - {"caller", "usage", "item"}
        for _ in range(3):
            step = random_step(self.rng, self.cloud)
            states = [server for outcome in step.outcomes for server in outcome.servers]
            if step.server and any(
                getattr(state, field) != getattr(step.server, field)
                for state in states
                for field in reads
            ):
                break
        return step

    def _enter(self, cloud):
        self.cloud, self.inventory = cloud, inventory_of(cloud)

    def _fault(self, what, rules, *details):
        lines = (f"seed {self.seed}: {what}", policy_file(rules).strip(), *map(str, details))
        self.faults.append("\n".join(lines))

    def _check_call(self, step, caller):
        headers = {"x-auth-token": caller.user_id, "openstack-api-version": "compute 2.104"}
        body = step.body and json.dumps(step.body).encode()
        call = Call(step.method, f"/v2.1{step.path}", headers, body)
        verdict = self.judge.judge(call, self.inventory, _NOW).verdict
        details = (
            f"{caller.user_id}: {step.method} {step.path} {step.body}",
            step.server,
            f"{self.cloud.hosts}, with aggregates for {self.cloud.named_zones}",
            verdict,
        )
        for rule in self.rules:
            rulings = oracle.rulings(rule, self.cloud, step, caller)
            expected = oracle.overall(rulings)
            self._count(rule, step, rulings, expected)
            if expected.allowed is _objects(verdict, rule):
                wrong = "denial" if expected.allowed else "allow"
                self._fault(f"wrong {wrong} of {step.name} ({expected.reason})", [rule], *details)

        answer = (True, 200, ())
        if self.enforced_only:
            answer = _answer(self.enforced_only.judge(call, self.inventory, _NOW).verdict)
        if _answer(verdict) != answer:
            self._fault("a rule that is not enforced changed the answer", self.rules, *details)
        if verdict.status != (400 if verdict.violations else 200) or any(
            violation.rule == "request" for violation in verdict.violations
        ):
            self._fault("the answer does not come from the rules", self.rules, *details)
        if verdict.allowed is bool(verdict.violations):
            self._fault("the answer contradicts its violations", self.rules, *details)
        return verdict.allowed

    def _count(self, rule, step, rulings, expected):
        self.met.update({ruling.reason for ruling in rulings if ruling.allowed is expected.allowed})
        answer = {True: "allowed", False: "refused", None: "unspecified"}[expected.allowed]
        self.met.update([answer, f"{step.name} {answer}", f"{rule.mode} {answer}"])
        if {True, False} <= {ruling.allowed for ruling in rulings}:
            self.met[f"only some outcomes of {step.name} are refused"] += 1
        places = {server.host: server.pin for each in step.outcomes for server in each.servers}
        if rule.reads & oracle.PLACE and len(places) > 1:
            (pin,) = set(places.values())
            self.met[f"{self._kind_of(pin)}, {answer}"] += 1
            if not all(host.enabled for host in self.cloud.hosts):
                self.met[f"a host is disabled, {answer}"] += 1

    def _kind_of(self, pin):
        if pin in self.cloud.named_zones:
            return "pinned"
        return "pinned to a zone that no aggregate names" if pin else "not pinned"

    def _check_standing(self, server):
        admin = Caller(roles=("admin",))
        verdict, _ = self.judge.judge_existing(
            "nova", "server", server.id, admin, self.inventory, _NOW
        )
        for rule in self.rules:
            expected = oracle.standing(rule, oracle.scope_of(server, self.cloud))
            self.met[f"scan: {expected}"] += 1
            found = _standing(verdict, rule)
            if found != expected and (expected, found) != ("on no host", "complies"):
                self._fault(f"it is judged as {found!r}, not {expected!r}", [rule], server, verdict)

    def _check_scan(self):
        scanned = Scanner(self.judge.policies, self.inventory, _NOW).servers(("member",))
        by_id = {each.id: each for each in scanned}
        for server in self.cloud.servers:
            row = by_id[server.id]
            for rule in self.rules:
                expected = oracle.standing(rule, oracle.scope_of(server, self.cloud))
                listed = _names(row.violations if rule.mode == "deny" else row.warnings, rule)
                if listed is not (expected == "breaks") or row.unchecked:
                    self._fault(f"scan does not show {expected!r}", [rule], server, row)


def _answer(verdict):
    return verdict.allowed, verdict.status, verdict.violations


def _names(entries, rule):
    return any(entry.rule == f"{rule.name}/rule" for entry in entries)


def _standing(verdict, rule):
    for outcome in verdict.outcomes:
        if _names([outcome], rule) and outcome.result in ("failed", "errored"):
            return "exempt" if outcome.exception else "breaks"
    return "complies"


def _objects(verdict, rule):
    """Whether the rule refuses the call, or would if it were enforced."""
    if rule.mode == "audit":
        return _standing(verdict, rule) == "breaks"
    return _names(verdict.violations if rule.mode == "deny" else verdict.warnings, rule)
