"""A scan's results as Prometheus metrics, for node_exporter or a Pushgateway.

No label holds the name of a server or of any other thing that a user can make at will.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from prometheus_client import CollectorRegistry, generate_latest, push_to_gateway
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from webhook import __version__
from webhook.documents import parse_time
from webhook.model.request import ResourceType
from webhook.model.text import printable
from webhook.tools.report.counts import Counts
from webhook.tools.report.outcomes import FINDINGS
from webhook.tools.scan.report import RESULTS, ScanReport

JOB = "nova-admission-scan"  # in a Pushgateway

_PREFIX = "nova_admission_scan_"
# Each is a gauge, and also has the label `cloud`.
_GAUGES = {
    "timestamp_seconds": ("When the scan began, whether or not it succeeded.", []),
    "duration_seconds": ("How long the scan took.", []),
    "success": ("1 if the scan ran to its end.", []),
    "complete": ("1 if it also saw all that the rules are about.", []),
    "info": ("What judged.", ["version", "policy_set"]),
    "resources": ("Things, by their result under all rules together.", ["kind", "result"]),
    "findings": ("Things of which some rule has this finding.", ["kind", "finding"]),
    "outcomes": (
        "Things of one project of which one rule has this finding.",
        ["rule", "rule_type", "mode", "project_id", "project_name", "result"],
    ),
    "exempt_resources": ("Things that an Exception exempts.", ["exception"]),
    "exception_expiry_timestamp_seconds": ("When an Exception in use expires.", ["exception"]),
}

_Sample = tuple[str, Sequence[str], float]  # a key of _GAUGES, its labels' values, and its value


@dataclass(frozen=True)
class ScanMetrics(Collector):
    report: ScanReport
    cloud: str
    seconds: float
    has_failed: bool

    def text(self) -> str:
        return generate_latest(self).decode()

    def push(self, url: str) -> None:
        """Replace all that the last scan of this cloud pushed. Raises OSError or HTTPException."""
        registry = CollectorRegistry()
        registry.register(self)
        push_to_gateway(url, JOB, registry, grouping_key={"cloud": printable(self.cloud)})

    def collect(self) -> Iterator[Metric]:
        families = {
            name: GaugeMetricFamily(_PREFIX + name, meaning, labels=["cloud", *labels])
            for name, (meaning, labels) in _GAUGES.items()
        }
        for name, labels, value in self._samples():
            families[name].add_metric([printable(each) for each in (self.cloud, *labels)], value)
        return (family for family in families.values() if family.samples)

    def _samples(self) -> Iterator[_Sample]:
        report = self.report
        yield "timestamp_seconds", [], int(report.origin.time.timestamp())
        yield "duration_seconds", [], round(self.seconds, 3)
        yield "success", [], not self.has_failed
        yield "complete", [], not report.incomplete
        if self.has_failed:  # a count of zero would say that nothing is wrong
            return
        yield "info", [__version__, report.policy_set], 1
        by_kind = report.tally.by("kind")
        for kind in get_args(ResourceType):
            counts = by_kind.get(kind, Counts())
            yield from (("resources", [kind, each], counts.results[each]) for each in RESULTS)
            yield from (("findings", [kind, each], counts.outcomes[each]) for each in FINDINGS)
        yield from self._outcomes()
        for name, counts in report.tally.by("exception").items():
            yield "exempt_resources", [name], counts.rows
            expiry = parse_time(report.expiries[name]).timestamp()
            yield "exception_expiry_timestamp_seconds", [name], expiry

    def _outcomes(self) -> Iterator[_Sample]:
        tally = self.report.tally
        rules = {
            each.rule: [each.rule, str(each.rule_type), each.mode]
            for cell in tally.cells
            for each in cell.outcomes
        }
        for project_id, of_project in sorted(tally.split("project").items()):
            project = [project_id, self.report.project_names.get(project_id, "")]
            for rule, counts in of_project.by("rule").items():
                for finding in FINDINGS:
                    if number := counts.outcomes[finding]:
                        yield "outcomes", [*rules[rule], *project, finding], number
