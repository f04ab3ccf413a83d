"""Ask real MariaDB which characters its collations take for the same.

`python -m tests.cloud.collations` writes the answer to webhook/model/collation.json.
"""

import json
import re
import tempfile
import unicodedata
from pathlib import Path

from tests.cloud.rig.mariadb import query, running_mariadb

# Nova's tables are in utf8mb3, which holds only the first 65,536 code points.
COLLATIONS = [
    f"utf8mb3_{name}" for name in ("general_ci", "unicode_ci", "unicode_520_ci", "uca1400_ai_ci")
]
TABLE = Path(__file__).parents[2] / "webhook/model/collation.json"

# These characters need a replacement that their weights alone would not lead to.
_MIDDLE_DOT = "\u00b7"  # it is ignored after an "l"
_HAMZA = "\u0621"  # in some ligatures, it comes first in one collation and last in another
# Thai, Lao, New Tai Lue and Tai Viet vowels that change places with the next letter
_LEADING_VOWELS = (
    "\u0e40\u0e41\u0e42\u0e43\u0e44\u0ec0\u0ec1\u0ec2\u0ec3\u0ec4"
    "\u19b5\u19b6\u19b7\u19ba\uaab5\uaab6\uaab9\uaabb\uaabc"
)
_SPACING_IOTA = "\u037a"  # it weighs as an iota, but decomposes to a space and an accent
_LONG_LIGATURE = "\ufdfa"  # MariaDB keeps only the first 8 of its 18 weights


def equal_pairs(socket, collation):
    """Pairs of a character and another text with the same weights, which is what "equal" means."""
    character = f"CONVERT(CHAR(seq USING ucs2) USING utf8mb3) COLLATE {collation}"
    rows = query(
        socket,
        f"SELECT seq, HEX(WEIGHT_STRING({character})) FROM mysql.seq_0_to_65535"
        " WHERE seq NOT BETWEEN 0xD800 AND 0xDFFF",
    )
    # A weight has 16 bits. Unicode's collations give ideographs a double one, which starts with FB.
    weight = "...." if "general" in collation else "FB......|...."
    weights = {chr(int(code)): re.findall(weight, digits) for code, digits in rows}
    first_with = {}
    for character, own in weights.items():
        if len(own) == 1:
            first_with.setdefault(own[0], character)
    for character, own in weights.items():
        if all(each in first_with for each in own):
            other = "".join(first_with[each] for each in own)
            if other != character:
                yield character, other


def replacements_for(pairs):
    """Add replacements until both sides of each pair are spelt alike."""
    ignored = [character for character, other in pairs if not other]
    table = dict.fromkeys([*ignored, _MIDDLE_DOT, _HAMZA, *_LEADING_VOWELS], "")
    table[_SPACING_IOTA] = "\u03b9"
    table[_LONG_LIGATURE] = unicodedata.normalize("NFKD", _LONG_LIGATURE)[:8]

    def spelt(text):
        parts = "".join(table.get(c, unicodedata.normalize("NFKD", c).lower()) for c in text)
        return "".join(table.get(part, part) for part in parts)

    for pair in sorted(pairs, key=lambda pair: len(pair[1])):
        if pair == ("ß", "S"):
            continue  # `fold` takes "s" and "ss" for the same
        for old, new in _to_make_equal(*map(spelt, pair)).items():
            table = {key: value.replace(old, new) for key, value in table.items()} | {old: new}
    return table


def _to_make_equal(a, b):
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    while a and b and a[-1] == b[-1]:
        a, b = a[:-1], b[:-1]
    short, long = sorted((a, b), key=lambda text: (len(text), text))
    if not short:
        return dict.fromkeys(long, "")
    if len(long) == 1:
        return {long: short}
    if len(short) == 1 and short not in long:
        return {short: long}
    raise ValueError(f"no one replacement makes {short!a} equal to {long!a}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, running_mariadb(Path(folder, "log")) as socket:
        found = [pair for collation in COLLATIONS for pair in equal_pairs(socket, collation)]
    TABLE.write_text(json.dumps(replacements_for(found), indent=0, sort_keys=True) + "\n")
