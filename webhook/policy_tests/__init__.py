"""Policy tests: `kind: Test` documents, run through the same Judge that serves."""

from webhook.policy_tests.export import as_test
from webhook.policy_tests.prepare import check_test_shapes, check_tests
from webhook.policy_tests.run import Report, run_tests

__all__ = ["Report", "as_test", "check_test_shapes", "check_tests", "run_tests"]
