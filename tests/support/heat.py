"""Short views of a preflight report."""


def results(report):
    return [(step.resource, step.operation, step.result) for step in report.steps]


def said(report):
    return [(finding.line, finding.kind, finding.message) for finding in report.findings]


def broken(report):
    return [(finding.line, finding.rule) for finding in report.findings if finding.kind == "denied"]


def servers(report):
    return [step.body["server"] for step in report.steps if step.operation == "boot"]
