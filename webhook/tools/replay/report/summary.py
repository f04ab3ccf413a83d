"""The summary that `--format json` prints and the other formats are made from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import get_args

from webhook import __version__
from webhook.model import Json
from webhook.model.comparison import Change
from webhook.tools.replay.results import ReplayResult
from webhook.tools.replay.stats import Category, Group, ReplayStats
from webhook.tools.report.words import plural

CHANGES = tuple(result for result in ReplayResult if result is not ReplayResult.UNCHANGED)
_COUNTED = (
    "records", "denied", *(result.value for result in ReplayResult), "unchanged_denied",
    "would_deny", "unchanged_would_deny", "shadow_differs",
)  # fmt: skip


def summarize(
    stats: ReplayStats, candidate: str | None, rows: Sequence[Json] = ()
) -> dict[str, Json]:
    """`candidate` is the hash of the set that was tried, if one was."""
    counts = stats.counts
    (whole,) = _grouped(stats, "", lambda _: [""]) or [dict.fromkeys(_COUNTED, 0)]
    not_allowed = whole["denied"] + whole["would_deny"] + whole["undecidable"]
    minutes = [minute for minute, _ in stats.by_minute]
    shadows: Counter[str | None] = Counter()
    for group, count in stats.groups.items():
        shadows[group.kind.shadow] += count
    order = {result.value: place for place, result in enumerate(ReplayResult)}
    projects, users = stats.project_names, stats.user_names
    rows = [
        row
        | {"project_name": row["project_name"] or projects.get(row["project_id"], "")}
        | {"user_name": row["user_name"] or users.get(row["user_id"], "")}
        for row in sorted(rows, key=lambda row: order[row["result"]])
    ]
    return {
        "version": __version__,
        "candidate": candidate,
        "allowed": whole["records"] - not_allowed,
        **{name: whole[name] for name in _COUNTED},
        "dry_run": counts["dry_run"],
        "shadow": {"records": counts["shadowed"], **{c: shadows[c] for c in get_args(Change)}},
        "imported": counts["imported"],
        "assumed_roles": counts["assumed_roles"],
        "filtered_out": counts["filtered_out"],
        "other_lines": counts["other_lines"],
        "damaged": counts["damaged"],
        "unreplayable": counts["unreplayable"],
        "first_day": day_of(min(minutes)) if minutes else None,
        "last_day": day_of(max(minutes)) if minutes else None,
        "by_rule": _grouped(stats, "rule", lambda group: group.rules),
        "by_project": [
            each | {"project_name": projects.get(each["project_id"], "")}
            for each in _grouped(stats, "project_id", lambda group: [group.project_id])
        ],
        "by_user": [
            each | {"user_name": users.get(each["user_id"], "")}
            for each in _grouped(stats, "user_id", lambda group: [group.user_id])
        ],
        "by_operation": _grouped(stats, "operation", lambda group: [group.operation]),
        "hosts": {host: count for host, count in _most(stats.hosts) if host},
        "revisions": {revision: count for revision, count in _most(stats.revisions) if revision},
        "other_versions": dict(_most(stats.other_versions)),
        "fired": {rule: count for rule, count in _most(stats.fired) if count},
        "never_fired": sorted(rule for rule, count in stats.fired.items() if not count),
        "exceptions_used": {name: count for name, count in _most(stats.exceptions) if count},
        "exceptions_never_used": sorted(name for name, n in stats.exceptions.items() if not n),
        "policy_sets": dict(_most(stats.policy_sets)),
        "lost_policy_sets": [
            {**why._asdict(), "records": count} for why, count in sorted(stats.lost_sets.items())
        ],
        "damage": [
            {"file": place.file, "line": place.line, "message": message}
            for place, message in sorted(stats.damage)
        ],
        "changes": [row for row in rows if row["result"] != ReplayResult.UNCHANGED],
        "requests": sorted(
            (row for row in rows if row["result"] == ReplayResult.UNCHANGED),
            key=lambda row: row["time"] or "",
        ),
    }


def changed(group: Json) -> int:
    return sum(group[result] for result in CHANGES)


def day_of(minute: int) -> str:
    return datetime.fromtimestamp(minute * 60, UTC).date().isoformat()


def remarks(summary: Json) -> list[str]:
    """Caveats about the figures, such as lines that could not be replayed."""
    sentences = {
        "imported": "came from before the webhook, and met today's inventory",
        "assumed_roles": "did not give the caller's roles, so they were assumed",
        "filtered_out": "did not pass the filters, or only read",
        "unreplayable": "could not be replayed for lack of a policy set",
    }
    found = [
        f"{plural(summary[k], 'request')} {text}." for k, text in sentences.items() if summary[k]
    ]
    for version, count in summary["other_versions"].items():
        found.append(
            f"Version {version} wrote {plural(count, 'record')} whose result differs, and this is "
            f"{summary['version']}. The cause may be a correction: see CHANGELOG.md."
        )
    if summary["dry_run"]:
        found.append(
            f"{plural(summary['dry_run'], 'request')} came in a dry run, which let through "
            f"the {summary['would_deny']:,} that the rules would deny."
        )
    if shadowed := (shadow := dict(summary["shadow"])).pop("records"):
        changes = [f"{n:,} {name.replace('_', ' ')}" for name, n in shadow.items() if n]
        found.append(
            f"A shadow set also judged {plural(shadowed, 'request')}: "
            f"{', '.join(changes) or 'no difference'}."
        )
    if summary["other_lines"]:
        found.append(f"Skipped {plural(summary['other_lines'], 'line')} of other kinds.")
    return found


def _most(counter: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counter.items(), key=lambda item: (-item[1], item[0]))


def _grouped(
    stats: ReplayStats, label: str, names_of: Callable[[Group], Sequence[str]]
) -> list[dict[str, Json]]:
    """The most changed first, then the most denied, then the busiest."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for group, count in stats.groups.items():
        counted = dict.fromkeys(_counted_as(group.kind), count)
        for name in names_of(group):
            totals[name].update(counted)

    def rank(name: str) -> tuple[int, int, int, str]:
        total = totals[name]
        return -changed(total), -total["denied"] - total["would_deny"], -total["records"], name

    return [
        {label: name, **{field: totals[name][field] for field in _COUNTED}}
        for name in sorted(totals, key=rank)
    ]


def _counted_as(kind: Category) -> Iterator[str]:
    yield from ("records", kind.result.value)
    if kind.denied or kind.would_deny:
        yield (verdict := "denied" if kind.denied else "would_deny")
        if kind.result is ReplayResult.UNCHANGED:
            yield f"unchanged_{verdict}"
    if kind.shadow:
        yield "shadow_differs"
