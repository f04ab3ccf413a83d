"""`make test-tempest` fails for each reason that it should."""

import pytest

from tests.tempest.comparison import differences

DIRECT = {"one": ["POST 400 badRequest"]}
PASSED = {"outcome": "passed", "why": "", "answers": DIRECT["one"]}
FAILED = {"outcome": "failed", "why": "BadRequest", "answers": []}


def test_the_same_answers_are_no_difference():
    assert differences(DIRECT, {"one": PASSED}) == []


@pytest.mark.parametrize(("answer", "count"), [("404 itemNotFound", 0), ("400 badRequest", 1)])
def test_where_the_service_names_no_fault_only_the_status_counts(answer, count):
    proxied = {"one": PASSED | {"answers": [f"DELETE {answer}"]}}
    assert len(differences({"one": ["DELETE 404 (no fault)"]}, proxied)) == count


@pytest.mark.parametrize(
    ("proxied", "difference"),
    [
        ({"one": FAILED}, "Passes only directly: one\n  failed: BadRequest"),
        ({"one": FAILED | {"outcome": "skipped"}}, "Passes only directly: one"),
        ({}, "Passes only directly: one\n  not run"),
        ({"one": PASSED | {"answers": ["POST 400 computeFault"]}}, "Passes with another"),
    ],
)
def test_differences(proxied, difference):
    (found,) = differences(DIRECT, proxied)
    assert found.startswith(difference)
