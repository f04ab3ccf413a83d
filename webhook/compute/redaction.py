"""Which keys hold secrets."""

import fnmatch
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from webhook.model import UserError, did_you_mean

# These extra specs name a class or trait, such as CUSTOM_HSM_TOKEN, and hold no secret.
_PLACEMENT_SPEC = re.compile(r"(resources|trait)[\w-]{0,64}:[A-Z0-9_]+")
_WILDCARDS = re.compile(r"\[.*\]|[*?]", re.DOTALL)


@dataclass(frozen=True)
class Redaction:
    """Shell-style patterns for whole keys, in any letter case and at any depth."""

    patterns: tuple[str, ...] = ()
    # A cache for `values.clean`: keys that it has found to need no work.
    plain_keys: set[str] = field(default_factory=set, init=False, compare=False, repr=False)
    _matcher: re.Pattern[str] = field(init=False, compare=False, repr=False)
    _clues: tuple[str, ...] = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        either = "|".join(fnmatch.translate(pattern.lower()) for pattern in self.patterns)
        object.__setattr__(self, "_matcher", re.compile(either or "(?!)"))
        # A key that holds no pattern's longest literal cannot match, which is far quicker to see.
        clues = {max(_WILDCARDS.split(pattern.lower()), key=len) for pattern in self.patterns}
        object.__setattr__(self, "_clues", tuple(clues))

    def adding(self, patterns: Iterable[str]) -> "Redaction":
        return Redaction(tuple(dict.fromkeys((*self.patterns, *patterns))))

    def without(self, patterns: Iterable[str]) -> "Redaction":
        dropped = {pattern.lower() for pattern in patterns}
        return Redaction(tuple(kept for kept in self.patterns if kept.lower() not in dropped))

    def hides(self, key: str) -> bool:
        folded = key.strip().lower()
        if not any(map(folded.__contains__, self._clues)):
            return False
        return bool(self._matcher.match(folded)) and not _PLACEMENT_SPEC.fullmatch(key)


NO_REDACTION = Redaction()
DEFAULT_REDACTION = Redaction(
    (
        "adminPass",
        "user_data",
        "user-data",
        "userdata",
        "personality",
        "connection_info",
        "*password*",
        "*passwd*",
        "*passphrase*",
        "pass",
        "*[-_.: ]pass",
        "*pwd",
        "*secret*",
        "*token*",
        "*credential*",
        "authorization",
        "*private*key*",
        "*api*key*",
        "*access*key*",
    )
)


def changed_redaction(added: Iterable[str], removed: Collection[str]) -> Redaction:
    """The default list as --redact and --no-redact change it."""
    for pattern in removed:
        if DEFAULT_REDACTION.without([pattern]) == DEFAULT_REDACTION:
            hint = did_you_mean(pattern, DEFAULT_REDACTION.patterns)
            raise UserError(f"--no-redact: {pattern!r} is not on the redaction list. {hint}")
    return DEFAULT_REDACTION.without(removed).adding(added)
