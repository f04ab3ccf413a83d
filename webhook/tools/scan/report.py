"""A scan's results as text, JSON, CSV and the HTML page."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TextIO, get_args

from webhook.model import Json
from webhook.tools.report import page
from webhook.tools.report.spreadsheet import Sheet
from webhook.tools.report.words import named, plural
from webhook.tools.scan.scanner import Result, Scanned

RESULTS: tuple[Result, ...] = get_args(Result)
COLUMNS = (
    "result", "kind", "id", "name", "project_id", "rules", "messages", "unchecked", "project_name",
)  # fmt: skip


class ScanReport:
    def __init__(
        self, found: Sequence[Scanned], policy_set: str, project_names: Mapping[str, str]
    ) -> None:
        self._found = sorted(found, key=lambda item: RESULTS.index(item.result))
        self._policy_set, self._project_names = policy_set, project_names
        self.results = Counter(item.result for item in found)
        self._kinds = Counter(item.kind for item in found)

    def to_json(self) -> dict[str, Json]:
        return {
            "policy_set": self._policy_set,
            "flavors": self._kinds["flavor"],
            "servers": self._kinds["server"],
            **{result: self.results[result] for result in RESULTS},
            "resources": [self._row(item) for item in self._found],
        }

    def lines(self) -> Iterator[str]:
        """They hold users' text unescaped, so escape each line before printing it."""
        for item in self._found:
            if item.result == "allowed":
                continue
            project = named(self._project_names.get(item.project_id, ""), item.project_id)
            where = f" in project {project}" if project else ""
            yield f'{item.result}: {item.kind} "{item.name}" ({item.id}){where}'
            yield from (f"  {reason.rule}: {reason.message}" for reason in item.violations)
            yield from (f"  warning: {reason.rule}: {reason.message}" for reason in item.warnings)
            yield from (f"  {note}" for note in _notes(item))
        counts = (
            f"{self.results[result]:,} {result}" for result in RESULTS if self.results[result]
        )
        yield f"{self._size()}: {', '.join(counts)}."

    def write_csv(self, out: TextIO) -> None:
        sheet = Sheet(out, COLUMNS)
        for item in self._found:
            shown = {
                "rules": " ".join(_rules(item)),
                "messages": " ".join(each.message for each in item.violations + item.warnings),
                "unchecked": " ".join(item.unchecked),
            }
            sheet.write(self._row(item) | shown)

    def to_html(self) -> str:
        rows, counts = page.Rows(), Counter[Json]()
        for item in self._found:
            cell = page.Cell((item.result,), (_rules(item), (item.project_id,), (item.kind,)))
            counts[cell] += 1
            told = [(each.rule, each.message) for each in item.violations + item.warnings]
            rows.add(cell, page.Row("", "", item.kind, item.name, [item.id], told, _notes(item)))
        shown = page.Page(
            command="scan",
            heading=f"{self.results['denied']:,} of {len(self._found):,} would be denied",
            noun="resource",
            series={result: result for result in RESULTS},
            measures={"denied": ("denied",), "warned": ("warned",)},
            tables=[
                page.Table("rule", {}),
                page.Table("project", self._project_names, in_rows=True),
                page.Table("kind", {}),
            ],
            counts=counts,
            cell_of=lambda cell: page.Cell(*cell),
            rows=rows,
            remarks=[f"{self._size()} \N{MIDDLE DOT} policy set {self._policy_set}"],
        )
        return page.render(shown)

    def _row(self, item: Scanned) -> dict[str, Json]:
        return item.to_json() | {"project_name": self._project_names.get(item.project_id, "")}

    def _size(self) -> str:
        return " and ".join(plural(self._kinds[kind], kind) for kind in ("flavor", "server"))


def _rules(item: Scanned) -> tuple[str, ...]:
    return tuple(dict.fromkeys(reason.rule for reason in item.violations + item.warnings))


def _notes(item: Scanned) -> list[str]:
    return [f"not checked, for lack of facts: {', '.join(item.unchecked)}"] * bool(item.unchecked)
