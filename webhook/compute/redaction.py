"""Which keys, and which parts of a URL, hold secrets."""

import fnmatch
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from webhook.model import UserError, did_you_mean

# Extra specs and image properties that OpenStack defines, which only look like secrets. A test
# holds this against the installed Nova.
_OPENSTACK_KEY = re.compile(
    r"""
    (resources|trait)[\w-]{0,64}:[A-Z0-9_]+  # a class or trait, such as CUSTOM_HSM_TOKEN
    | (aggregate_instance_extra_specs|capabilities):.+  # what the scheduler asks of a host
    | hw:tpm_secret_security
    | hw_ephemeral_encryption_secret_uuid
    | (cinder_encryption|os_encrypt)_key_(id|deletion_policy)
    """,
    re.VERBOSE,
)
# This pattern is for rootpass and dbPass. It leaves out a key whose last word is English, and
# adminPass, which has a pattern of its own for --no-redact to take away.
_JOINED_PASS = "*[a-z0-9]pass"
_NOT_JOINED_PASS = re.compile(
    r"""
    ( (?<![A-Za-z]) | (?=[A-Z][a-z]) )  # the start of a word, in snake_case or camelCase
    (?i: (by|com|encom|sur|tres|over|under|multi|low|high|band) pass ) $
    | ^ (?i:adminpass) $
    """,
    re.VERBOSE,
)
_WILDCARDS = re.compile(r"\[.*\]|[*?]", re.DOTALL)

# No secret runs past a double quote, so text that holds JSON, such as an image's block device
# mapping, keeps its structure.
_URL_PARAMETER = re.compile(r'(?P<before>[?&;](?P<key>[\w.-]++)=)(?P<secret>[^?&;#\s"]++)')
_URL_PASSWORD = re.compile(
    r"""
    (?P<before> :// [^:/?\#\[\s"]*+ : )  # the user, who may be empty
    (?! [0-9]++ [/?\#] )  # not a host and its port
    (?P<secret>
        (?: (?!://) [^@\s"] )*+  # people paste / ? and # without escaping them
        (?: @ [^@/?\#\s"]*+ (?=@) )*+  # and @ too
    )
    (?=@)
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Redaction:
    """Shell-style patterns for whole keys, in any letter case and at any depth."""

    patterns: tuple[str, ...] = ()
    # A cache for `values.clean`: keys that it has found to need no work.
    plain_keys: set[str] = field(default_factory=set, init=False, compare=False, repr=False)
    _matcher: re.Pattern[str] = field(init=False, compare=False, repr=False)
    _matcher_without_joined_pass: re.Pattern[str] = field(init=False, compare=False, repr=False)
    _clues: re.Pattern[str] = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        patterns = [pattern.lower() for pattern in self.patterns]
        others = [pattern for pattern in patterns if pattern != _JOINED_PASS]
        # A key that holds no pattern's longest literal cannot match, which is far quicker to see.
        clues = {re.escape(max(_WILDCARDS.split(pattern), key=len)) for pattern in patterns}
        for name, choices in (
            ("_matcher", [*map(fnmatch.translate, patterns)]),
            ("_matcher_without_joined_pass", [*map(fnmatch.translate, others)]),
            ("_clues", sorted(clues)),
        ):
            object.__setattr__(self, name, re.compile("|".join(choices) if choices else "(?!)"))

    def adding(self, patterns: Iterable[str]) -> "Redaction":
        return Redaction(tuple(dict.fromkeys((*self.patterns, *patterns))))

    def without(self, patterns: Iterable[str]) -> "Redaction":
        dropped = {pattern.lower() for pattern in patterns}
        return Redaction(tuple(kept for kept in self.patterns if kept.lower() not in dropped))

    def hides(self, key: str) -> bool:
        folded = key.strip().lower()
        if not (self._clues.search(folded) and self._matcher.match(folded)):
            return False
        if _OPENSTACK_KEY.fullmatch(key):
            return key in self.patterns  # only an operator who names it hides it
        if _NOT_JOINED_PASS.search(key.strip()):
            return bool(self._matcher_without_joined_pass.match(folded))
        return True

    def mask_urls(self, text: str) -> str:
        """Mask each URL's secret parameters, and its password if a key `password` is secret."""
        if "://" not in text:
            return text
        text = _URL_PARAMETER.sub(lambda m: _masked(m) if self.hides(m["key"]) else m[0], text)
        return _URL_PASSWORD.sub(_masked, text) if self.hides("password") else text


def _masked(match: re.Match[str]) -> str:
    # ? and # stay, as they end a URL's path. Without them a flavorRef could name another flavor.
    return match["before"] + re.sub("[^?#]", "*", match["secret"])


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
        _JOINED_PASS,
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
)


def changed_redaction(added: Iterable[str], removed: Collection[str]) -> Redaction:
    """The default list as --redact and --no-redact change it."""
    for pattern in removed:
        if DEFAULT_REDACTION.without([pattern]) == DEFAULT_REDACTION:
            hint = did_you_mean(pattern, DEFAULT_REDACTION.patterns)
            raise UserError(f"--no-redact: {pattern!r} is not on the redaction list. {hint}")
    return DEFAULT_REDACTION.without(removed).adding(added)
