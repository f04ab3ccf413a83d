"""Count requests or things, and their rules' outcomes, in total and by any field.

Text and JSON take their numbers from here. The page counts the same cells in the same way, in
static/counts.js, because it must count again whenever a filter changes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.tools.report.outcomes import FAILURES, MEASURES, RuleOutcome

Outcomes = tuple[RuleOutcome, ...]


class Cell(NamedTuple):
    """All that is counted of a row, which is one request or thing. Equal rows share a cell."""

    results: tuple[str, ...]  # its result as a whole, then any other totals that it counts in
    keys: tuple[str, ...]  # its value for each of the report's fields, such as its project's id
    outcomes: Outcomes


@dataclass
class Counts:
    """Each number is of rows. A row that two rules deny counts once under "denied"."""

    rows: int = 0
    results: Counter[str] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)  # by measure
    both: Counter[tuple[str, str]] = field(default_factory=Counter)  # by result and measure
    modes: set[str] = field(default_factory=set)

    @property
    def failures(self) -> int:
        return sum(self.outcomes[effect] for effect in FAILURES)

    def add(self, results: Sequence[str], outcomes: Outcomes, rows: int) -> None:
        self.rows += rows
        self.modes.update(outcome.mode for outcome in outcomes if outcome.mode)
        measures = {measure for outcome in outcomes for measure in outcome.measures}
        for measure in measures:
            self.outcomes[measure] += rows
        for result in results:
            self.results[result] += rows
            for measure in measures:
                self.both[result, measure] += rows

    def of_outcomes(self) -> dict[str, int]:
        return {measure: self.outcomes[measure] for measure in MEASURES}


class Tally(NamedTuple):
    fields: Sequence[str]  # the names of each cell's keys
    cells: Counter[Cell]  # the number of rows in each

    def total(self) -> Counts:
        return self.by("").get("", Counts())

    def by(self, name: str) -> dict[str, Counts]:
        """Counts for each value of a field, or of "rule" or "exception", most affected first.

        The counts of a rule or an Exception cover only its own outcomes.
        """
        alike: Counter[tuple[str, tuple[str, ...], Outcomes]] = Counter()
        for cell, rows in self.cells.items():
            for key, outcomes in self._parts(cell, name):
                alike[key, cell.results, outcomes] += rows
        found: dict[str, Counts] = defaultdict(Counts)
        for (key, results, outcomes), rows in alike.items():
            found[key].add(results, outcomes, rows)

        def rank(key: str) -> tuple[int, int, int, str]:
            counts = found[key]
            return -counts.outcomes["changed"], -counts.failures, -counts.rows, key

        return {key: found[key] for key in sorted(found, key=rank)}

    def split(self, name: str) -> dict[str, "Tally"]:
        """A tally for each value of a field, for counts by two things at once."""
        position = self.fields.index(name)
        parts: dict[str, Tally] = defaultdict(lambda: Tally(self.fields, Counter()))
        for cell, rows in self.cells.items():
            parts[cell.keys[position]].cells[cell] = rows
        return dict(parts)

    def _parts(self, cell: Cell, name: str) -> Iterator[tuple[str, Outcomes]]:
        outcomes = cell.outcomes
        if name == "rule":
            for rule in {outcome.rule for outcome in outcomes}:
                yield rule, tuple(each for each in outcomes if each.rule == rule)
        elif name == "exception":
            for used in {used for outcome in outcomes for used in outcome.exceptions}:
                yield used, tuple(each for each in outcomes if used in each.exceptions)
        else:
            yield cell.keys[self.fields.index(name)] if name else "", outcomes
