"""A scan's results as text, JSON, CSV and the HTML page."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TextIO, get_args

from webhook.model import Json
from webhook.model.request import ResourceType
from webhook.tools.report import page, text
from webhook.tools.report.counts import Cell, Counts, Tally
from webhook.tools.report.origin import Origin
from webhook.tools.report.outcomes import FAILURES
from webhook.tools.report.spreadsheet import OUTCOME_COLUMNS, Sheet, outcome_cells
from webhook.tools.report.words import named, plural
from webhook.tools.scan.scanner import Result, Scanned

RESULTS: tuple[Result, ...] = get_args(Result)
COLUMNS = (
    "result", "kind", "id", "name", "project_id", "rules", "messages", "unchecked", "project_name",
    *OUTCOME_COLUMNS,
)  # fmt: skip
_ALWAYS_NAMED = ("flavor", "server")  # in the totals, even if there are none


class ScanReport:
    def __init__(
        self,
        found: Sequence[Scanned],
        policy_set: str,
        origin: Origin,
        project_names: Mapping[str, str],
    ) -> None:
        self._found = sorted(found, key=lambda item: RESULTS.index(item.result))
        self._policy_set, self._origin, self._project_names = policy_set, origin, project_names
        self._tally = Tally(("project", "kind"), Counter(map(_cell, found)))
        self.results = self._tally.total().results
        self._kinds = Counter[str](item.kind for item in found)
        uses = (use for item in found for reason in item.outcomes for use in reason.uses)
        self._expiries = {use.name: use.expires for use in uses}

    def to_json(self) -> dict[str, Json]:
        return self._counts() | {"resources": [self._row(item) for item in self._found]}

    def lines(self) -> Iterator[str]:
        """They hold users' text unescaped, so escape each line before printing it."""
        for item in self._found:
            # An exempt thing is listed, although it is allowed.
            if item.result == "allowed" and not any(reason.uses for reason in item.outcomes):
                continue
            project = named(self._project_names.get(item.project_id, ""), item.project_id)
            where = f" in project {project}" if project else ""
            yield f'{item.result}: {item.kind} "{item.name}" ({item.id}){where}'
            judged = [each for each in item.outcomes if each.outcome.effect != "undecidable"]
            told = text.outcome_lines([reason.to_json() for reason in judged])
            yield from (f"  {line}" for line in (*told, *_notes(item)))
        if tables := list(text.tables(self._counts(), ("rule", "project", "exception"), {})):
            yield from (*tables, "")
        yield from self._origin.sentences()
        counts = (
            f"{self.results[result]:,} {result}" for result in RESULTS if self.results[result]
        )
        yield f"{self._size()}: {', '.join(counts)}."

    def write_csv(self, out: TextIO) -> None:
        sheet = Sheet(out, COLUMNS)
        for item in self._found:
            failed = [each.outcome for each in item.outcomes if each.outcome.effect in FAILURES]
            shown = {
                "rules": " ".join(outcome.rule for outcome in failed),
                "messages": " ".join(each.message for each in item.violations + item.warnings),
                "unchecked": " ".join(item.unchecked),
            }
            sheet.write(self._row(item) | shown | outcome_cells(item.outcomes))

    def to_html(self) -> str:
        rows = page.Rows()
        for item in self._found:
            row = page.Row(None, item.name, [item.id], "", item.outcomes, _notes(item))
            rows.add(_cell(item), row)
        shown = page.Page(
            command="scan",
            heading=f"{self.results['denied']:,} of {len(self._found):,} would be denied",
            origin=self._origin,
            noun="resource",
            results={result: result for result in RESULTS},
            fields=[page.Field("project", self._project_names), page.Field("kind")],
            ids=["id"],
            rows=rows,
            expiries=self._expiries,
            remarks=[f"{self._size()} \N{MIDDLE DOT} policy set {self._policy_set}"],
        )
        return page.render(shown)

    def _counts(self) -> dict[str, Json]:
        by, names = self._tally.by, self._project_names
        return {
            "policy_set": self._policy_set,
            **self._origin.to_json(),
            **{f"{kind.replace('-', '_')}s": self._kinds[kind] for kind in get_args(ResourceType)},
            **_results(self._tally.total()),
            "by_rule": [{"rule": rule, **_of_rule(its)} for rule, its in by("rule").items()],
            "by_project": [
                {"project_id": id_, "project_name": names.get(id_, ""), **_entry(its)}
                for id_, its in by("project").items()
            ],
            "by_kind": [{"kind": kind, **_entry(its)} for kind, its in by("kind").items()],
            "by_exception": [
                {"exception": name, "expires": self._expiries[name], **_of_rule(its)}
                for name, its in by("exception").items()
            ],
        }

    def _row(self, item: Scanned) -> dict[str, Json]:
        return item.to_json() | {"project_name": self._project_names.get(item.project_id, "")}

    def _size(self) -> str:
        kinds = dict.fromkeys((*_ALWAYS_NAMED, *self._kinds))
        *first, last = (plural(self._kinds[kind], kind.replace("-", " ")) for kind in kinds)
        return f"{', '.join(first)} and {last}"


def _cell(item: Scanned) -> Cell:
    outcomes = tuple(reason.outcome for reason in item.outcomes)
    return Cell((item.result,), (item.project_id, item.kind), outcomes)


def _results(counts: Counts) -> dict[str, Json]:
    results: dict[str, Json] = {result: counts.results[result] for result in RESULTS}
    return {**results, "outcomes": counts.of_outcomes()}


def _entry(counts: Counts) -> dict[str, Json]:
    return {"resources": counts.rows, **_results(counts)}


def _of_rule(counts: Counts) -> dict[str, Json]:
    """A thing's result may be another rule's doing, so a rule has only its own outcomes."""
    outcomes = counts.of_outcomes()
    return {"resources": counts.rows, "outcomes": outcomes, "modes": sorted(counts.modes)}


def _notes(item: Scanned) -> list[str]:
    return [f"not checked, for lack of facts: {', '.join(item.unchecked)}"] * bool(item.unchecked)
