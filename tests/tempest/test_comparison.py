"""`make test-tempest` fails for each reason that it should."""

import pytest

from tests.tempest.comparison import compare

PASSED = {"outcome": "passed", "why": "", "answers": ["POST 400 badRequest"]}
FAILED = {"outcome": "failed", "why": "BadRequest", "answers": []}
DIRECT = {"one": PASSED, "two": FAILED}


def test_a_test_that_fails_both_ways_is_only_noted():
    report = compare(DIRECT, DIRECT, fewest_passes=1)
    assert report.problems == []
    assert "Fails in the direct run: two\n  BadRequest" in report.notes
    assert "proxied: 1 passed, 1 failed, 0 skipped" in report.notes


@pytest.mark.parametrize(("answer", "problems"), [("404 itemNotFound", 0), ("400 badRequest", 1)])
def test_where_nova_names_no_fault_only_the_status_counts(answer, problems):
    direct = {"one": PASSED | {"answers": ["DELETE 404 (no fault)"]}}
    proxied = {"one": PASSED | {"answers": [f"DELETE {answer}"]}}
    assert len(compare(direct, proxied, fewest_passes=1).problems) == problems


@pytest.mark.parametrize(
    ("direct", "proxied", "problem"),
    [
        (DIRECT, {"one": FAILED}, "Passes only directly: one\n  failed: BadRequest"),
        (DIRECT, {"one": FAILED | {"outcome": "skipped"}}, "Passes only directly: one"),
        (DIRECT, {}, "Passes only directly: one\n  not run"),
        (DIRECT, {"one": PASSED | {"answers": ["POST 400 computeFault"]}}, "Passes with another"),
        ({"one": FAILED}, {"one": FAILED}, "Only 0 tests passed directly"),
        (DIRECT, None, "The proxied run was cut short"),
        (None, DIRECT, "The direct run was cut short"),
    ],
)
def test_problems(direct, proxied, problem):
    (found,) = compare(direct, proxied, fewest_passes=1).problems
    assert found.startswith(problem)
