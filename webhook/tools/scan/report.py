"""A scan's results as text, JSON, CSV and the HTML page. metrics.py has them for Prometheus."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TextIO, get_args

from webhook.model import Json
from webhook.model.request import ResourceType
from webhook.tools.report import page, text
from webhook.tools.report.counts import Cell, Counts, Tally
from webhook.tools.report.origin import Origin
from webhook.tools.report.outcomes import FAILURES, FINDINGS, MEASURES
from webhook.tools.report.spreadsheet import OUTCOME_COLUMNS, Sheet, outcome_cells
from webhook.tools.report.words import named, plural
from webhook.tools.scan.scanner import Result, Scanned

RESULTS: tuple[Result, ...] = get_args(Result)
COLUMNS = (
    "result", "kind", "id", "name", "project_id", "rules", "messages", "unchecked", "project_name",
    *OUTCOME_COLUMNS, "exempt_until",
)  # fmt: skip
_ALWAYS_NAMED = ("flavor", "server")  # in the totals, even if there are none


class ScanReport:
    def __init__(
        self,
        found: Sequence[Scanned],
        policy_set: str,
        origin: Origin,
        project_names: Mapping[str, str],
        incomplete: Sequence[str],
    ) -> None:
        """`incomplete` has a sentence for each reason why the scan may have missed something."""
        self.incomplete = incomplete
        self._found = sorted(found, key=lambda item: RESULTS.index(item.result))
        self.policy_set, self.origin, self.project_names = policy_set, origin, project_names
        self.tally = Tally(("project", "kind"), Counter(map(_cell, found)))
        self.results = self.tally.total().results
        self._kinds = Counter[str](item.kind for item in found)
        uses = (use for item in found for reason in item.outcomes for use in reason.uses)
        self.expiries = {use.name: use.expires for use in uses}

    def to_json(self) -> dict[str, Json]:
        return self._counts() | {"resources": [self._row(item) for item in self._found]}

    def lines(self) -> Iterator[str]:
        """They hold users' text unescaped, so escape each line before printing it."""
        for item in self._found:
            if not item.outcomes:
                continue
            project = named(self.project_names.get(item.project_id, ""), item.project_id)
            where = f" in project {project}" if project else ""
            yield f'{item.result}: {item.kind} "{item.name}" ({item.id}){where}'
            judged = [each for each in item.outcomes if each.outcome.effect != "undecidable"]
            told = text.outcome_lines([reason.to_json() for reason in judged])
            yield from (f"  {line}" for line in (*told, *_notes(item)))
        if tables := list(text.tables(self._counts(), ("rule", "project", "exception"), {})):
            yield from (*tables, "")
        yield from self.origin.sentences()
        if findings := self._findings():
            yield f"By finding: {findings}."
        counts = (
            f"{self.results[result]:,} {result}" for result in RESULTS if self.results[result]
        )
        yield f"{self._size()}: {', '.join(counts) or 'nothing was judged'}."
        yield from (f"INCOMPLETE: {reason}" for reason in self.incomplete)

    def write_csv(self, out: TextIO) -> None:
        sheet = Sheet(out, COLUMNS)
        for row in self._rows_of_gaps():
            sheet.write(row)
        for item in self._found:
            failed = [each.outcome for each in item.outcomes if each.outcome.effect in FAILURES]
            shown = {
                "rules": " ".join(outcome.rule for outcome in failed),
                "messages": " ".join(each.message for each in item.violations + item.warnings),
                "unchecked": " ".join(item.unchecked),
            }
            cells = outcome_cells(item.outcomes)
            expiries = (self.expiries[name] for name in cells.get("exceptions", "").split())
            sheet.write(self._row(item) | shown | cells | {"exempt_until": " ".join(expiries)})

    def to_html(self) -> str:
        rows = page.Rows()
        for item in self._found:
            row = page.Row(None, item.name, [item.id], "", item.outcomes, _notes(item))
            rows.add(_cell(item), row)
        heading = f"{self.results['denied']:,} of {len(self._found):,} would be denied"
        if unjudged := self.results["undecidable"]:
            heading += f", and {unjudged:,} could not be judged"
        if self.incomplete:
            heading = f"Incomplete: {heading if self._found else 'nothing was judged'}"
        shown = page.Page(
            command="scan",
            heading=heading,
            origin=self.origin,
            noun="resource",
            results={result: result for result in RESULTS},
            fields=[page.Field("project", self.project_names), page.Field("kind")],
            ids=["id"],
            rows=rows,
            expiries=self.expiries,
            remarks=[f"{self._size()} \N{MIDDLE DOT} policy set {self.policy_set}"],
            trouble_heading="The scan did not see the whole cloud",
            trouble=self.incomplete,
            first_csv_rows=self._rows_of_gaps(),
        )
        return page.render(shown)

    def _rows_of_gaps(self) -> list[dict[str, str]]:
        """CSV has no place for a remark, so each is a row that no filter takes for a clean one."""
        return [{"result": "incomplete", "messages": reason} for reason in self.incomplete]

    def _findings(self) -> str:
        counts = self.tally.total().outcomes
        return ", ".join(f"{MEASURES[each]} {counts[each]:,}" for each in FINDINGS if counts[each])

    def _counts(self) -> dict[str, Json]:
        by, names = self.tally.by, self.project_names
        return {
            "policy_set": self.policy_set,
            **self.origin.to_json(),
            "complete": not self.incomplete,
            "incomplete": list(self.incomplete),
            **{f"{kind.replace('-', '_')}s": self._kinds[kind] for kind in get_args(ResourceType)},
            **_results(self.tally.total()),
            "by_rule": [{"rule": rule, **_of_rule(its)} for rule, its in by("rule").items()],
            "by_project": [
                {"project_id": id_, "project_name": names.get(id_, ""), **_entry(its)}
                for id_, its in by("project").items()
            ],
            "by_kind": [{"kind": kind, **_entry(its)} for kind, its in by("kind").items()],
            "by_exception": [
                {"exception": name, "expires": self.expiries[name], **_of_rule(its)}
                for name, its in by("exception").items()
            ],
        }

    def _row(self, item: Scanned) -> dict[str, Json]:
        return item.to_json() | {"project_name": self.project_names.get(item.project_id, "")}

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
