"""Which values are secrets: those under certain keys, and those of a well-known shape."""

import fnmatch
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from webhook.bodies import secret_shapes
from webhook.model import UserError, did_you_mean
from webhook.model.masks import MARK, mask

# Extra specs and image properties that OpenStack defines, which only look like secrets. A test
# holds this against the installed Nova.
_OPENSTACK_KEY = re.compile(
    r"""
    (resources|trait)[\w-]{0,64}:[A-Z0-9_]+  # a class or trait, such as CUSTOM_HSM_TOKEN
    | (aggregate_instance_extra_specs|capabilities):.+  # what the scheduler asks of a host
    | hw:tpm_secret_security
    | (hw_ephemeral_)?encryption_secret_uuid
    | (cinder_encryption|os_encrypt)_key_(id|deletion_policy)
    """,
    re.VERBOSE,
)
# English words that hold a default pattern by chance. They are taken out of a key before the
# defaults are tried, so `tokenizer` is no secret and `tokenizer_api_key` is one.
_HARMLESS_WORD = re.compile(
    r"""
    ( (?<![A-Za-z]) | (?=[A-Z][a-z]) )  # the start of a word, in snake_case or camelCase
    (?i: (by|com|encom|sur|tres|over|under|multi|low|high|band) pass $
       | (de|re|un)? tokeni[sz] | secretar(y|ies|ia) | passwordless | accessib | rapid | capita
       | key(board|map|note|word) | (mon|don|tur|hoc|whis)key | (max|min|num) [-_]? tokens )
    """,
    re.VERBOSE,
)
# A key that ends like this describes a secret and does not hold one, as `token_ttl` does.
_ABOUT_A_SECRET = re.compile(
    r"""
    ( [-_.: ] | (?<=[a-z])(?=[A-Z]) )
    (?i: ttl | expiry | expires([-_]?at)? | expiration | lifetime | timeout | length | count
       | limit | type | policy | enabled | required ) $
    """,
    re.VERBOSE,
)
_MAX_WORDY_KEY_CHARS = 64  # a longer key that matches is hidden without a look at its words
_WILDCARDS = re.compile(r"\[.*\]|[*?]", re.DOTALL)
# What signs a temporary URL of Azure, Swift, S3 or Google Cloud Storage.
_SIGNATURES = ("sig", "temp_url_sig", "x-amz-signature", "x-goog-signature")
# Each shape is masked for as long as the list hides the key that it is named by here.
# The second item is a text without which the shape cannot match.
_SHAPES = (
    ("private_key", "PRIVATE KEY", secret_shapes.PRIVATE_KEY),
    ("private_key", "PuTTY", secret_shapes.PUTTY_KEY),
    ("password", "://", secret_shapes.URL_PASSWORD),
    ("password", "(", secret_shapes.GO_DSN_PASSWORD),
    ("password", ":oracle:", secret_shapes.ORACLE_PASSWORD),
    ("password", "$", secret_shapes.PASSWORD_HASH),
    ("token", "", secret_shapes.TOKEN),
)


