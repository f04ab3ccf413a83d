"""What the tests of `scan` and of its monitoring share."""

import json
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from webhook import documents

DEPLOY = Path(__file__).parents[2] / "examples/deploy"
PREFIX = "nova_admission_scan_"

# In the sample, each of the four findings is true of something.
MIXED = """
apiVersion: nova-admission/v2
kind: Policy
name: p
rules:
  - {id: name, resource: server, require: "!(server.name in ['web-1', 'db-1', 'lab-1'])"}
  - {id: disk, resource: volume, mode: audit, require: volume.name != 'lab-data'}
  - {id: group, resource: security-group, require: security_group.name != 'web'}
  - {id: boot, operations: [boot], require: "!(boot.name in ['web-1', 'app-1'])"}
  - {id: body, operations: [boot], when: boot.name == 'batch-1', require: size(boot.networks) > 0}
---
apiVersion: nova-admission/v2
kind: Exception
name: old-db
rules: [p/name]
when: server.name == 'db-1'
reason: It is old.
expires: 2099-01-01
"""


def samples(text):
    return [each for family in text_string_to_metric_families(text) for each in family.samples]


def total(text, name, **labels):
    """The sum of a scan's metric over the series with these labels, or None if there are none."""
    found = [
        each.value
        for each in samples(text)
        if each.name == PREFIX + name and labels.items() <= each.labels.items()
    ]
    return sum(found) if found else None


def example(name):
    (document,), faults = documents.load(DEPLOY / name)
    assert not faults
    return document.data


def dashboard_queries():
    panels = json.loads((DEPLOY / "dashboard.json").read_text())["panels"]
    return [target for panel in panels for target in panel.get("targets", ())]
