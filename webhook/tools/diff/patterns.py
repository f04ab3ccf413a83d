"""The common part of RE2's syntax, as z3's regular expressions."""

from functools import cache
from typing import Any

import z3
from lark import Lark, LarkError, Token

from webhook.tools.diff.logic import Term, Untranslatable, spelling_of

_GRAMMAR = r"""
    start: branch ("|" branch)*
    branch: START? piece* END?
    choice: sequence ("|" sequence)*
    sequence: piece*
    piece: _atom REPEAT?
    _atom: CHARACTER | ESCAPE | DOT | set | ("(?:" | "(") choice ")"
    set: OPEN (span | MEMBER | ESCAPE)+ "]"
    span: MEMBER _TO MEMBER

    START: "^"
    END: "$"
    DOT: "."
    OPEN: /\[\^?/
    _TO.1: /-(?!\])/
    REPEAT: /([*+?]|\{\d{1,3}(,\d{0,3})?\})\??/
    ESCAPE: /\\[dswnt!-\/:-@\[-`{-~]/
    CHARACTER: /[^\\^$.|?*+()\[\]{}]/
    MEMBER: /[^\\\[\]]/
"""
_CLASSES = {
    "d": ["09"],
    "w": ["09", "az", "AZ", "__"],
    "s": ["  ", "\t\n", "\f\r"],
    "n": ["\n\n"],
    "t": ["\t\t"],
}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


@cache
def _tree(pattern: str) -> Any:
    try:
        return _parser().parse(pattern)
    except LarkError:
        return None


def searched(pattern: str) -> Term:
    """The texts in which a search finds the pattern. Raises Untranslatable."""
    if (tree := _tree(pattern)) is None:
        raise Untranslatable
    return z3.Union([_branch(branch.children) for branch in tree.children])


def _sort() -> Any:
    return z3.ReSort(z3.StringSort())


def _branch(parts: list[Any]) -> Term:
    anchors = {part.type for part in parts if isinstance(part, Token)}
    before, after = ([] if name in anchors else [z3.Full(_sort())] for name in ("START", "END"))
    return _joined([*before, *(_piece(p) for p in parts if not isinstance(p, Token)), *after])


def _joined(parts: list[Term]) -> Term:
    return z3.Concat(parts) if parts[1:] else parts[0] if parts else z3.Re(spelling_of(""))


def _piece(tree: Any) -> Term:
    atom, *repeat = tree.children
    once = _atom(atom)
    if not repeat:
        return once
    if repeat[0][0] != "{":
        return {"*": z3.Star, "+": z3.Plus, "?": z3.Option}[repeat[0][0]](once)
    least, comma, most = repeat[0].strip("{}?").partition(",")
    if int(most or least) == 0 and (most or not comma):  # z3 takes a limit of 0 for none
        return _joined([])
    return z3.Loop(once, int(least), int(most or 0) if comma else int(least))


def _atom(atom: Any) -> Term:
    if isinstance(atom, Token):
        return _all_but(_ranges(["\n\n"])) if atom.type == "DOT" else _ranges(_spans(atom))
    if atom.data == "choice":
        return z3.Union([_joined([*map(_piece, each.children)]) for each in atom.children])
    opening, *members = atom.children
    listed = _ranges([span for member in members for span in _spans(member)])
    return _all_but(listed) if opening == "[^" else listed


def _spans(member: Any) -> list[str]:
    """Each is a first and a last character."""
    if not isinstance(member, Token):
        return ["".join(member.children)]
    return _CLASSES.get(member[1:]) or [member[-1] * 2]


def _ranges(spans: list[str]) -> Term:
    return z3.Union(
        [z3.Range(spelling_of(first), spelling_of(last)) for first, last in map(tuple, spans)]
    )


def _all_but(characters: Term) -> Term:
    return z3.Diff(z3.AllChar(_sort()), characters)
