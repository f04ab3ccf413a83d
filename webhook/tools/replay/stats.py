"""The counts of a replay. The totals do not depend on which process replayed which batch."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias, get_args

from webhook import __version__
from webhook.audit.inputs import Damage
from webhook.audit.policy_store import MissingSet
from webhook.audit.reader import Record
from webhook.model import Json
from webhook.model.comparison import Change
from webhook.tools.replay.batches import Batch
from webhook.tools.replay.filters import ReplayFilters
from webhook.tools.replay.importers.imported import Imported
from webhook.tools.replay.importers.source import ASSUMED_ROLES
from webhook.tools.replay.reasons import explained, reasons_of
from webhook.tools.replay.replayer import Replayer, Unreplayable
from webhook.tools.replay.results import NO_DIFFERENCE, Replayed, ReplayResult
from webhook.tools.report.outcomes import Reason, RuleOutcome

MAX_DAMAGE = 1000  # damaged lines that are listed; the rest are only counted
FIELDS = ("project", "user", "operation", "service")  # what requests are counted by
NAMED = "name:"  # starts the key of a user whom the log gives by name only

Count: TypeAlias = Literal[
    "records", "imported", "assumed_roles", "filtered_out", "other_lines", "damaged",
    "unreplayable", "dry_run", "shadowed",
]  # fmt: skip


class Category(NamedTuple):
    """The category of a request in reports."""

    result: ReplayResult
    denied: bool
    would_deny: bool = False  # the verdict denies, but a dry run let it through
    shadow: Change | None = None  # how the shadow set's verdict differed
    has_outcomes: bool = False  # some rule did not pass, even if that changed no answer

    @property
    def is_ordinary(self) -> bool:
        return self == (ReplayResult.UNCHANGED, False, False, None, False)


ALL_KINDS = frozenset(
    Category(result, *verdict, shadow, has_outcomes)
    for result in ReplayResult
    for verdict in ((False, False), (True, False), (False, True))
    for shadow in (None, *get_args(Change))
    for has_outcomes in (False, True)
)


class Group(NamedTuple):
    """Requests that agree in all of these are counted together."""

    kind: Category
    keys: tuple[str, ...]  # the value of each of FIELDS
    outcomes: tuple[RuleOutcome, ...]  # with --rule, only those of the rules that it names


class Row(NamedTuple):
    """A request that a report may list."""

    group: Group
    time: datetime | None
    data: dict[str, Json]
    reasons: list[Reason]


class Wanted(NamedTuple):
    """What a report needs from a batch, besides the totals."""

    kinds: Container[Category]  # a row for each request of these kinds
    filters: ReplayFilters
    # The page also needs the values that rules read, and the times of the requests with no row.
    for_page: bool = False


@dataclass
class ReplayStats:
    counts: Counter[Count] = field(default_factory=Counter)
    groups: Counter[Group] = field(default_factory=Counter)
    project_names: dict[str, str] = field(default_factory=dict)  # by id
    user_names: dict[str, str] = field(default_factory=dict)
    hosts: Counter[str] = field(default_factory=Counter)
    revisions: Counter[str] = field(default_factory=Counter)
    # The records that differ, by the version that wrote them, if it is not this one.
    other_versions: Counter[str] = field(default_factory=Counter)
    times: list[datetime] = field(default_factory=list)  # in the end, only the first and the last
    rules: set[str] = field(default_factory=set)  # every rule in force
    expiries: dict[str, str] = field(default_factory=dict)  # of every Exception, by its name
    policy_sets: Counter[str] = field(default_factory=Counter)
    lost_sets: Counter[MissingSet] = field(default_factory=Counter)
    damage: list[Damage] = field(default_factory=list)
    # These two belong to one batch, and `add` leaves them to the caller.
    rows: list[Row] = field(default_factory=list)
    unlisted: list[tuple[Group, int | None]] = field(default_factory=list)  # each with its minute

    def count(self, replayed: Replayed, wanted: Wanted) -> None:
        reasons = reasons_of(replayed)
        outcomes = tuple(reason.outcome for reason in reasons) if reasons else ()
        if wanted.filters.rules:
            outcomes = tuple(o for o in outcomes if wanted.filters.admits_rules([o.rule]))
            if not outcomes:
                self.counts["filtered_out"] += 1
                return
        denies, dry_run = replayed.denied, replayed.dry_run
        kind = Category(
            replayed.result, denies and not dry_run, denies and dry_run,
            replayed.shadow_change, bool(outcomes),
        )  # fmt: skip
        group = Group(kind, self._keys(replayed), outcomes)
        self.groups[group] += 1
        self._count_source(replayed)
        if replayed.time:
            self.times.append(replayed.time)
        if kind in wanted.kinds:
            reasons = list(explained(replayed, reasons)) if wanted.for_page and reasons else reasons
            self.rows.append(Row(group, replayed.time, replayed.to_json(), reasons))
        elif wanted.for_page:
            self.unlisted.append((group, minute_of(replayed.time)))

    def _keys(self, replayed: Replayed) -> tuple[str, ...]:
        caller, request = replayed.caller, replayed.decision.request
        user = caller.user_id if caller else ""
        if name := replayed.project_name:
            self.project_names[replayed.project_id] = name
        if caller and caller.user_name:
            user = user or NAMED + caller.user_name
            self.user_names[user] = caller.user_name
        return replayed.project_id, user, request.operation, request.service

    def _count_source(self, replayed: Replayed) -> None:
        counts, policies = self.counts, replayed.policies
        counts["records"] += 1
        if record := replayed.record:
            self.hosts[record.host] += 1
            self.revisions[record.revision] += 1
            if record.version != __version__ and replayed.result not in NO_DIFFERENCE:
                self.other_versions[record.version] += 1
            if record.dry_run:
                counts["dry_run"] += 1
            if record.shadow:
                counts["shadowed"] += 1
        else:
            counts["imported"] += 1
            counts["assumed_roles"] += replayed.note.startswith(ASSUMED_ROLES)
        if policies.hash not in self.policy_sets:
            self.rules.update(rule.name for rule in policies.rules if rule.mode != "off")
            self.expiries |= {each.name: each.expires_text for each in policies.exceptions}
        self.policy_sets[policies.hash] += 1

    def add(self, other: "ReplayStats") -> None:
        """Add another batch's counts."""
        for name, mine in vars(self).items():
            if isinstance(mine, dict | set):  # a Counter adds, and the others merge
                mine.update(getattr(other, name))
        self.damage += other.damage[: MAX_DAMAGE - len(self.damage)]
        if times := self.times + other.times:
            self.times = [min(times), max(times)]


def minute_of(time: datetime | None) -> int | None:
    """Whole minutes since 1970."""
    return int(time.timestamp() // 60) if time else None


def replay_batch(replayer: Replayer, batch: Batch, wanted: Wanted) -> ReplayStats:
    stats = ReplayStats()
    counts = stats.counts
    for entry in batch.entries():
        found: Replayed | Unreplayable | Damage | None
        if isinstance(entry, Record):
            found = replayer.record(entry, batch.sets)
        elif isinstance(entry, Imported):
            found = replayer.imported(entry)
        elif entry is None:
            counts["other_lines"] += 1
            continue
        else:
            found = entry

        if isinstance(found, Replayed):
            stats.count(found, wanted)
        elif isinstance(found, Damage):
            counts["damaged"] += 1
            stats.damage += [found][: MAX_DAMAGE - len(stats.damage)]
        elif isinstance(found, Unreplayable):
            counts["unreplayable"] += 1
            stats.lost_sets[found.why] += 1
        else:
            counts["filtered_out"] += 1
    stats.times = [min(stats.times), max(stats.times)] if stats.times else []
    return stats
