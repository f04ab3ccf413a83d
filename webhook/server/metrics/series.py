"""What the service counts, and its Prometheus text. No label holds a caller's text."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from webhook import __version__
from webhook.calls.catalog import OPERATIONS
from webhook.doctor.finding import CAUSES, PROBLEM_LEVELS
from webhook.model import READ, Verdict
from webhook.policy import PolicySet
from webhook.server.metrics.shared import Key, SharedMetrics, total

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
LOG_FAILING = ("log_failing",)
STORE_FAILING = ("store_failing",)
DECISION_SECONDS, STORE_SECONDS = "decision_seconds", "store_seconds"
SERVING = ("serving",)  # not reported: it tells the other workers which policy set this one has
EXAMINED = ("examined",)  # likewise, the set that the set-up was last checked against
SETUP_PROBLEMS = "setup_problems"

_PREFIX = "nova_admission_"
_COUNTERS = {
    "decisions": ("Decisions; in a dry run, the true verdicts.", ["operation", "verdict"]),
    "rule_outcomes": ("Rules that failed, errored or were lifted.", ["rule", "mode", "result"]),
    "shadow_differences": ("Verdicts that the shadow set would change.", ["operation", "change"]),
    "refusals": ("Requests that the service itself refused.", ["reason"]),
    "log_failures": ("Records that could not be written to the log.", []),
    "reservations": ("What came of calls that asked the reservation store.", ["result"]),
    "store_failures": ("Uses of the reservation store that failed or took too long.", []),
    "lookups": ("Lookups in the cloud, and answers from its cache.", ["kind", "result"]),
    "proxied": ("Calls passed on to Nova by --upstream.", ["result"]),
    "reloads": ("Reloads, counted in each worker.", ["source", "result"]),
    "worker_restarts": ("Workers that died and were replaced.", []),
}
_GAUGES = {
    "in_flight": ("Requests that wait for their body, a lookup or the proxied Nova.", []),
    "cache_entries": ("Validated tokens that are cached.", []),
    "log_failing": ("Workers that cannot write their decision log.", []),
    "store_failing": ("Workers whose last use of the reservation store failed.", []),
    SETUP_PROBLEMS: ("What the last check of the set-up found.", ["cause", "level"]),
    "reload_failing": ("Workers that serve an older state than the files hold.", ["source"]),
}
_HISTOGRAMS = {
    DECISION_SECONDS: "Time from a whole request to its logged decision, lookups included.",
    STORE_SECONDS: "Time that one call spent on the reservation store, waiting included.",
}
_REFUSALS = ("internal", "log", "malformed", "overloaded", "slow", "unproven")
_BOUNDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)
_BUCKETS = [str(bound) for bound in (*_BOUNDS, "+Inf")]


def start_counting(metrics: SharedMetrics) -> None:
    """Prepare a new worker's metrics. It goes on from the counts of the one that it replaces."""
    metrics.take_over()
    is_replacement = any(metrics.items())  # only an earlier worker can have left values here
    metrics.add(("worker_restarts",), is_replacement)
    # A series that starts at zero shows its first event as an increase, which alerts need.
    metrics.add(("log_failures",), 0)
    metrics.add(("store_failures",), 0)
    metrics.add(("proxied", "undo_failed"), 0)
    for cause in CAUSES:
        for level in PROBLEM_LEVELS:
            metrics.add((SETUP_PROBLEMS, cause, level), 0)
    for reason in _REFUSALS:
        metrics.add(("refusals", reason), 0)
    for operation in (*OPERATIONS, READ):
        for verdict in ("allowed", "denied", "unavailable"):
            metrics.add(("decisions", operation, verdict), 0)


def forget_gauges(metrics: SharedMetrics) -> None:
    """Take a dead worker's state out of the sums. Its counters stay, since they may never fall."""
    metrics.take_over()
    for key, _ in metrics.items():
        if key[0] in _GAUGES or key in (SERVING, EXAMINED):
            metrics.set(key, 0)


def number_of(policies: PolicySet) -> int:
    """A number that stands for a policy set, so that workers can compare theirs."""
    return int(policies.hash[:13], 16)  # 52 bits, which a metric's float holds exactly


def observe(metrics: SharedMetrics, histogram: str, seconds: float) -> None:
    metrics.add((histogram, _BUCKETS[bisect_left(_BOUNDS, seconds)]))
    metrics.add((histogram, "sum"), seconds)


def count_decision(metrics: SharedMetrics, verdict: Verdict, seconds: float) -> None:
    word = "allowed" if verdict.allowed else "unavailable" if verdict.status == 503 else "denied"
    metrics.add(("decisions", verdict.operation, word))
    observe(metrics, DECISION_SECONDS, seconds)
    for outcome in verdict.outcomes:
        if outcome.result in ("failed", "errored"):
            result = "exempt" if outcome.exception else outcome.result
            metrics.add(("rule_outcomes", outcome.rule, outcome.mode, result))


class MetricsReport(Collector):
    """The metrics of all workers, summed, and the policy set of the worker that reports them."""

    def __init__(
        self, workers: Sequence[SharedMetrics], policies: PolicySet, *, dry_run: bool
    ) -> None:
        self._sums = total(workers)
        self._policies = policies
        self._dry_run = dry_run

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        sums = sorted(self._sums.items())
        for kind, table in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
            for name, (meaning, labels) in table.items():
                family = kind(_PREFIX + name, meaning, labels=labels)
                for key, number in sums:
                    if key[0] == name:
                        family.add_metric(key[1:], number)
                yield family
        yield from (_histogram(name, self._sums) for name in _HISTOGRAMS)
        yield GaugeMetricFamily(f"{_PREFIX}dry_run", "1 if nothing is enforced.", self._dry_run)
        labels, policies = ["version", "engine", "policy_set", "revision"], self._policies
        info = GaugeMetricFamily(f"{_PREFIX}info", "What is serving.", labels=labels)
        info.add_metric([__version__, policies.engine, policies.hash, policies.revision], 1)
        yield info


def _histogram(name: str, sums: Mapping[Key, float]) -> Metric:
    counts = accumulate(sums.get((name, bucket), 0) for bucket in _BUCKETS)
    return HistogramMetricFamily(
        _PREFIX + name,
        _HISTOGRAMS[name],
        buckets=list(zip(_BUCKETS, counts, strict=True)),
        sum_value=sums.get((name, "sum"), 0),
    )
