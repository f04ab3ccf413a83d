"""Turns a case into the arguments of `Judge.judge`, or says what is wrong with it."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

from cachetools import LRUCache

from webhook import documents
from webhook.calls import DEFAULT_REDACTION, NO_REDACTION, Redaction
from webhook.calls.envelope import caller_from_json, from_document
from webhook.facts.inventory import Inventory, load_inventory
from webhook.judge import Judge
from webhook.model import Call, Diagnostic, Gap, Json, LoadError, Source, UserError, did_you_mean
from webhook.policy import PolicySet, policy_files
from webhook.policy.spec import kind_of
from webhook.tools.test.case import Case, Place, cases_of
from webhook.tools.test.sources import Outage, Recorded

T = TypeVar("T")

REQUEST_RULE = "request"  # what a violation names when the call itself is wrong
_TOKEN_HEADERS = ("x-auth-token", "x-storage-token")


class Prepared(NamedTuple):
    judge: Judge
    call: Call
    source: Source
    time: datetime | None


@dataclass(frozen=True)
class Bench:
    """What the cases of one run share."""

    policies: PolicySet
    inventory: Inventory
    redaction: Redaction = DEFAULT_REDACTION
    # Sets with other params. Each takes megabytes, so only the latest are kept.
    _tuned: LRUCache[str, PolicySet] = field(default_factory=lambda: LRUCache(16))

    def prepare(self, case: Case) -> Prepared:
        """All that is needed to judge a case. Raises LoadError, with every error in the case."""
        diagnostics = list(self._check(case))

        def attempt(key: str, step: Callable[[Case], T]) -> T | None:
            try:
                return step(case)
            except LoadError as error:
                diagnostics.extend(
                    found
                    if found.excerpt
                    else case.diagnostic(found.code, key, found.message, found.hint)
                    for found in error.diagnostics  # those of with_params have no position
                )
            except (UserError, ValueError) as error:
                diagnostics.append(case.diagnostic("invalid-test", key, str(error)))
            return None

        policies = attempt("params", self._policies)
        call = attempt("request", _call)
        source = attempt("facts", self._source)
        time = attempt("time", _time)
        if diagnostics or policies is None or call is None or source is None:
            raise LoadError(diagnostics)
        # A recorded call is already redacted, perhaps by other patterns than ours.
        redaction = NO_REDACTION if case.has("recorded") else self.redaction
        return Prepared(Judge(policies, redaction=redaction), call, source, time)

    def _check(self, case: Case) -> Iterator[Diagnostic]:
        expect = case.get("expect", {})
        if not expect:
            hint = "Add, say, `expect: {allowed: true}` or `expect: {rules: [POLICY/RULE]}`."
            yield case.diagnostic("invalid-test", "expect", "this test expects nothing", hint)
        side_by_side = case.place_of("token")[:-1] == case.place_of("caller")[:-1]
        if case.has("token") and case.has("caller") and side_by_side:
            yield case.diagnostic("invalid-test", "token", "give a token or a caller, not both")
        if case.has("recorded"):
            for key in ("facts", "token"):
                if case.has(key):
                    hint = f"Drop `recorded` to use the inventory, or drop `{key}`."
                    yield case.diagnostic(
                        "invalid-test", key, f"`{key}` has no effect beside `recorded`", hint
                    )

        rules = {rule.name for rule in self.policies.rules}
        defaults = {default.name for default in self.policies.defaults}
        rules |= defaults
        policies = {policy.name for policy in self.policies.policies}
        exceptions = {exception.name for exception in self.policies.exceptions}
        chosen = case.get("policies", ())
        yield from _unknown(case, case.place_of("policies"), chosen, "policy", policies)
        for key, noun, known in (
            ("rules", "rule", rules | {REQUEST_RULE}),
            ("warnings", "rule", rules),
            ("audited", "rule", rules),
            ("defaults", "default", defaults),
            ("exceptions", "exception", exceptions),
        ):
            place = (*case.place_of("expect"), key)
            yield from _unknown(case, place, expect.get(key, ()), noun, known)

    def _policies(self, case: Case) -> PolicySet:
        names = case.get("policies")
        params: dict[str, dict[str, Json]] = {}
        for _, layer in case.layers("params"):
            for policy, values in layer.items():
                params[policy] = {**params.get(policy, {}), **values}
        key = json.dumps([params, names], sort_keys=True)
        if key not in self._tuned:
            tuned = self.policies.with_params(params) if params else self.policies
            self._tuned[key] = tuned.only(names) if names else tuned
        return self._tuned[key]

    def _source(self, case: Case) -> Source:
        source: Source
        if (recorded := case.get("recorded")) is not None:
            gaps = {name: Gap(**gap) for name, gap in recorded.get("gaps", {}).items()}
            source = Recorded(recorded.get("lookups", {}), gaps)
        else:
            source = self.inventory
            for place, facts in case.layers("facts"):
                try:
                    source = source.extended(facts)
                except UserError as error:
                    raise LoadError(
                        [case.document.diagnostic("invalid-test", place, str(error), key=True)]
                    ) from None
        return Outage(source, down) if (down := case.get("outage")) else source


def _unknown(
    case: Case, place: Place, names: Sequence[str], noun: str, known: Collection[str]
) -> Iterator[Diagnostic]:
    for index, name in enumerate(names):
        if name not in known:
            message = f"there is no {noun} named {name!r}"
            yield case.document.diagnostic(
                "unknown-name", (*place, index), message, did_you_mean(name, known)
            )


def _call(case: Case) -> Call:
    if not case.has("request"):
        raise UserError("this test has no request")
    call = from_document(case.get("request"), server=case.get("server"))

    # The caller can be named in the document, in the case, or in the request's envelope. The case
    # overrides the document. A `token` or `caller` key overrides a request that is written beside
    # it.
    stated = [(len(case.place_of(key)), key) for key in ("token", "caller") if case.has(key)]
    if not stated:
        return call
    depth, key = max(stated)
    if (call.caller or call.token) and depth < len(case.place_of("request")):
        return call
    if key == "caller":
        return call._replace(caller=caller_from_json(case.get("caller")))
    headers = {name: value for name, value in call.headers.items() if name not in _TOKEN_HEADERS}
    return call._replace(headers={**headers, "x-auth-token": case.get("token")}, caller=None)


def _time(case: Case) -> datetime | None:
    text = case.get("time")
    return None if text is None else documents.parse_time(text)


def check_tests(policies: PolicySet) -> list[Diagnostic]:
    """The errors in a set's Test documents that show without running them."""
    if not policies.tests:
        return []
    bench = Bench(policies, load_inventory([]))
    diagnostics: set[Diagnostic] = set()
    for document in policies.tests:
        try:
            cases = cases_of(document)
        except LoadError as error:
            diagnostics.update(error.diagnostics)
            continue
        for case in cases:
            try:
                bench.prepare(case)
            except LoadError as error:
                diagnostics.update(error.diagnostics)
    return sorted(diagnostics)


def check_test_shapes(sources: Sequence[str | Path]) -> list[Diagnostic]:
    """Validate Test documents against their schema alone, for when the policies do not load."""
    diagnostics: list[Diagnostic] = []
    for path in policy_files(sources):
        for document in documents.load(path)[0]:
            if kind_of(document, []) == "Test":
                try:
                    cases_of(document)
                except LoadError as error:
                    diagnostics += error.diagnostics
    return diagnostics
