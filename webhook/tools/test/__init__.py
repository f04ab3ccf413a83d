"""Policy tests: `kind: Test` documents, run through the same Judge that serves."""

from webhook.tools.test.export import as_test
from webhook.tools.test.prepare import check_test_shapes, check_tests
from webhook.tools.test.run import Report, run_tests

__all__ = ["Report", "as_test", "check_test_shapes", "check_tests", "run_tests"]
