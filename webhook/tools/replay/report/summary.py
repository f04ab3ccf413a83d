"""The summary that `--format json` prints and the other formats are made from."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import get_args

from webhook import __version__
from webhook.model import Json
from webhook.model.comparison import Change
from webhook.tools.replay.results import NO_DIFFERENCE, ReplayResult
from webhook.tools.replay.stats import FIELDS, NAMED, Category, Group, ReplayStats
from webhook.tools.report.counts import Cell, Counts, Tally
from webhook.tools.report.origin import Origin
from webhook.tools.report.outcomes import FIRED
from webhook.tools.report.words import plural

CHANGES = tuple(result for result in ReplayResult if result is not ReplayResult.UNCHANGED)
_COUNTED = (
    "denied", *(result.value for result in ReplayResult), "unchanged_allowed", "unchanged_denied",
    "would_deny", "unchanged_would_deny", "shadow_differs",
)  # fmt: skip


def summarize(
    stats: ReplayStats, candidate: str | None, origin: Origin, rows: Sequence[Json] = ()
) -> dict[str, Json]:
    """`candidate` is the hash of the set that was tried, if one was."""
    counts = stats.counts
    tally = Tally(FIELDS, Counter())
    shadows: Counter[str | None] = Counter()
    for group, count in stats.groups.items():
        tally.cells[cell_of(group)] += count
        shadows[group.kind.shadow] += count
    whole, rules, exceptions = _entry(tally.total()), tally.by("rule"), tally.by("exception")
    not_allowed = whole["denied"] + whole["would_deny"] + whole["undecidable"]
    fired = {rule for rule, its in rules.items() if any(its.outcomes[each] for each in FIRED)}
    unused = stats.expiries.keys() - exceptions.keys()
    failures = Counter({rule: its.failures for rule, its in rules.items() if rule in stats.rules})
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
        **origin.to_json(),
        "candidate": candidate,
        "allowed": whole["records"] - not_allowed,
        **whole,
        "dry_run": counts["dry_run"],
        "shadow": {"records": counts["shadowed"], **{c: shadows[c] for c in get_args(Change)}},
        "imported": counts["imported"],
        "assumed_roles": counts["assumed_roles"],
        "filtered_out": counts["filtered_out"],
        "other_lines": counts["other_lines"],
        "damaged": counts["damaged"],
        "unreplayable": counts["unreplayable"],
        "first_day": stats.times[0].date().isoformat() if stats.times else None,
        "last_day": stats.times[-1].date().isoformat() if stats.times else None,
        "by_rule": [{"rule": rule, **_rule_entry(its)} for rule, its in rules.items()],
        "by_project": [
            {"project_id": id_, "project_name": projects.get(id_, ""), **_entry(its)}
            for id_, its in tally.by("project").items()
        ],
        "by_user": [
            {"user_id": _user_id(key), "user_name": users.get(key, ""), **_entry(its)}
            for key, its in tally.by("user").items()
        ],
        **{
            f"by_{field}": [{field: key, **_entry(its)} for key, its in tally.by(field).items()]
            for field in ("operation", "service")
        },
        "by_exception": [
            {"exception": name, "expires": stats.expiries[name], **_rule_entry(its)}
            for name, its in exceptions.items()
        ],
        "hosts": {host: count for host, count in _most(stats.hosts) if host},
        "revisions": {revision: count for revision, count in _most(stats.revisions) if revision},
        "other_versions": dict(_most(stats.other_versions)),
        "fired": {rule: count for rule, count in _most(failures) if count},
        "exceptions_used": {name: its.rows for name, its in exceptions.items()},
        # Filters hide requests, any of which may have fired a rule or used an Exception.
        "never_fired": [] if origin.filters else sorted(stats.rules - fired),
        "exceptions_never_used": [] if origin.filters else sorted(unused),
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


def cell_of(group: Group) -> Cell:
    return Cell(_results(group.kind), group.keys, group.outcomes)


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


def _user_id(key: str) -> str:
    return "" if key.startswith(NAMED) else key


def _entry(counts: Counts) -> dict[str, Json]:
    results = {name: counts.results[name] for name in _COUNTED}
    return {"records": counts.rows, **results, "outcomes": counts.of_outcomes()}


def _rule_entry(counts: Counts) -> dict[str, Json]:
    """As `_entry`, but a denial or a change counts only if this rule or Exception caused it."""
    both = counts.both
    return _entry(counts) | {
        **{r.value: both[r, "changed"] for r in ReplayResult if r not in NO_DIFFERENCE},
        **{name: counts.outcomes[name] for name in ("denied", "would_deny", "undecidable")},
        **{f"unchanged_{name}": both["unchanged", name] for name in ("denied", "would_deny")},
        "modes": sorted(counts.modes),
    }


@cache
def _results(kind: Category) -> tuple[str, ...]:
    """The keys of the summary that a request counts under. The first is the finest."""
    verdict = "denied" if kind.denied else "would_deny" if kind.would_deny else "allowed"
    finest = (f"unchanged_{verdict}",) if kind.result is ReplayResult.UNCHANGED else ()
    return *finest, kind.result.value, verdict, *(("shadow_differs",) if kind.shadow else ())
