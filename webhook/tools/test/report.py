"""A test report as text, JSON and JUnit XML."""

import json
from collections.abc import Iterator
from itertools import groupby
from xml.etree import ElementTree

from webhook.model import Json
from webhook.model.text import printable
from webhook.tools.test.run import Coverage, Report, Result


def text_lines(report: Report, *, verbose: bool = False) -> Iterator[str]:
    """The lines hold users' text unescaped, so pass each through `printable`."""
    for result in report.results:
        if verbose or not result.passed:
            label = "ok  " if result.passed else "FAIL"
            yield f"{label} {result.file}:{result.line}: {result.name}"
        if not result.passed:
            yield from (f"  {line}" for line in _failure_lines(result))
            yield ""
    for rule in report.coverage if verbose else report.uncovered:
        yield f"{rule.file}:{rule.line}: {_coverage_line(rule)}"
    if not report.results:
        yield from _why_none_ran(report)
        return
    failed, covered = len(report.failures), len(report.coverage) - len(report.uncovered)
    engines = " and ".join(report.engines) + (" engines" if report.engines[1:] else " engine")
    yield f"{len(report.results) - failed} passed, {failed} failed, on the {engines}."
    if report.coverage:
        yield f"Rules made both to pass and to fail: {covered} of {len(report.coverage)}."


def _why_none_ran(report: Report) -> list[str]:
    if not report.faults:
        return ["No tests found. Add a `kind: Test` document; `nova-admission init` writes some."]
    lines = [line for diagnostic in report.faults for line in str(diagnostic).split("\n")]
    return [*lines, "No tests ran, since the policies do not load."]


def _failure_lines(result: Result) -> Iterator[str]:
    for diagnostic in result.diagnostics:
        yield from str(diagnostic).split("\n")
    for key, expected, actual in result.differences:
        yield f"{key}:"
        if key == "message":  # the actual messages are printed in full below
            yield f"  no message or hint holds {_shown(expected)}"
        else:
            yield f"  - expected {_shown(expected)}"
            yield f"  + got      {_shown(actual)}"
    if verdict := result.verdict:
        word = "allowed" if verdict.allowed else f"denied with {verdict.status}"
        yield f"The {verdict.operation} request was {word}."
        for reason in verdict.violations + verdict.warnings:
            yield f"  {reason.rule}: {reason.message} {reason.hint}".rstrip()
        yield from (
            f"  {o.rule} could not be evaluated: {o.error}" for o in verdict.outcomes if o.error
        )


def _shown(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def _coverage_line(rule: Coverage) -> str:
    if rule.complete:
        return f"tests make {rule.rule} pass and fail"
    lacking = "fail" if rule.passed else "pass" if rule.failed else "pass or fail"
    return f"no test makes {rule.rule} {lacking}"


def to_json(report: Report) -> Json:
    return {
        "ok": report.passed,
        "engines": list(report.engines),
        "tests": [
            {
                "name": result.name,
                "file": result.file,
                "line": result.line,
                "passed": result.passed,
                "differences": [difference._asdict() for difference in result.differences],
                "diagnostics": [diagnostic._asdict() for diagnostic in result.diagnostics],
            }
            for result in report.results
        ],
        "coverage": [rule._asdict() for rule in report.coverage],
        "diagnostics": [diagnostic._asdict() for diagnostic in report.faults],
    }


def to_junit(report: Report) -> bytes:
    """Whatever fails the run is a failure here too, since CI may show nothing else."""
    root = ElementTree.Element("testsuites", name="nova-admission")
    for file, results in groupby(report.results, lambda result: result.file):
        suite = ElementTree.SubElement(root, "testsuite", name=printable(file))
        for result in results:
            failure = [] if result.passed else list(_failure_lines(result))
            _add_case(suite, result.name, file, result.line, failure)
    if report.require_coverage:
        suite = ElementTree.SubElement(root, "testsuite", name="coverage")
        for rule in report.coverage:
            failure = [] if rule.complete else [_coverage_line(rule)]
            _add_case(suite, rule.rule, rule.file, rule.line, failure)
    if not report.results:
        suite = ElementTree.SubElement(root, "testsuite", name="tests")
        _add_case(suite, "tests ran", "", 0, _why_none_ran(report))
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _add_case(
    suite: ElementTree.Element, name: str, file: str, line: int, failure: list[str]
) -> None:
    names = {"name": printable(name), "classname": suite.attrib["name"], "file": printable(file)}
    case = ElementTree.SubElement(suite, "testcase", names, line=str(line))
    if failure:
        summary = printable(" ".join(" ".join(failure[:3]).split()))
        element = ElementTree.SubElement(case, "failure", message=summary)
        element.text = "\n".join(map(printable, failure))
