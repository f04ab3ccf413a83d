"""Report the decisions that the shadow policy set would have made differently."""

from webhook.model import Decision, Verdict
from webhook.model.comparison import compare, differing_rules
from webhook.server.events import events
from webhook.server.metrics.shared import SharedMetrics


def report_shadow_difference(metrics: SharedMetrics, decision: Decision, shadow: Verdict) -> None:
    verdict = decision.verdict
    if change := compare(verdict, shadow):
        metrics.add(("shadow_differences", verdict.operation, change))
        events.info(
            "shadow_differs",
            id=decision.id,
            operation=verdict.operation,
            change=change,
            rules=differing_rules(verdict, shadow),
        )
