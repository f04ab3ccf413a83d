"""The former name of `webhook.policy_tests`."""

from webhook.policy_tests import Report, as_test, check_test_shapes, check_tests, run_tests

__all__ = ["Report", "as_test", "check_test_shapes", "check_tests", "run_tests"]
