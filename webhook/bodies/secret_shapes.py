"""The well-known shapes of secrets within a text, such as a URL's password or a private key.

Callers choose the text, so every pattern must run in linear time. Each one starts only at the
start of a word or at a fixed prefix, and its loops are possessive, so they never backtrack.

A loop over a group is written `(?>(?:...)*)`, never with a `+` after it. Python before 3.11.5, such
as Debian 12's, matches the shorter form wrongly, and would leave a secret in view.
"""

import re

URL_PASSWORD = re.compile(
    r"""
    :// [^:/?\#\[\s"]*+ :  # the user, who may be empty
    (?! [0-9]++ [/?\#] )  # not a host and its port
    (?P<secret>
        (?> (?: (?!://) [^@\s"] )* )  # people paste / ? and # without escaping them
        (?> (?: @ [^@/?\#\s"]*+ (?=@) )* )  # and @ too
    )
    (?=@)
    """,
    re.VERBOSE,
)
# user:password@tcp(host)
GO_DSN_PASSWORD = re.compile(r'(?<![^\s="])[\w.-]++:(?P<secret>[^@\s="]++)(?=@(?:tcp|unix)\()')
# jdbc:oracle:thin:user/password@host
ORACLE_PASSWORD = re.compile(r":oracle:(?:thin|oci):\w++/(?P<secret>[^@\s:]++)(?=@)")
PASSWORD_HASH = re.compile(
    r"\$(?:[156y7]|2[abxy]|gy|apr1|argon2i?d?)\$(?P<secret>[\w./$=,+]{20,}+)"
)

# To the end of the key, or of the text if the key was cut short.
PRIVATE_KEY = re.compile(
    r"""
    -----BEGIN [A-Z0-9 ]{1,32} PRIVATE\ KEY (?:\ BLOCK)? -----
    (?P<secret> (?> (?: [^-]++ | -(?!----END) )+ ) )
    """,
    re.VERBOSE,
)
PUTTY_KEY = re.compile(r"PuTTY-User-Key-File-(?P<secret>.++)", re.DOTALL)

_TOKEN_PREFIXES = {
    r"gh[pousr]_|github_pat_": r"\w{30,}+",  # GitHub
    r"gl(?:pat|rt|dt|ptt)-": r"[\w.-]{20,}+",  # GitLab
    r"xox[abeprs]-|xapp-": r"\d[\w-]{10,}+",  # Slack
    r"hooks\.slack\.com/services/": r"[\w/]{20,}+",
    r"AKIA|ASIA": r"[A-Z2-7]{16}\b",  # AWS
    r"AIza|ya29\.|GOCSPX-": r"[\w.-]{28,}+",  # Google
    r"[sr]k_(?:live|test)_|whsec_": r"[A-Za-z0-9]{16,}+",  # Stripe
    r"sk-(?:proj|ant|svcacct)-": r"[\w-]{40,}+",  # OpenAI and Anthropic
    r"sk-|hf_|npm_|do[opr]_v1_": r"[A-Za-z0-9]{32,}+",  # OpenAI, Hugging Face, npm, DigitalOcean
    r"pypi-AgE|dckr_pat_|hv[sbr]\.|SWMTKN-1-": r"[\w-]{24,}+",  # PyPI, Docker, Vault, Swarm
    r"SG\.": r"[\w-]{22}\.[\w-]{43}",  # SendGrid
    r"AGE-SECRET-KEY-1": r"[A-Z0-9]{58}",
    r"AQ[A-D]": r"[A-Za-z0-9+/]{35}==",  # Ceph
    r"gAAAAA": r"[\w=%-]{60,}+",  # Fernet, which Keystone's tokens are
    r"eyJ": r"[\w-]{8,}+\.[\w-]*+\.[\w.-]*+",  # a JSON Web Token, signed or encrypted
    r"[Bb]earer ": r"(?=[A-Za-z._~+/=-]*+\d)[\w.~+/=-]{16,}+",
    r"(?i:authorization): (?:Basic|Bearer|[Tt]oken) ": r"[\w.~+/=-]++",
}
# The prefix stays in view, since it tells a reader of the log what kind of token was sent.
TOKEN = re.compile(
    r"(?<![\w-])(?=[A-Za-z])(?:{})".format(
        "|".join(f"(?:{prefix})({rest})" for prefix, rest in _TOKEN_PREFIXES.items())
    ),
    re.ASCII,
)

# A name that is given a value, in a connection string, a URL, JSON, YAML or a command line. The
# match ends where the value starts. Whether the name is a secret's is the redaction list's choice.
SETTING = re.compile(
    r"""
    (?<![\w.-]) (?=[\w.-]) (?> (?P<option> -- )? ) (?P<key> [\w.-]++ )
    (?: (?P<equals> [ \t]*+ = [ \t]*+ )
      | ["'] [ \t]*+ : [ \t]*+ (?=["'])
      | : [ \t]++ (?= ["'] | [^\s,;:]{1,256}+ [ \t]*+ (?: [,;\r\n] | \Z ) )  # not a sentence
      | (?(option) [ ] (?=[^\s-]) | (?!) ) )
    """,
    re.VERBOSE,
)
_QUOTED_VALUE = re.compile(
    r"""
      " ( (?> (?: [^"\\]++ | \\. | "" )* ) )
    | ' ( (?> (?: [^']++ | '' )* ) )
    | \{ ( (?> (?: [^}]++ | \}\} )* ) )
    """,
    re.VERBOSE | re.DOTALL,
)
_URL_VALUE = re.compile(r'([^&;#\s"]*+)')
_WORD_VALUE = re.compile(r"(\S*+)")
# A connection string's value may hold spaces. It ends at a semicolon or at the next setting.
_PLAIN_VALUE = re.compile(r"([^;\s]*+(?>(?:[ \t]++(?![\w.-]++=)[^;\s]++)*))")


def value_of(setting: re.Match[str]) -> tuple[int, int]:
    """Where the value of a setting starts and ends, without its quotes."""
    text, start = setting.string, setting.start()
    if start and text[start - 1] in "?&":
        pattern = _URL_VALUE
    elif text.startswith(('"', "'", "{"), setting.end()):
        pattern = _QUOTED_VALUE
    else:
        pattern = _PLAIN_VALUE if setting["equals"] else _WORD_VALUE
    value = pattern.match(text, setting.end())
    assert value
    return secret_of(value)


def secret_of(match: re.Match[str]) -> tuple[int, int]:
    """Where the secret of a match starts and ends. It is the last group that took part."""
    return match.span(match.lastindex or 0)


# Every shape has `=`, `:` or a space, or is long and is no UUID. Most of a body's values are short
# words, numbers and ids, so this one quick search clears them.
HINT = re.compile(r"[^0-9a-f-](?:(?<=[=: ])|.{15})", re.DOTALL)
