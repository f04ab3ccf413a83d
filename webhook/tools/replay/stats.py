"""The counts of a replay. The totals do not depend on which process replayed which batch."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias, get_args

from webhook import __version__
from webhook.audit.inputs import Damage
from webhook.audit.policy_store import MissingSet
from webhook.audit.reader import Record
from webhook.model import Json
from webhook.model.comparison import Change
from webhook.tools.replay.batches import Batch
from webhook.tools.replay.importers.imported import Imported
from webhook.tools.replay.importers.source import ASSUMED_ROLES
from webhook.tools.replay.replayer import FIRED, Replayer, Unreplayable
from webhook.tools.replay.results import Replayed, ReplayResult

MAX_DAMAGE = 1000  # damaged lines that are listed; the rest are only counted
_NO_DIFFERENCE = (ReplayResult.UNCHANGED, ReplayResult.UNDECIDABLE)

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

    @property
    def is_ordinary(self) -> bool:
        return self == (ReplayResult.UNCHANGED, False, False, None)


class Group(NamedTuple):
    """Requests that agree in all of these fields are counted together."""

    kind: Category
    operation: str
    project_id: str
    user_id: str
    rules: tuple[str, ...]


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
    by_minute: Counter[tuple[int, Category]] = field(default_factory=Counter)  # minutes since 1970
    fired: Counter[str] = field(default_factory=Counter)  # every rule in force, even at 0
    exceptions: Counter[str] = field(default_factory=Counter)  # every exception, even at 0
    policy_sets: Counter[str] = field(default_factory=Counter)
    lost_sets: Counter[MissingSet] = field(default_factory=Counter)
    damage: list[Damage] = field(default_factory=list)
    rows: list[tuple[Group, dict[str, Json]]] = field(default_factory=list)
    minutes_per_bucket: int = 1

    def count(self, replayed: Replayed, wanted: Container[Category]) -> None:
        verdict, policies = replayed.decision.verdict, replayed.policies
        denies, dry_run, caller = replayed.denied, replayed.dry_run, replayed.caller
        kind = Category(
            replayed.result, denies and not dry_run, denies and dry_run, replayed.shadow_change
        )
        group = Group(
            kind, verdict.operation, replayed.project_id,
            caller.user_id if caller else "", replayed.rules,
        )  # fmt: skip
        self.groups[group] += 1
        if name := replayed.project_name:
            self.project_names[replayed.project_id] = name
        if caller and caller.user_name:
            self.user_names[caller.user_id] = caller.user_name
        if record := replayed.record:
            self.hosts[record.host] += 1
            self.revisions[record.revision] += 1
            if record.version != __version__ and replayed.result not in _NO_DIFFERENCE:
                self.other_versions[record.version] += 1
            self.counts["dry_run"] += dry_run
            self.counts["shadowed"] += record.shadow is not None
        if replayed.time:
            self.by_minute[int(replayed.time.timestamp() // 60), kind] += 1
        if policies.hash not in self.policy_sets:
            self.fired.update({rule.name: 0 for rule in policies.rules if rule.mode != "off"})
            self.exceptions.update({exception.name: 0 for exception in policies.exceptions})
        self.policy_sets[policies.hash] += 1
        for outcome in verdict.outcomes:
            if outcome.result in FIRED and outcome.gap != "unrecorded":
                self.fired[outcome.rule] += 1
                if outcome.exception:
                    self.exceptions[outcome.exception] += 1
        if kind in wanted:
            self.rows.append((group, replayed.to_json()))

    def add(self, other: "ReplayStats") -> None:
        """Add another batch's counts. The caller chooses which of its rows to add."""
        for name, mine in vars(self).items():
            if isinstance(mine, Counter) and name != "by_minute":
                mine.update(getattr(other, name))
        self.project_names |= other.project_names
        self.user_names |= other.user_names
        self.damage += other.damage[: MAX_DAMAGE - len(self.damage)]
        for (minute, kind), count in other.by_minute.items():
            self.by_minute[minute - minute % self.minutes_per_bucket, kind] += count
        while len(self.by_minute) > _MAX_BUCKETS and self.minutes_per_bucket < _BUCKETS[-1]:
            self.minutes_per_bucket = _BUCKETS[_BUCKETS.index(self.minutes_per_bucket) + 1]
            self.by_minute = self.timeline(self.minutes_per_bucket)

    def timeline(self, minutes: int) -> Counter[tuple[int, Category]]:
        coarse: Counter[tuple[int, Category]] = Counter()
        for (minute, kind), count in self.by_minute.items():
            coarse[minute - minute % minutes, kind] += count
        return coarse


_MAX_BUCKETS = 20_000
_BUCKETS = (1, 60, 1440)
ALL_KINDS = frozenset(
    Category(result, *verdict, shadow)
    for result in ReplayResult
    for verdict in ((False, False), (True, False), (False, True))
    for shadow in (None, *get_args(Change))
)


def replay_batch(replayer: Replayer, batch: Batch, wanted: Container[Category]) -> ReplayStats:
    """Replay a batch, with a row for each request of a wanted kind."""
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
            counts["records"] += 1
            if isinstance(entry, Imported):
                counts["imported"] += 1
                counts["assumed_roles"] += found.note.startswith(ASSUMED_ROLES)
        elif isinstance(found, Damage):
            counts["damaged"] += 1
            stats.damage += [found][: MAX_DAMAGE - len(stats.damage)]
        elif isinstance(found, Unreplayable):
            counts["unreplayable"] += 1
            stats.lost_sets[found.why] += 1
        else:
            counts["filtered_out"] += 1
    return stats
