"""The alerts and the dashboard name only metrics and labels that exist."""

import re
from collections import defaultdict

import pytest

from tests.support.logs import decision, policies, policy, policy_folder
from tests.support.scans import DEPLOY, MIXED, PREFIX, dashboard_queries, example, samples
from webhook.cli.scan import command
from webhook.judge import Judge
from webhook.server.metrics.series import _GAUGES, MetricsReport, count_decision, start_counting
from webhook.server.metrics.shared import SharedMetrics

DOCS = (DEPLOY.parents[1] / "docs/scan.md").read_text()
SCAN_ALERTS = example("scan-alerts.yaml")["groups"][0]["rules"]
SELECTOR = re.compile(r"(nova_admission_\w+)(?:\{(.*?)\})?")


@pytest.fixture
def exported(cli, tmp_path):
    """By metric, then by label: the values that a scan and a service really give."""
    metrics, strict = SharedMetrics(), policies(policy(0))
    start_counting(metrics)
    for name, (_, labels) in _GAUGES.items():  # each has a series once a worker has set it
        metrics.set((name, *labels), 0)
    count_decision(metrics, decision(judge=Judge(strict)).verdict, 0.1)
    text = MetricsReport([metrics], strict, dry_run=False).text().decode()
    folder = policy_folder(tmp_path, MIXED)
    text += cli("scan", "--policies", folder, "--format", "prometheus").stdout
    found = {}
    for sample in samples(text):
        labels = found.setdefault(sample.name, defaultdict(set, instance=set()))
        for label, value in sample.labels.items():
            labels[label].add(value)
    return found


def test_every_metric_and_label_exists(exported):
    alerts = [*SCAN_ALERTS, *example("alerts.yaml")["groups"][0]["rules"]]
    queries = [(each["expr"], each["annotations"]["summary"]) for each in alerts]
    queries += [(each["expr"], each.get("legendFormat", "")) for each in dashboard_queries()]
    for expr, text in queries:
        known = set()
        for name, matchers in SELECTOR.findall(expr):
            assert name in exported, expr
            known.update(exported[name])
            for label, operator, value in re.findall(r'(\w+)(=~|!=|=)"(.*?)"', matchers):
                assert label in exported[name], expr
                if name.startswith(PREFIX) and operator != "=~":  # this scan has every value
                    assert value in exported[name][label], expr
        grouped = re.findall(r"\w+", " ".join(re.findall(r"\b(?:by|on) \((.*?)\)", expr)))
        shown = re.findall(r"(?:\$labels\.|\{\{)(\w+)", text)
        assert set(grouped) <= known, expr
        assert not shown or set(shown) <= set(grouped or known), expr


def test_the_docs_list_every_metric_alert_and_flag(exported):
    names = [name.removeprefix(PREFIX) for name in exported if name.startswith(PREFIX)]
    names += [each["alert"] for each in SCAN_ALERTS]
    assert [name for name in names if f"| `{name}` |" not in DOCS] == []
    assert [each.opts[0] for each in command.params if f"`{each.opts[0]}" not in DOCS] == []
