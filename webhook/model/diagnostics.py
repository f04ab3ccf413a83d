"""Errors and warnings about a user's files, as values that a command can print or export."""

import difflib
from collections.abc import Iterable
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]


class Diagnostic(NamedTuple):
    """One error, warning or note. Lines and columns count from 1. They sort by position."""

    file: str
    line: int
    column: int
    message: str
    hint: str = ""
    excerpt: str = ""  # the line of the file
    severity: Severity = "error"
    code: str = ""  # such as "unknown-key". Programs match on it, since messages may be reworded.

    def __str__(self) -> str:
        label = "" if self.severity == "error" else f"{self.severity}: "
        lines = [f"{self.file}:{self.line}:{self.column}: {label}{self.message}"]
        if self.excerpt:
            start = max(0, self.column - 120)  # a minified file is one long line
            shown = "".join(c if c.isprintable() else " " for c in self.excerpt[start:][:200])
            lines += [f"  | {shown}", "  | " + "^".rjust(self.column - start)]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(lines)


class UserError(Exception):
    """The job cannot be done, for a reason that the message tells the user."""


class LoadError(UserError):
    """Files did not load. Holds each diagnostic once, sorted by position."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(sorted(set(diagnostics)))
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def nearest(word: str, names: Iterable[str], *, cutoff: float = 0.6) -> str:
    """The name most like `word`, whatever its letter case, or "" when none is close."""
    by_folded = {name.casefold(): name for name in sorted(names, reverse=True)}
    matches = difflib.get_close_matches(word[:255].casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else ""


def meant_name(word: str, names: Iterable[str]) -> str:
    """The name that `word` is probably a slip for, or "". It is stricter than `nearest`.

    Sharing letters is not enough, as `sort` does with `or`. The two must be nearly the same, or
    else be alike and have the same start or end. In a very short word, one letter may differ.
    """
    known, folded = set(names), word.casefold()

    def is_related(name: str) -> bool:
        is_short = max(len(name), len(word)) <= 3
        return is_short or name.casefold()[:3] == folded[:3] or name.casefold()[-4:] == folded[-4:]

    return nearest(word, known, cutoff=0.7) or nearest(word, filter(is_related, known))


def did_you_mean(word: str, names: Iterable[str]) -> str:
    """A hint for an unknown name: one that is close, else all of them."""
    known = sorted(set(names))
    if match := meant_name(word, known):
        return f"Did you mean {match}?"
    return f"Use one of: {', '.join(known)}." if known else ""
