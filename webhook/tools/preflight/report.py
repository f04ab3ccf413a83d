"""What a preflight found."""

import json
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from webhook.model import Json
from webhook.tools.preflight.values import Location, leaves

FindingKind = Literal["denied", "invalid", "warning", "not-checked"]
Result = Literal["allowed", "denied", "not-checked"]
MASK = "******"
# A secret with fewer characters than this, such as 1, is masked only where it is a whole word.
_WHOLE_WORD_BELOW = 6
# A longer secret is matched by its start alone, since a message may have cut it short.
_PREFIX_ABOVE = 100


class StackFinding(NamedTuple):
    """Something to tell the user, at a place in a template.

    The kinds `denied` and `warning` come from rules. `invalid` is what Heat itself would refuse.
    """

    file: str
    line: int
    column: int
    kind: FindingKind
    message: str
    hint: str = ""
    resource: str = ""  # with the groups and nested templates above it: web/0/server
    rule: str = ""


class Step(NamedTuple):
    """One call that Heat would make."""

    resource: str
    operation: str
    result: Result
    status: int | None  # of a denial
    file: str
    line: int
    method: str
    path: str
    body: Json


@dataclass
class StackReport:
    steps: list[Step] = field(default_factory=list)
    findings: dict[StackFinding, None] = field(default_factory=dict)  # in order, each once
    secrets: set[str] = field(default_factory=set)

    def add(
        self,
        kind: FindingKind,
        spot: Location,
        message: str,
        hint: str = "",
        resource: str = "",
        rule: str = "",
    ) -> None:
        line, column = spot.document.position(spot.path, key=True)
        finding = StackFinding(
            spot.document.file, line, column, kind, message, hint, resource, rule
        )
        self.findings[finding] = None

    def hide(self, value: Json) -> None:
        """Keep a hidden parameter's value, or one made from it, out of all output."""
        self.secrets.update(
            str(leaf) for _, leaf in leaves(value) if isinstance(leaf, str | int | float)
        )
        self.secrets.discard("")

    def holds_secret(self, value: Json) -> bool:
        texts = [leaf for _, leaf in leaves(value) if isinstance(leaf, str)]
        return any(secret in text for secret in self.secrets for text in texts)

    @property
    def result(self) -> Result | Literal["invalid"]:
        kinds = {finding.kind for finding in self.findings}
        if "denied" in kinds:
            return "denied"
        if "invalid" in kinds:
            return "invalid"
        return "not-checked" if "not-checked" in kinds else "allowed"

    def masked(self) -> "StackReport":
        if not self.secrets:
            return self
        longest_first = sorted(self.secrets, key=len, reverse=True)
        secret = re.compile("|".join(map(_pattern, longest_first)), re.IGNORECASE | re.DOTALL)

        def mask(value: Json) -> Json:
            if isinstance(value, dict):
                return {mask(key): mask(item) for key, item in value.items()}
            if isinstance(value, list):
                return [mask(item) for item in value]
            if isinstance(value, str):
                return secret.sub(MASK, value)
            return MASK if str(value) in self.secrets else value

        return StackReport(
            [step._replace(path=mask(step.path), body=mask(step.body)) for step in self.steps],
            {f._replace(message=mask(f.message), hint=mask(f.hint)): None for f in self.findings},
        )


def _pattern(secret: str) -> str:
    start = secret.strip()[:_PREFIX_ABOVE] or secret
    spellings = {start, repr(start)[1:-1], json.dumps(start)[1:-1]}
    spellings.add(json.dumps(start, ensure_ascii=False)[1:-1])
    pattern = f"(?:{'|'.join(map(re.escape, sorted(spellings)))})"
    if len(secret) > _PREFIX_ABOVE:
        return f"{pattern}.*"
    return rf"(?<![^\W_]){pattern}(?![^\W_])" if len(secret) < _WHOLE_WORD_BELOW else pattern
