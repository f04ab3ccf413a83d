"""Which texts Nova's database may take for the same key."""

import unicodedata


def fold(text: str) -> str:
    """The text without its case, accents and final spaces, which usual collations ignore."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "".join(letters).casefold().rstrip()


def may_be_same(one: str, other: str) -> bool:
    return fold(one) == fold(other)
