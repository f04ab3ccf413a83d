"""Regular expressions in policies, on RE2.

RE2 never backtracks, and its `$` does not match before a final newline as Python's does.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import re2

PATTERN_HINT = "Patterns are RE2: no look-around and no back-references."

_QUIET = re2.Options()
_QUIET.log_errors = False


@lru_cache(maxsize=256)
def searcher(pattern: str) -> Callable[[str], object]:
    """On bytes, or the wrapper would work out each match's place in characters."""
    search = re2.compile(pattern.encode(), _QUIET).search
    return lambda text: search(text.encode())


@lru_cache(maxsize=256)
def compiled(pattern: str) -> Any:
    """For functions that need the matches themselves."""
    return re2.compile(pattern, _QUIET)


def pattern_fault(pattern: str) -> str:
    """Why RE2 refuses a pattern, or ""."""
    try:
        searcher(pattern)
    except re2.error as error:
        reason = error.args[0]
        return reason.decode(errors="replace") if isinstance(reason, bytes) else str(reason)
    return ""
