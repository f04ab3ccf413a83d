"""Work out a set's defaults for one boot. This is pure, as `decide` is.

There is one pass. Every default reads the request as it was sent, so their order does not matter.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import cast

from webhook.calls.catalog import BY_NAME
from webhook.cel import EvaluationError
from webhook.model import ExceptionUse, Facts, Gap, Json, Request, Verdict, Violation
from webhook.model.defaults import ROOT_SIZE, ROOT_TYPE, DefaultUse, Filler
from webhook.policy.compiled_expression import gap_among
from webhook.policy.defaults.default import BOOT, Default
from webhook.policy.defaults.values import UnfitValueError
from webhook.policy.exemption_index import ExemptionIndex
from webhook.policy.exemptions import Exemption
from webhook.policy.masked_reads import MaskedValueError
from webhook.policy.scope import Expression

_FILLER = cast(Filler, BY_NAME[BOOT].filler)
_ASK = "Give that field yourself, or ask an operator."


class Defaults:
    """The defaults of a set that can apply, with the Exceptions to each."""

    def __init__(
        self, every: Sequence[Default], exceptions_to: Mapping[str, Sequence[Exemption]]
    ) -> None:
        self.live = [each for each in every if each.is_live]
        self.exceptions = {
            each.name: [(e, e.condition(BOOT, None)) for e in exceptions_to.get(each.name, ())]
            for each in self.live
        }
        self._indexes = {name: ExemptionIndex(found) for name, found in self.exceptions.items()}

    def open_in(self, request: Request) -> list[Default]:
        """Those that have a field which this call leaves out."""
        if (request.service, request.operation) != BOOT or request.fault:
            return []
        return [d for d in self.live if any(_FILLER.is_open(s.field, request) for s in d.settings)]

    def needs(self, defaults: Sequence[Default]) -> frozenset[str]:
        return frozenset(p for d in defaults for p in (*d.needs, *self._indexes[d.name].needs))

    def fill(
        self, defaults: Sequence[Default], request: Request, facts: Facts, now: datetime
    ) -> Verdict:
        """The verdict of the defaults alone: a patch, or a refusal. `decide` adds the rules'."""
        found = _Filling(request)
        for default in defaults:
            error: EvaluationError | None = None
            try:
                if not (values := _values(default, request, facts, now)):
                    continue
            except EvaluationError as raised:
                values, error = {}, raised
            tried = list(self._indexes[default.name].results(facts, now))
            if lifting := next((each for each in tried if each.error is None), None):
                found.exceptions.append(lifting.exemption.use(default.name))
            elif unknown := next((each for each in tried if each.gap), None):
                assert unknown.error
                found.fail(default, unknown.error, unknown.gap)
            elif error:
                is_own = isinstance(error, UnfitValueError | MaskedValueError)
                found.fail(default, error, None if is_own else gap_among(default.needs, facts))
            else:
                found.add(default, values)
        return found.verdict(facts.caller if isinstance(facts.caller, Gap) else None)


def _values(default: Default, request: Request, facts: Facts, now: datetime) -> dict[str, Json]:
    def evaluate(expression: Expression) -> Json:
        return default.compiled[expression](facts, now)

    holds = evaluate(default.when) if default.when else True
    if type(holds) is not bool:
        raise EvaluationError("when is neither true nor false")
    settings = [each for each in default.settings if holds and _FILLER.is_open(each.field, request)]
    if any(each.field == ROOT_SIZE for each in settings):
        assert default.image_has_no_root
        if not evaluate(default.image_has_no_root):
            settings = [each for each in settings if each.field not in (ROOT_SIZE, ROOT_TYPE)]
    return {each.field: value for each in settings if (value := each.value(evaluate))}


class _Filling:
    def __init__(self, request: Request) -> None:
        self.exceptions: list[ExceptionUse] = []
        self._request = request
        self._wanted: list[tuple[Default, dict[str, Json]]] = []
        self._failures: list[tuple[DefaultUse, Violation, int]] = []

    def add(self, default: Default, values: dict[str, Json]) -> None:
        self._wanted.append((default, values))

    def fail(self, default: Default, error: EvaluationError, gap: Gap | None) -> None:
        name = default.name
        if gap:
            is_callers = gap.status < 500 and default.mode == "deny"
            violation = Violation("request" if is_callers else name, gap.message, "", gap.field)
        else:  # the engine's words differ between engines and releases, so they are left out
            why = f": {error}" if isinstance(error, UnfitValueError | MaskedValueError) else ""
            message = f"The default {name} could not be worked out for this request{why}."
            violation = Violation(name, message, _ASK)
        words = gap.message if gap else str(error)[:200]
        use = DefaultUse(name, default.mode, (), gap.kind if gap else "", words)
        self._failures.append((use, violation, gap.status if gap else 400))

    def verdict(self, no_caller: Gap | None) -> Verdict:
        values = self._merged()
        uses, warnings = [], []
        for default, own in self._wanted:
            fields = tuple(
                field for field in _FILLER.used(values | own, self._request) if field in own
            )
            if fields:
                uses.append(DefaultUse(default.name, default.mode, fields))
            if fields and default.mode == "warn":
                message = f"The request leaves out {', '.join(fields)}, which a default would set."
                warnings.append(Violation(default.name, message))
        failed = [use for use, _, _ in self._failures]
        warnings += [said for use, said, _ in self._failures if use.mode == "warn"]
        refusals = {said: status for use, said, status in self._failures if use.mode == "deny"}
        if no_caller and no_caller.status == 401 and (values or refusals):
            refusals, warnings = {Violation("request", no_caller.message): 401}, []
        # Prefer a 4xx to a 503, because a retry would be denied anyway.
        status = min(refusals.values(), key=lambda status: status >= 500, default=200)
        return Verdict(
            not refusals, status, BOOT.operation, "", tuple(refusals), tuple(warnings),
            tuple(self.exceptions),
            patch=() if refusals else _FILLER.patch_for(values, self._request),
            defaults=tuple(failed if refusals else uses + failed),
        )  # fmt: skip

    def _merged(self) -> dict[str, Json]:
        """The values of the enforced defaults. Two that disagree on a field are a failure."""
        enforced = [(default, own) for default, own in self._wanted if default.mode == "deny"]
        values = _FILLER.used({k: v for _, own in enforced for k, v in own.items()}, self._request)
        setters = {field: default.name for default, own in enforced for field in own}
        for default, own in enforced:
            for field in (each for each in own if each in values and own[each] != values[each]):
                error = UnfitValueError(f"{setters[field]} gives {field} another value")
                self.fail(default, error, None)
        return values
