"""Strings, as numbers that stand for them.

Rules mostly test strings for equality, at which z3's theory of strings is slow. So a string is
spelt out only where its characters matter, as for `startsWith`.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from typing import Any

import z3

from webhook.tools.diff.logic import SORTS, Formula, Term, Untranslatable, spelling_of


class Texts:
    def __init__(self) -> None:
        self.spellings: dict[int, tuple[Term, Term]] = {}  # each string that is spelt out, and how
        self._numbers: dict[str, Term] = {}
        self._texts: dict[int, str] = {}
        self._linked: set[int] = set()
        self._spell = z3.Function("spelling", SORTS["string"](), z3.StringSort())
        self._number = z3.Function("number", z3.StringSort(), SORTS["string"]())

    def literal(self, text: str) -> Term:
        if text not in self._numbers:
            self._numbers[text] = z3.RealVal(len(self._numbers))
            self._texts[self._numbers[text].get_id()] = text
        return self._numbers[text]

    def known(self, term: Term) -> str | None:
        return self._texts.get(term.get_id())

    def spelt(self, term: Term) -> Term:
        if (text := self.known(term)) is not None:
            return spelling_of(text)
        return self.spellings.setdefault(term.get_id(), (term, self._spell(term)))[1]

    def with_spelling(self, spelling: Term) -> Term:
        term = self._number(spelling)
        self.spellings[term.get_id()] = term, spelling
        return term

    def new_facts(self) -> Iterator[Formula]:
        """Two strings have the same number exactly if they have the same spelling."""
        known = self._numbers.items() if self.spellings else ()
        pairs = [
            *self.spellings.values(),
            *((n, t) for t, n in known if n.get_id() not in self._linked),
        ]
        for term, spelling in pairs:
            if term.get_id() not in self._linked:
                self._linked.add(term.get_id())
                with suppress(Untranslatable):
                    spelling = spelling_of(spelling) if isinstance(spelling, str) else spelling
                    yield from (self._spell(term) == spelling, self._number(spelling) == term)

    def reader(self, model: Any) -> Callable[[Term], str]:
        """What each string is in a model. One whose characters do not matter is made up."""
        texts, made_up = dict(self._texts), count(1)
        values = []  # z3 gives the id of a freed term to another
        for term, spelling in self.spellings.values():
            values.append(model.eval(term, model_completion=True))
            escaped = model.eval(spelling, model_completion=True).as_string()
            text = re.sub(r"\\u\{(\w+)\}", lambda code: chr(int(code[1], 16)), escaped)
            texts.setdefault(values[-1].get_id(), text)

        def read(term: Term) -> str:
            values.append(value := model.eval(term, model_completion=True))
            if value.get_id() not in texts:
                texts[value.get_id()] = f"other-{next(made_up)}"
            return texts[value.get_id()]

        return read
