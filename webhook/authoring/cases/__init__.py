"""Policy tests: `kind: Test` documents, run through the same Judge that serves."""

from webhook.authoring.cases.export import as_test
from webhook.authoring.cases.prepare import check_test_shapes, check_tests
from webhook.authoring.cases.run import Report, run_tests

__all__ = ["Report", "as_test", "check_test_shapes", "check_tests", "run_tests"]
