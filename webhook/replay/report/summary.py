"""The summary that `--format json` prints and the other formats are made from."""

from collections import Counter, defaultdict
from datetime import UTC, datetime

from webhook import __version__
from webhook.model import Json
from webhook.replay.results import Result
from webhook.replay.stats import Kind, ReplayStats

CHANGES = tuple(result for result in Result if result is not Result.UNCHANGED)


def summarize(stats: ReplayStats, candidate: str | None) -> dict[str, Json]:
    """`candidate` is the hash of the set that was tried, if one was."""
    counts, results = stats.counts, stats.results()
    operations = _grouped(stats.by_operation, "operation")
    denied = sum(group["denied"] for group in operations)
    minutes = [minute for minute, _ in stats.by_minute]
    order = {result: place for place, result in enumerate(Result)}
    rows = sorted(stats.rows, key=lambda row: order[row[0].result])
    return {
        "version": __version__,
        "candidate": candidate,
        "records": counts["records"],
        "allowed": counts["records"] - denied - results[Result.UNDECIDABLE],
        "denied": denied,
        **{result.value: results[result] for result in Result},
        "unchanged_denied": sum(group["unchanged_denied"] for group in operations),
        "imported": counts["imported"],
        "assumed_roles": counts["assumed_roles"],
        "filtered_out": counts["filtered_out"],
        "other_lines": counts["other_lines"],
        "damaged": counts["damaged"],
        "unreplayable": counts["unreplayable"],
        "first_day": day_of(min(minutes)) if minutes else None,
        "last_day": day_of(max(minutes)) if minutes else None,
        "by_rule": _grouped(stats.by_rule, "rule"),
        "by_project": _grouped(stats.by_project, "project_id"),
        "by_operation": operations,
        "by_request_operation": _grouped(stats.by_request_operation, "request_operation"),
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
        "changes": [row for kind, row in rows if kind.result in CHANGES],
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
    if summary["other_lines"]:
        found.append(f"Skipped {plural(summary['other_lines'], 'line')} of other kinds.")
    return found


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def answer(verdict: Json) -> str:
    """The `before` or `after` of a row, in a word or two."""
    if verdict is None:
        return "unknown"
    return "allowed" if verdict["allowed"] else f"denied {verdict['status']}"


def operation_of(row: Json) -> str:
    """Such as "boot" or "other: server-tags"."""
    return ": ".join(dict.fromkeys((row["operation"], row["request_operation"])))


def reasons(row: Json) -> list[Json]:
    """The violations and warnings that explain a row: the old ones, if they are now gone."""
    for verdict in (row["after"], row["before"]):
        if verdict and (found := verdict["violations"] + verdict["warnings"]):
            if relevant := [reason for reason in found if reason["rule"] in row["rules"]]:
                return relevant
            if not row["rules"]:
                return list(found)
    return []


def _most(counter: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counter.items(), key=lambda item: (-item[1], item[0]))


def _grouped(counter: Counter[tuple[str, Kind]], label: str) -> list[dict[str, Json]]:
    """The most changed first, then the most denied, then the busiest."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for (name, kind), count in counter.items():
        groups[name].update({"records": count, "denied": count * kind.denied, kind.result: count})
        if kind == (Result.UNCHANGED, True):
            groups[name]["unchanged_denied"] += count
    fields = ("records", "denied", *(result.value for result in Result), "unchanged_denied")
    return [
        {label: name, **{field: group[field] for field in fields}}
        for name, group in sorted(
            groups.items(),
            key=lambda item: (-changed(item[1]), -item[1]["denied"], -item[1]["records"], item[0]),
        )
    ]