@dataclass(frozen=True)
class Redaction:
    """Shell-style patterns for whole keys, in any letter case and at any depth."""

    patterns: tuple[str, ...] = ()
    # A cache for `values.clean`: keys that it has found to need no work.
    plain_keys: set[str] = field(default_factory=set, init=False, compare=False, repr=False)

    def adding(self, patterns: Iterable[str]) -> "Redaction":
        return Redaction(tuple(dict.fromkeys((*self.patterns, *patterns))))

    def without(self, patterns: Iterable[str]) -> "Redaction":
        dropped = {pattern.lower() for pattern in patterns}
        return Redaction(tuple(kept for kept in self.patterns if kept.lower() not in dropped))

    def hides(self, key: str) -> bool:
        """Whether the value under this key is a secret."""
        key = key.strip()
        folded = key.lower()
        matching = self._matching(folded)
        if not matching:
            return False
        if _OPENSTACK_KEY.fullmatch(key):
            return key in self.patterns  # only an operator who names it hides it
        if len(key) > _MAX_WORDY_KEY_CHARS or not _DEFAULTS.issuperset(matching):
            return True
        if folded == "adminpass":  # so that `--no-redact adminPass` is enough to reveal it
            return "adminPass" in matching
        rest = _HARMLESS_WORD.sub("~", key).lower()
        return (rest == folded or bool(self._matching(rest))) and not _ABOUT_A_SECRET.search(key)

    def _matching(self, folded: str) -> list[str]:
        return [text for text, clue, glob in self._globs if clue in folded and glob.match(folded)]

    def mask_under(self, key: str, text: str) -> str:
        """A text as rules and logs see it when it is the value of this key."""
        return mask(text) if self.hides(key) and is_worth_masking(text) else text

    def mask_secrets(self, text: str, on_match: Callable[[], None] = lambda: None) -> str:
        """Mask each part of a text that has the shape of a secret. The length stays the same.

        `on_match` is called for each text and part that is looked at, so a caller can set a bound.
        """
        if not (self.patterns and secret_shapes.HINT.search(text)):
            return text
        on_match()
        spans = []
        for span in self._spans(text):
            on_match()
            spans.append(span)
        parts, done = [], 0
        for start, end in sorted(spans):
            if end > (start := max(start, done)):
                parts += [text[done:start], _mask_part(text[start:end])]
                done = end
        return "".join([*parts, text[done:]])

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of each secret. A setting that is no secret gives an empty span."""
        for needle, shape in self._shapes:
            if needle in text:
                yield from map(secret_shapes.secret_of, shape.finditer(text))
        folded = text.lower()
        if "sig" not in folded and not any(clue in folded for _, clue, _ in self._globs):
            return
        position = 0
        while setting := secret_shapes.SETTING.search(text, position):
            key, position = setting["key"], setting.end()
            start = position
            if self.hides("token" if key.lower() in _SIGNATURES else key):
                start, position = secret_shapes.value_of(setting)
            yield (start, position) if is_worth_masking(text[start:position]) else (start, start)

    @cached_property
    def _globs(self) -> list[tuple[str, str, re.Pattern[str]]]:
        """Each pattern, with its longest literal: a key that lacks it is cleared at once."""
        return [
            (
                pattern,
                max(_WILDCARDS.split(pattern.lower()), key=len),
                re.compile(fnmatch.translate(pattern.lower())),
            )
            for pattern in self.patterns
        ]

    @cached_property
    def _shapes(self) -> list[tuple[str, re.Pattern[str]]]:
        return [(needle, shape) for key, needle, shape in _SHAPES if self.hides(key)]


def is_worth_masking(text: str) -> bool:
    """A switch, as in `use_token: "true"`, gives nothing away."""
    return text.strip().lower() not in ("", "true", "false")


def _mask_part(secret: str) -> str:
    # ? and # stay, as they end a URL's path. Without them a flavorRef could name another flavor.
    masked = mask(secret)
    if "?" in secret or "#" in secret:
        masked = "".join(
            old if old in "?#" else new for old, new in zip(secret, masked, strict=True)
        )
    return masked if MARK in masked else masked.replace("*", MARK, 1)


_DEFAULT_PATTERNS = (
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
    "*[a-z0-9]pass",
    "*passcode*",
    "*pw",
    "*pwd",
    "*psk",
    "*secret*",
    "*token*",
    "*credential*",
    "authorization",
    "*private*key*",
    "*api*key*",
    "*access*key*",
    "*crypt*key*",
    "*account*key",
    "*auth*key",
    "*hmac*key",
    "*licen[cs]e*key",
    "*luks*key",
    "*master*key",
    "*privkey",
    "*session*key",
    "*shared*key",
    "*signing*key",
    "*ssl*key",
    "*tls*key",
)
_DEFAULTS = frozenset(_DEFAULT_PATTERNS)
NO_REDACTION = Redaction()
DEFAULT_REDACTION = Redaction(_DEFAULT_PATTERNS)


def changed_redaction(added: Iterable[str], removed: Collection[str]) -> Redaction:
    """The default list as --redact and --no-redact change it."""
    for pattern in removed:
        if DEFAULT_REDACTION.without([pattern]) == DEFAULT_REDACTION:
            hint = did_you_mean(pattern, DEFAULT_REDACTION.patterns)
            raise UserError(f"--no-redact: {pattern!r} is not on the redaction list. {hint}")
    return DEFAULT_REDACTION.without(removed).adding(added)
