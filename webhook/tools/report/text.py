"""Tables and outcomes as text for a terminal. They are made from a report's JSON."""

from collections.abc import Iterator, Mapping, Sequence

from webhook.model import Json
from webhook.tools.report.outcomes import MEASURES
from webhook.tools.report.words import named

TOP = 10  # rows of each table; the other formats have them all


def tables(report: Json, fields: Sequence[str], results: Mapping[str, str]) -> Iterator[str]:
    """A table for each field, from the report's `by_FIELD`.

    The columns are the `results`, given by key and label, and then the outcomes. Empty rows and
    columns are left out.
    """
    measures = [measure for measure in MEASURES if measure != "changed" and measure not in results]
    labels = [*results.values(), *(MEASURES[measure] for measure in measures)]
    for name in fields:
        counted = [
            (entry, [*(entry[key] for key in results), *(entry["outcomes"][m] for m in measures)])
            for entry in report[f"by_{name}"]
        ]
        if not (counted := [(entry, counts) for entry, counts in counted if any(counts)]):
            continue
        shown = [n for n in range(len(labels)) if any(counts[n] for _, counts in counted)]
        rows = [
            [f"  {_label(entry, name)}", *(f"{counts[n]:,}" for n in shown)]
            for entry, counts in counted[:TOP]
        ]
        yield ""
        yield from _aligned([[f"By {name}", *(labels[n] for n in shown)], *rows])
        yield from more(len(counted), TOP)


def outcome_lines(outcomes: Sequence[Json]) -> Iterator[str]:
    """A row's outcomes. A message that many rules share, such as a failed lookup, is shown once."""
    seen: set[str] = set()
    for outcome in outcomes:
        effect = outcome["effect"]
        measures = dict.fromkeys((outcome.get("finding", effect), effect))
        rule = ", ".join([outcome["rule"], *(MEASURES[m] for m in measures if m != "denied")])
        messages = [each["message"] for each in outcome["violations"] if effect != "undecidable"]
        if not messages:
            yield rule
        for message in messages:
            if not (outcome["errored"] and message in seen):
                yield f"{rule}: {message}"
            seen.add(message)
        for use in outcome["exceptions"]:
            yield f"  by {use['name']} until {use['expires']}"


def more(total: int, shown: int) -> Iterator[str]:
    if total > shown:
        yield f"  and {total - shown:,} more"


def _label(entry: Json, name: str) -> str:
    if name == "exception":
        return f"{entry[name]} (until {entry['expires']})"
    if name in entry:
        return str(entry[name])
    id_, its_name = entry[f"{name}_id"], entry[f"{name}_name"]
    return named(its_name, id_) or "(none)"


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])
