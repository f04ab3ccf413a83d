"""Which keys Nova's database may take for the same key.

MySQL and MariaDB compare text by a collation, and the usual ones ignore case, accents and final
spaces. So `DELETE .../tags/ENV:PROD` removes the tag `env:prod`. No API tells which collation a
cloud uses, so this module covers the usual ones together: `general_ci`, `unicode_ci`,
`unicode_520_ci` and `uca1400_ai_ci`. It errs toward "the same", and a caller must also allow for
a database that tells the two keys apart.
"""

import json
import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from importlib.resources import files

# What a character counts as, where Unicode's decomposition and lower case do not tell: an accent
# counts as nothing, and "æ" as "ae". tests/cloud/collations.py makes the file from real MariaDB.
_REPLACEMENTS: Mapping[str, str] = json.loads(
    files("webhook.model").joinpath("collation.json").read_bytes()
)


def may_be_same(a: str, b: str) -> bool:
    return a == b or fold(a) == fold(b)


def fold(text: str) -> str:
    """A value that is equal for two texts whenever a usual collation takes them for one key."""
    folded = "".join(map(_fold_character, text))
    # "ß" is "s" in general_ci and "ss" in the others, so the length of such a run cannot count.
    return re.sub("ss+", "s", folded).rstrip(" ")


@lru_cache(maxsize=4096)
def _fold_character(character: str) -> str:
    if character in _REPLACEMENTS:
        return _REPLACEMENTS[character]
    parts = unicodedata.normalize("NFKD", character).lower()
    return "".join(_REPLACEMENTS.get(part, part) for part in parts)
